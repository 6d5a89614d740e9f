// A value has a width, and the op gives it a meaning: floats and integers share the `b` types.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace heddle {

enum class Space : uint8_t {
  generic,    ///< Any of global, shared, constant and local, decided at run time.
  global,     ///< Device memory.
  shared,     ///< One copy for each block; OpenCL's `local`.
  constant,   ///< Never written during a launch.
  local,      ///< One copy for each thread; OpenCL's `private`.
  parameter,  ///< A kernel's by-value aggregates. Only ever offset and loaded from.
};

enum class Type : uint8_t {
  none,
  pred,
  b8,
  b16,
  b32,
  b64,
  // Addresses are 64 bits wide, in the order of `Space`.
  generic_address,
  global_address,
  shared_address,
  constant_address,
  local_address,
  parameter_address,
};

inline constexpr std::array<std::string_view, 12> type_names = {
    "none", "pred", "b8", "b16", "b32", "b64", "generic", "global", "shared", "constant", "local", "parameter"};

constexpr std::string_view name_of(Type type) { return type_names[static_cast<size_t>(type)]; }
constexpr bool is_address(Type type) { return type >= Type::generic_address; }
constexpr bool is_bits(Type type) { return type >= Type::b8 && type <= Type::b64; }

constexpr Type address_type(Space space) {
  return static_cast<Type>(static_cast<int>(Type::generic_address) + static_cast<int>(space));
}
constexpr Space space_of(Type address) {
  return static_cast<Space>(static_cast<int>(address) - static_cast<int>(Type::generic_address));
}

constexpr unsigned width_of(Type type) {
  constexpr std::array<uint8_t, 12> widths = {0, 1, 8, 16, 32, 64, 64, 64, 64, 64, 64, 64};
  return widths[static_cast<size_t>(type)];
}

/// Bytes in memory. Predicates have no form there.
constexpr unsigned size_of(Type type) { return width_of(type) / 8; }

/// The type of 1, 8, 16, 32 or 64 bits.
constexpr Type type_of_width(unsigned width) {
  return width == 1 ? Type::pred : static_cast<Type>(static_cast<int>(Type::b8) + std::countr_zero(width / 8));
}

}  // namespace heddle
