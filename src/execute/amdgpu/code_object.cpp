#include "execute/amdgpu/code_object.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "execute/arguments.h"
#include "machine/amd_architecture.h"
#include "support/bits.h"
#include "support/error.h"

namespace heddle::emulator {
namespace {

constexpr uint8_t hsa_abi = 64;
/// The ELF header's numbers for code object versions 5 and 6, which differ only in their names for groups of chips.
constexpr std::array<uint8_t, 2> abi_versions = {3, 4};
constexpr uint32_t metadata_note = 32;
constexpr uint32_t absolute_relocation = 3;
constexpr uint32_t relative_relocation = 13;
constexpr uint64_t largest_image = uint64_t{1} << 31;
constexpr uint64_t entry_alignment = 256;

class Reader {
 public:
  Reader(std::string_view file, CodeObject& object) : file_(file), object_(object) {}

  void read() {
    const auto header = at<Elf64_Ehdr>(0);
    check_header(header);
    for (size_t index = 0; index < header.e_phnum; ++index) {
      const auto segment = at<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr));
      if (segment.p_type == PT_LOAD) load(segment);
      if (segment.p_type == PT_NOTE) read_notes(segment);
    }
    if (object_.metadata.target.empty()) refuse("it has no metadata");
    // Features may follow the name, as in `gfx942:xnack-`.
    if (!object_.metadata.target.substr(0, object_.metadata.target.find(':'))
             .ends_with(fmt::format("--{}", object_.chip->name))) {
      refuse(fmt::format("its metadata is for {}, but its header for {}", object_.metadata.target, object_.chip->name));
    }
    const auto section = [&](size_t index) { return at<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr)); };
    for (size_t index = 0; index < header.e_shnum; ++index) {
      const Elf64_Shdr table = section(index);
      if (table.sh_type == SHT_DYNSYM) read_symbols(table, section(table.sh_link));
      if (table.sh_type == SHT_RELA && (table.sh_flags & SHF_ALLOC) != 0) relocate(table, section(table.sh_link));
    }
    for (KernelImage& kernel : object_.metadata.kernels) read_descriptor(kernel);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(object_.path, fmt::format("cannot load this code object: {}", problem));
  }

  [[nodiscard]] std::string_view bytes(uint64_t offset, uint64_t size) const {
    if (offset > file_.size() || size > file_.size() - offset) refuse("it is cut short");
    return file_.substr(offset, size);
  }

  template <typename Record>
  [[nodiscard]] Record at(uint64_t offset) const {
    Record record;
    std::ranges::copy(bytes(offset, sizeof record), reinterpret_cast<char*>(&record));
    return record;
  }

  [[nodiscard]] bool is_loaded(uint64_t address, uint64_t size) const {
    return address <= object_.image.size() && size <= object_.image.size() - address;
  }

  void check_header(const Elf64_Ehdr& header) {
    if (!is_code_object(file_) || header.e_ident[EI_OSABI] != hsa_abi) refuse("it is not an ELF file for amdhsa");
    if (header.e_type != ET_DYN) refuse("it is not linked; `ld.lld -shared` does that");
    if (std::ranges::count(abi_versions, header.e_ident[EI_ABIVERSION]) == 0) refuse("its version is not 5 or 6");
    const auto chip = std::ranges::find_if(
        chips(), [&](const Chip& each) { return each.is_amd() && ((each.elf_machine ^ header.e_flags) & 0xff) == 0; });
    if (chip == chips().end()) refuse(fmt::format("the emulator lacks its chip, number {:#x}", header.e_flags & 0xff));
    object_.chip = &*chip;
    object_.generation = amdgpu::architecture_of(*chip).generation;
  }

  void load(const Elf64_Phdr& segment) {
    if (std::max(segment.p_vaddr, segment.p_memsz) > largest_image || segment.p_filesz > segment.p_memsz) {
      refuse("a segment is too large");
    }
    if (segment.p_vaddr < object_.image.size()) refuse("its segments overlap or are out of order");
    const std::string_view contents = bytes(segment.p_offset, segment.p_filesz);
    object_.image.resize(segment.p_vaddr + segment.p_memsz);
    std::ranges::copy(contents, object_.image.data() + segment.p_vaddr);
    object_.segments.push_back(
        {{segment.p_vaddr, segment.p_memsz}, (segment.p_flags & PF_W) != 0, (segment.p_flags & PF_X) != 0});
  }

  void read_notes(const Elf64_Phdr& segment) {
    for (uint64_t offset = segment.p_offset; offset - segment.p_offset < segment.p_filesz;) {
      const auto note = at<Elf64_Nhdr>(offset);
      const uint64_t contents = offset + sizeof note + align_up(note.n_namesz, 4);
      if (note.n_type == metadata_note && bytes(offset + sizeof note, note.n_namesz).starts_with("AMDGPU")) {
        object_.metadata = read_metadata(bytes(contents, note.n_descsz), object_.path);
      }
      offset = contents + align_up(note.n_descsz, 4);
    }
  }

  void read_symbols(const Elf64_Shdr& table, const Elf64_Shdr& strings) {
    const std::string_view names = bytes(strings.sh_offset, strings.sh_size);
    for (uint64_t offset = sizeof(Elf64_Sym); offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = at<Elf64_Sym>(table.sh_offset + offset);
      std::string_view name = names.substr(std::min<size_t>(symbol.st_name, names.size()));
      name = name.substr(0, name.find('\0'));
      if (symbol.st_shndx == SHN_UNDEF) refuse(fmt::format("it does not define '{}'", name));
      if (symbol.st_shndx == SHN_ABS) continue;
      if (!is_loaded(symbol.st_value, symbol.st_size)) refuse(fmt::format("'{}' is outside its segments", name));
      object_.symbols.emplace(name, CodeObject::Range{symbol.st_value, symbol.st_size});
    }
  }

  void relocate(const Elf64_Shdr& table, const Elf64_Shdr& symbols) {
    for (uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Rela)) {
      const auto relocation = at<Elf64_Rela>(table.sh_offset + offset);
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      auto target = static_cast<uint64_t>(relocation.r_addend);
      if (type == absolute_relocation) {
        target += at<Elf64_Sym>(symbols.sh_offset + ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym)).st_value;
      } else if (type != relative_relocation) {
        refuse(fmt::format("relocations of type {} are not supported", type));
      }
      if (!is_loaded(relocation.r_offset, sizeof target)) refuse("a relocation is outside its segments");
      object_.pointers.push_back({relocation.r_offset, target});
    }
  }

  void read_descriptor(KernelImage& kernel) const {
    const auto symbol = object_.symbols.find(kernel.symbol);
    if (symbol == object_.symbols.end() || symbol->second.size != sizeof(Descriptor)) {
      refuse(fmt::format("it has no descriptor '{}'", kernel.symbol));
    }
    kernel.descriptor_address = symbol->second.address;
    Descriptor& descriptor = kernel.descriptor;
    std::memcpy(&descriptor, &object_.image[kernel.descriptor_address], sizeof descriptor);
    const auto require = [&](bool holds, std::string_view problem) {
      if (!holds) refuse(fmt::format("the descriptor of '{}' {}", kernel.name, problem));
    };
    require(kernel.descriptor_address % sizeof descriptor == 0, "is misaligned");
    require((kernel.descriptor_address + descriptor.entry_offset) % entry_alignment == 0, "has a misaligned entry");
    require(descriptor.shared_bytes == kernel.shared_bytes && descriptor.scratch_bytes == kernel.scratch_bytes &&
                descriptor.wave_size() == kernel.wave_size,
            "disagrees with its metadata");
    const bool is_cdna = object_.generation == amdgpu::Generation::gfx9;
    require(!is_cdna || kernel.wave_size == 64, "asks for waves of 32 lanes");
    kernel.vector_registers = descriptor.vector_blocks() * (is_cdna || kernel.wave_size == 32 ? 8 : 4);
    // On CDNA the last six are VCC, XNACK_MASK and FLAT_SCRATCH.
    kernel.scalar_registers = is_cdna ? std::min(8 * descriptor.scalar_blocks() - 6, 102U) : amdgpu::reg::vcc;
    require(kernel.vector_registers <= object_.chip->registers_per_thread, "asks for too many registers");
    require(descriptor.scratch_bytes <= object_.chip->local_bytes, "asks for too much scratch memory");
    require(descriptor.preloaded_arguments == 0, "preloads arguments, which the emulator cannot");
  }

  std::string_view file_;
  CodeObject& object_;
};

