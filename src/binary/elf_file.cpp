#include "binary/elf_file.h"

#include <algorithm>

#include "binary/bytes.h"
#include "support/bits.h"

namespace heddle::binary {

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes), header_(record_at<Elf64_Ehdr>(bytes, 0, "an ELF header")) {
  if (!is_elf(bytes)) fail_as_damaged("an ELF header", "lacks its signature");
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Unreadable("only 64-bit little-endian ELF files are supported");
  }
  if (header_.e_shoff == 0) return;

  // Numbers too large for the header are in the first section.
  constexpr std::string_view what = "a table of sections";
  const auto first = record_at<Elf64_Shdr>(bytes, header_.e_shoff, what);
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  for (uint64_t index = 0; index < count; ++index) {
    sections_.push_back({.header = record_at<Elf64_Shdr>(bytes, header_.e_shoff + index * sizeof first, what)});
  }
  const std::string_view names =
      contents(section(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link));
  for (Section& each : sections_) each.name = string_at(names, each.header.sh_name, "a section's name");
}

const Section& ElfFile::section(uint64_t index) const {
  if (index >= sections_.size()) fail_as_damaged("a table of strings", "is missing");
  return sections_[index];
}

std::string_view ElfFile::contents(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS) return {};
  return slice(bytes_, section.header.sh_offset, section.header.sh_size, "a section");
}

std::vector<Symbol> ElfFile::symbols() const {
  auto type = [](const Section& section) { return section.header.sh_type; };
  auto table = std::ranges::find(sections_, uint32_t{SHT_SYMTAB}, type);
  if (table == sections_.end()) table = std::ranges::find(sections_, uint32_t{SHT_DYNSYM}, type);
  if (table == sections_.end()) return {};

  const std::string_view entries = contents(*table);
  const std::string_view names = contents(section(table->header.sh_link));
  std::vector<Symbol> symbols;
  for (uint64_t offset = 0; offset < entries.size(); offset += sizeof(Elf64_Sym)) {
    const auto entry = record_at<Elf64_Sym>(entries, offset, "a table of symbols");
    symbols.push_back({string_at(names, entry.st_name, "a symbol's name"), entry});
  }
  return symbols;
}

std::vector<Note> ElfFile::notes() const {
  constexpr std::string_view what = "a note";
  std::vector<Note> notes;
  for (const Section& section : sections_) {
    if (section.header.sh_type != SHT_NOTE) continue;
    const std::string_view bytes = contents(section);
    for (uint64_t offset = 0; offset + sizeof(Elf64_Nhdr) <= bytes.size();) {
      const auto note = record_at<Elf64_Nhdr>(bytes, offset, what);
      const uint64_t start = offset + sizeof note + align_up(note.n_namesz, 4);
      notes.push_back({string_at(slice(bytes, offset + sizeof note, note.n_namesz, what), 0, what), note.n_type,
                       slice(bytes, start, note.n_descsz, what)});
      offset = start + align_up(note.n_descsz, 4);
    }
  }
  return notes;
}

}  // namespace heddle::binary
