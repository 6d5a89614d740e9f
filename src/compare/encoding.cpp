#include "compare/encoding.h"

#include <array>
#include <cstdint>

namespace heddle {
namespace {

void append_character(uint32_t code, std::string& text) {
  constexpr std::array<uint32_t, 4> first_bytes = {0x00, 0xc0, 0xe0, 0xf0};
  unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(first_bytes[following] | code >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> 6 * following & 0x3f));
}

}  // namespace

std::string as_utf8(std::string_view file) {
  if (file.starts_with("\xef\xbb\xbf")) return std::string(file.substr(3));
  const bool is_big_endian = file.starts_with("\xfe\xff");
  if (!is_big_endian && !file.starts_with("\xff\xfe")) return std::string(file);

  auto unit = [&](size_t offset) -> uint32_t {
    const auto first = static_cast<uint8_t>(file[offset]);
    const auto second = static_cast<uint8_t>(file[offset + 1]);
    return is_big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t offset = 2; offset + 1 < file.size(); offset += 2) {
    uint32_t code = unit(offset);
    if ((code & 0xfc00) == 0xd800 && offset + 3 < file.size()) {
      offset += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(offset) & 0x3ff));
    }
    append_character(code, text);
  }
  return text;
}

}  // namespace heddle
