// What a code object holds, before its sections have addresses.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

enum class Section : uint8_t { rodata, text, data, bss };
inline constexpr std::array<std::string_view, 4> section_names = {".rodata", ".text", ".data", ".bss"};

struct Place {
  Section section = Section::rodata;
  uint64_t offset = 0;
};

struct Symbol {
  std::string name;  ///< Unique. Empty if the code object does not hold the thing.
  Place place;
  uint64_t size = 0;
  bool is_exported = false;
};

/// Bytes that depend on addresses.
struct Fixup {
  enum class Kind : uint8_t {
    low_distance,   ///< 32 bits of the target's address less the place's.
    high_distance,  ///< The other 32.
    distance,       ///< All 64.
    address,        ///< The target's address, which the loader writes.
  };

  Kind kind = Kind::address;
  Place place;
  Place target;
  int64_t addend = 0;
};

struct Contents {
  std::string bytes;  ///< Empty in `bss`.
  uint64_t size = 0;
  uint32_t alignment = 1;
};

inline constexpr uint32_t kernel_alignment = 256;
struct Image {
  std::array<Contents, section_names.size()> sections;
  IdVector<FunctionId, Symbol> functions;
  IdVector<FunctionId, Symbol> descriptors;
  IdVector<VariableId, Symbol> variables;
  std::vector<Fixup> fixups;

  Contents& operator[](Section section) { return sections[static_cast<size_t>(section)]; }
  const Contents& operator[](Section section) const { return sections[static_cast<size_t>(section)]; }
};

/// Scalar loads read whole words.
inline uint32_t placed_alignment(const Variable& variable) { return std::max(variable.alignment, 4U); }

/// `.rodata` has the variables and then the descriptors, and every section keeps the module's order.
Image build_image(MachineModule& module, const Chip& chip);

/// The part of that which fills `.text`, once the variables have their places. It marks the far branches and calls.
void place_code(MachineModule& module, const Chip& chip, Image& image);

}  // namespace heddle::amdgpu