Parameter parameter_for(const ArgumentLayout& argument) {
  if (argument.kind == "global_buffer") return {.name = argument.name, .type = Type::global_address};
  if (argument.kind == "dynamic_shared_pointer") return {.name = argument.name, .type = Type::shared_address};
  if (argument.size <= 8 && std::has_single_bit(argument.size)) {
    return {.name = argument.name, .type = type_of_width(8 * argument.size)};
  }
  return {.name = argument.name, .type = Type::parameter_address, .aggregate_size = argument.size};
}

}  // namespace

Signature KernelImage::signature() const {
  Signature result{.name = name, .is_kernel = true};
  for (const ArgumentLayout& argument : arguments) {
    if (!argument.is_hidden()) result.parameters.push_back(parameter_for(argument));
  }
  result.bounds.required_block = required_block;
  result.bounds.largest_block = {max_threads, 1, 1};
  return result;
}

const KernelImage& CodeObject::kernel(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const KernelImage& each : metadata.kernels) {
    if (each.name == name) return each;
    names.emplace_back(each.name);
  }
  execute::refuse_kernel_name(name, names);
}

bool is_code_object(std::string_view bytes) {
  Elf64_Ehdr header;
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_AMDGPU;
}

CodeObject read_code_object(std::string_view bytes, std::string path) {
  CodeObject object{.path = std::move(path)};
  Reader(bytes, object).read();
  return object;
}

}  // namespace heddle::emulator
