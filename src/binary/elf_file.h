// The sections, symbols and notes of a 64-bit little-endian ELF file. All views are of the caller's bytes.
#pragma once

#include <elf.h>

#include <string_view>
#include <vector>

namespace heddle::binary {

struct Section {
  std::string_view name;
  Elf64_Shdr header = {};
};

struct Symbol {
  std::string_view name;
  Elf64_Sym entry = {};
};

struct Note {
  std::string_view owner;
  uint32_t type = 0;
  std::string_view contents;
};

inline bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

/// Everything here throws `Unreadable` for what lies outside the file.
class ElfFile {
 public:
  explicit ElfFile(std::string_view bytes);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] std::string_view contents(const Section& section) const;
  /// By their indices. The dynamic ones, if the file has been stripped.
  [[nodiscard]] std::vector<Symbol> symbols() const;
  [[nodiscard]] std::vector<Note> notes() const;

 private:
  [[nodiscard]] const Section& section(uint64_t index) const;

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Section> sections_;
};

}  // namespace heddle::binary
