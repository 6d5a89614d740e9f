#include "backend/amdhsa/image.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "backend/amdhsa/descriptor.h"
#include "support/bits.h"
#include "support/error.h"

namespace heddle::amdgpu {
namespace {

bool belongs_in_object(const Variable& variable) {
  return (variable.space == Space::global || variable.space == Space::constant) &&
         variable.linkage != Linkage::imported;
}

/// Exported symbols keep their names. Another is renamed if its own is taken, or is one that assemblers reserve.
class Namer {
 public:
  void name(Symbol& symbol, const std::string& wanted, bool is_exported) {
    symbol.is_exported = is_exported;
    symbol.name = wanted;
    if (!is_exported) {
      internal_.push_back(&symbol);
    } else if (!taken_.insert(wanted).second) {
      throw InputError(fmt::format("error: the code object would have two symbols named '{}'", wanted));
    }
  }

  void finish() {
    size_t suffix = 0;
    for (Symbol* const symbol : internal_) {
      if (symbol->name.empty() || symbol->name.starts_with('.')) symbol->name.insert(0, "_");
      const std::string stem = symbol->name;
      while (!taken_.insert(symbol->name).second) symbol->name = fmt::format("{}.{}", stem, ++suffix);
    }
  }

 private:
  absl::flat_hash_set<std::string> taken_;
  std::vector<Symbol*> internal_;
};

void name_symbols(const MachineModule& module, Image& image) {
  image.functions.resize(module.functions.size());
  image.descriptors.resize(module.functions.size());
  image.variables.resize(module.variables.size());
  Namer namer;
  for (const FunctionId id : module.functions.ids()) {
    const MachineFunction& function = module.functions[id];
    if (function.blocks.empty()) continue;
    namer.name(image.functions[id], function.name, function.is_kernel || function.is_exported);
    if (function.is_kernel) namer.name(image.descriptors[id], descriptor_name(function), true);
  }
  for (const VariableId id : module.variables.ids()) {
    const Variable& variable = module.variables[id];
    if (belongs_in_object(variable))
      namer.name(image.variables[id], variable.name, variable.linkage == Linkage::exported);
  }
  namer.finish();
}

void append(Image& image, Symbol& symbol, Section section, std::span<const uint8_t> bytes, uint64_t size,
            uint32_t alignment) {
  Contents& contents = image[section];
  symbol.place = {section, align_up(contents.size, alignment)};
  symbol.size = size;
  contents.size = symbol.place.offset + size;
  contents.alignment = std::max(contents.alignment, alignment);
  if (section == Section::bss) return;
  contents.bytes.resize(symbol.place.offset);
  contents.bytes.append(bytes.begin(), bytes.end());
  contents.bytes.resize(contents.size);
}

Section section_of(const Variable& variable) {
  // The loader writes addresses, so they cannot be read-only.
  if (!variable.relocations.empty()) return Section::data;
  if (variable.is_read_only) return Section::rodata;
  return std::ranges::all_of(variable.initial_bytes, [](uint8_t byte) { return byte == 0; }) ? Section::bss
                                                                                             : Section::data;
}

void add_addresses(const MachineModule& module, Image& image, VariableId id) {
  const Variable& variable = module.variables[id];
  const Place start = image.variables[id].place;
  for (const Relocation& relocation : variable.relocations) {
    const Symbol& target =
        relocation.function ? image.functions[relocation.function] : image.variables[relocation.target];
    if (target.name.empty()) {
      throw InputError(fmt::format(
          "error: the initial value of '{}' holds the address of '{}', which is not in the code object's memory",
          variable.name,
          relocation.function ? module.functions[relocation.function].name : module.variables[relocation.target].name));
    }
    const uint64_t offset = start.offset + relocation.position;
    image[start.section].bytes.replace(offset, sizeof(uint64_t), sizeof(uint64_t), '\0');
    image.fixups.push_back({Fixup::Kind::address, {start.section, offset}, target.place, relocation.addend});
  }
}

void add_descriptor(const MachineModule& module, Image& image, FunctionId id) {
  const Symbol& code = image.functions[id];
  Symbol& descriptor = image.descriptors[id];
  append(image, descriptor, Section::rodata, encode_descriptor(describe_kernel(module, id, code.size)),
         descriptor_bytes, descriptor_bytes);
  image.fixups.push_back({Fixup::Kind::distance,
                          {Section::rodata, descriptor.place.offset + descriptor_entry_offset},
                          code.place,
                          descriptor_entry_offset});
}

}  // namespace

Image build_image(MachineModule& module, const Chip& chip) {
  Image image;
  name_symbols(module, image);
  for (const VariableId id : module.variables.ids()) {
    const Variable& variable = module.variables[id];
    if (!belongs_in_object(variable)) continue;
    append(image, image.variables[id], section_of(variable), variable.initial_bytes, variable.size,
           placed_alignment(variable));
  }
  place_code(module, chip, image);
  for (const VariableId id : module.variables.ids()) {
    if (belongs_in_object(module.variables[id])) add_addresses(module, image, id);
  }
  for (const FunctionId id : module.functions.ids()) {
    if (!image.descriptors[id].name.empty()) add_descriptor(module, image, id);
  }
  return image;
}

}  // namespace heddle::amdgpu
