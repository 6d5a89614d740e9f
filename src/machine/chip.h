// The chips that Heddle compiles for: what each can do, and how much of everything it has.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace heddle {

/// What only newer chips have. Each lasts from the generation that brought it.
enum class Feature : uint8_t {
  funnel_shift,       ///< `shf`.
  invariant_load,     ///< `ld.global.nc`.
  wide_atomic_logic,  ///< 64-bit atomic `and`, `or`, `xor`, `min` and `max`.
  half_arithmetic,    ///< Half-precision `add`, `sub`, `mul`, `fma` and `setp`.
  double_atomic_add,  ///< `atom.add.f64`.
  scoped_atomics,     ///< `atom.cta` and `atom.sys`.
  memory_model,       ///< Orderings on accesses, and `fence`.
  large_parameters,   ///< More than 4 KB of kernel parameters.
  tanh,               ///< `tanh.approx`.
  half_extrema,       ///< Half-precision `min` and `max`.
  clusters,           ///< The scope `.cluster`.
};

/// Ten times the major number, plus the minor one: 78 is PTX 7.8.
using PtxVersion = uint32_t;

struct Chip {
  std::string_view name;
  std::string_view family;
  uint32_t generation = 0;     ///< 90 for sm_90 and sm_90a.
  PtxVersion ptx_version = 0;  ///< The lowest that knows the name.
  uint32_t registers_per_thread = 0;
  uint32_t registers_per_block = 0;
  uint32_t static_shared_bytes = 0;  ///< What a kernel may declare.
  uint32_t shared_bytes = 0;         ///< What a block may use, dynamic memory included.
  uint32_t constant_bytes = 64 * 1024;
  uint32_t threads_per_block = 1024;

  [[nodiscard]] bool has(Feature feature) const;
  /// The most threads in a block that can launch when each needs that many registers. 0 if none can.
  [[nodiscard]] uint32_t largest_block(uint32_t registers) const;
};

/// The threads in a block with these extents. An extent of 0 counts as 1.
uint64_t thread_count(const std::array<uint32_t, 3>& extents);

/// Every chip, oldest first.
std::span<const Chip> chips();

/// The chip of that name. Throws `UsageError` if there is none.
const Chip& find_chip(std::string_view name);

}  // namespace heddle
