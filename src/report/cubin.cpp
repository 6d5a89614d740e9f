#include "report/cubin.h"

#include <elf.h>

#include <algorithm>

namespace heddle {
namespace {

std::string_view from(std::string_view bytes, uint64_t position) {
  return bytes.substr(std::min<uint64_t>(position, bytes.size()));
}

/// What lies past the end of the file reads as zero.
template <typename Record>
Record record_at(std::string_view bytes, uint64_t position) {
  Record record = {};
  from(bytes, position).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

}  // namespace

uint64_t constant_bytes_of(std::string_view cubin) {
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  auto section = [&](size_t index) {
    return record_at<Elf64_Shdr>(cubin, header.e_shoff + index * header.e_shentsize);
  };
  const std::string_view names = from(cubin, section(header.e_shstrndx).sh_offset);
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const std::string_view name = from(names, section(index).sh_name);
    if (name.substr(0, name.find('\0')) == ".nv.constant3") return section(index).sh_size;
  }
  return 0;
}

}  // namespace heddle
