// NVIDIA does not document fatbins. The fields that are named here are those that nvcc's output confirms.

#include "binary/images.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "binary/bytes.h"
#include "binary/elf_file.h"

namespace heddle::binary {
namespace {

constexpr std::string_view fatbin_signature = "\x50\xED\x55\xBA";
constexpr std::string_view bundle_signature = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_bundle_signature = "CCOB";
constexpr std::string_view archive_signature = "!<arch>\n";
constexpr std::string_view thin_archive_signature = "!<thin>\n";

struct FatbinHeader {
  uint32_t signature;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct FatbinEntry {
  static constexpr uint16_t ptx = 1;
  static constexpr uint16_t cubin = 2;
  static constexpr uint64_t lz4 = 0x2000;
  static constexpr uint64_t zstd = 0x8000;
  static constexpr uint64_t architecture_specific = 0x100000;
  static constexpr uint64_t family_specific = 0x200000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t options_offset;  ///< Of the offset and the size of the options, or 0. Offsets count from the entry's start.
  uint32_t code_version;
  uint32_t generation;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_size;
};

static_assert(sizeof(FatbinEntry) == 64);

struct BundleEntry {
  uint64_t offset;
  uint64_t size;
  uint64_t id_size;
};

bool is_bundle(std::string_view bytes) {
  return bytes.starts_with(bundle_signature) ||
         (bytes.starts_with(compressed_bundle_signature) && bytes.substr(0, 8).find('\0') != std::string_view::npos);
}

std::string target_of(const FatbinEntry& entry) {
  const std::string_view suffix = (entry.flags & FatbinEntry::architecture_specific) != 0 ? "a"
                                  : (entry.flags & FatbinEntry::family_specific) != 0     ? "f"
                                                                                          : "";
  return fmt::format("sm_{}{}", entry.generation, suffix);
}

Packed packed_code(const FatbinEntry& entry, std::string_view stored) {
  if ((entry.flags & (FatbinEntry::lz4 | FatbinEntry::zstd)) == 0) return {stored};
  return {slice(stored, 0, entry.compressed_size, "compressed code"),
          (entry.flags & FatbinEntry::zstd) != 0 ? Compression::zstd : Compression::lz4, entry.unpacked_size};
}

std::string_view options_of(const FatbinEntry& entry, std::string_view header) {
  constexpr std::string_view what = "a fatbin's list of options";
  if (entry.options_offset == 0) return {};
  const auto [offset, size] = record_at<std::array<uint32_t, 2>>(header, entry.options_offset, what);
  return string_at(slice(header, offset, size, what), 0, what);
}

/// The number that starts a field of an archive member's header.
uint64_t archive_number(std::string_view field) {
  uint64_t number = 0;
  if (std::from_chars(field.begin(), field.end(), number).ec != std::errc()) {
    fail_as_damaged("an archive's member", "has no size");
  }
  return number;
}

class Finder {
 public:
  explicit Finder(std::deque<std::string>& storage) : storage_(storage) {}

  std::vector<Image> find(std::string_view file) && {
    if (file.starts_with(thin_archive_signature)) {
      throw Unreadable("a thin archive only names its objects; pass those instead");
    }
    if (file.starts_with(archive_signature)) {
      read_archive(file);
    } else {
      read_object(file);
    }
    return std::move(images_);
  }

 private:
  void add(ImageKind kind, std::string_view bytes) {
    images_.push_back({.kind = kind, .packed = {bytes}, .module = modules_++});
  }

  void read_archive(std::string_view file) {
    constexpr std::string_view what = "an archive's member";
    constexpr size_t header_size = 60;
    constexpr std::string_view long_name = "#1/";  // BSD's: the name's size follows, and the name starts the contents.
    for (uint64_t offset = archive_signature.size(); offset < file.size();) {
      const std::string_view header = slice(file, offset, header_size, what);
      if (!header.ends_with("`\n")) fail_as_damaged(what, "has no header");
      std::string_view member = slice(file, offset + header_size, archive_number(header.substr(48, 10)), what);
      offset += header_size + member.size() + member.size() % 2;
      if (header.starts_with(long_name)) {
        member.remove_prefix(slice(member, 0, archive_number(header.substr(long_name.size(), 13)), what).size());
      }
      read_object(member);
    }
  }

  void read_object(std::string_view bytes) {
    if (bytes.starts_with(fatbin_signature) || is_bundle(bytes)) read_containers(bytes, false);
    if (!is_elf(bytes)) return;
    const ElfFile elf(bytes);
    if (elf.header().e_machine == EM_CUDA) {
      add(ImageKind::cubin, bytes);
    } else if (elf.header().e_machine == EM_AMDGPU) {
      add(ImageKind::code_object, bytes);
    } else {
      for (const Section& section : elf.sections()) read_host_section(elf, section);
    }
  }

  void read_host_section(const ElfFile& elf, const Section& section) {
    const bool is_relocatable = section.name == "__nv_relfatbin";
    if (is_relocatable || section.name == ".nv_fatbin" || section.name == ".hip_fatbin") {
      read_containers(elf.contents(section), is_relocatable);
    } else if (section.name == ".llvm.offloading" || section.name.starts_with(bundle_signature)) {
      add(ImageKind::intermediate, {});
    }
  }

  /// The host's linker joins the containers of its objects, with zeros between them.
  void read_containers(std::string_view bytes, bool is_relocatable) {
    while (true) {
      bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
      if (bytes.empty()) return;
      if (bytes.starts_with(fatbin_signature)) {
        bytes.remove_prefix(read_fatbin(bytes, is_relocatable));
      } else if (bytes.starts_with(compressed_bundle_signature)) {
        bytes.remove_prefix(read_compressed_bundle(bytes));
      } else {
        bytes.remove_prefix(read_bundle(bytes));
      }
    }
  }

  // Each of these gives the size of what it read.

  uint64_t read_fatbin(std::string_view bytes, bool is_relocatable) {
    constexpr std::string_view what = "a fatbin's entry";
    const auto fatbin = record_at<FatbinHeader>(bytes, 0, "a fatbin");
    if (fatbin.header_size < sizeof fatbin) fail_as_damaged("a fatbin's header", "is too small");
    const std::string_view entries = slice(bytes, fatbin.header_size, fatbin.entries_size, "a fatbin");
    for (uint64_t offset = 0; offset < entries.size();) {
      const auto entry = record_at<FatbinEntry>(entries, offset, what);
      if (entry.header_size < sizeof entry) fail_as_damaged(what, "is too small");
      const std::string_view header = slice(entries, offset, entry.header_size, what);
      const std::string_view stored = slice(entries, offset + header.size(), entry.padded_size, what);
      offset += header.size() + stored.size();
      const bool is_ptx = entry.kind == FatbinEntry::ptx;
      images_.push_back({.kind = is_ptx                             ? ImageKind::ptx
                                 : entry.kind == FatbinEntry::cubin ? ImageKind::cubin
                                                                    : ImageKind::intermediate,
                         .packed = packed_code(entry, stored),
                         .target = target_of(entry),
                         .ptxas_flags = is_ptx ? options_of(entry, header) : "",
                         .module = modules_,
                         .is_relocatable = is_relocatable});
    }
    ++modules_;
    return fatbin.header_size + entries.size();
  }

  uint64_t read_bundle(std::string_view bytes) {
    constexpr std::string_view what = "an offload bundle";
    if (!bytes.starts_with(bundle_signature)) fail_as_damaged("its GPU code", "is neither a fatbin nor a bundle");
    const auto count = record_at<uint64_t>(bytes, bundle_signature.size(), what);
    uint64_t offset = bundle_signature.size() + sizeof count;
    uint64_t end = 0;
    for (uint64_t index = 0; index < count; ++index) {
      const auto entry = record_at<BundleEntry>(bytes, offset, what);
      const std::string_view id = slice(bytes, offset + sizeof entry, entry.id_size, what);
      offset += sizeof entry + id.size();
      if (entry.size == 0) continue;
      const std::string_view code = slice(bytes, entry.offset, entry.size, what);
      end = std::max(end, entry.offset + entry.size);
      if (id.find("-amdgcn-") == std::string_view::npos) continue;
      add(code.starts_with("BC") ? ImageKind::intermediate : ImageKind::code_object, code);
    }
    return std::max(end, offset);
  }

  /// The header has a version, a method, the whole size (from version 2 on), the unpacked size and a hash.
  uint64_t read_compressed_bundle(std::string_view bytes) {
    constexpr std::string_view what = "a compressed offload bundle";
    const auto [version, method] = record_at<std::array<uint16_t, 2>>(bytes, 4, what);
    if (version < 1 || version > 3 || method > 1) {
      throw Unreadable(fmt::format("{} of version {} and method {} is not supported", what, version, method));
    }
    uint64_t offset = 8;
    auto next_size = [&, is_wide = version == 3] {
      const uint64_t start = offset;
      offset += is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
      return is_wide ? record_at<uint64_t>(bytes, start, what) : record_at<uint32_t>(bytes, start, what);
    };
    const uint64_t size = version == 1 ? bytes.size() : next_size();
    const uint64_t unpacked_size = next_size();
    offset += sizeof(uint64_t);
    const Packed packed = {slice(bytes, offset, size - offset, what),
                           method == 0 ? Compression::zlib : Compression::zstd, unpacked_size};
    read_bundle(storage_.emplace_back(unpack(packed)));
    return size;
  }

  std::deque<std::string>& storage_;
  std::vector<Image> images_;
  uint32_t modules_ = 0;
};

}  // namespace

bool is_finished_code(std::string_view bytes) {
  return is_elf(bytes) || is_bundle(bytes) || bytes.starts_with(fatbin_signature) ||
         bytes.starts_with(archive_signature) || bytes.starts_with(thin_archive_signature);
}

std::vector<Image> find_images(std::string_view file, std::deque<std::string>& storage) {
  return Finder(storage).find(file);
}

}  // namespace heddle::binary
