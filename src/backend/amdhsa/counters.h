// The counters of unfinished memory accesses, and the instructions that wait on them.
#pragma once

#include <array>
#include <string_view>

#include "machine/amd_isa.h"

namespace heddle::amdgpu {

/// A set of kinds of access.
using Events = uint8_t;

namespace event {
inline constexpr Events vector_load = 1 << 0;  ///< Atomics that return a value too.
inline constexpr Events vector_store = 1 << 1;
inline constexpr Events shared = 1 << 2;
inline constexpr Events scalar = 1 << 3;  ///< Loads and messages.
inline constexpr Events flat_load = 1 << 4;
inline constexpr Events flat_store = 1 << 5;
/// Comes with `scalar`, for a load whose bytes a later store may change. Nothing else keeps those two in order.
inline constexpr Events changeable_scalar = 1 << 6;
/// Accesses of any other one kind finish in the order of their issue.
inline constexpr Events unordered = scalar | flat_load | flat_store;
}  // namespace event

struct Counter {
  std::string_view name;
  Events events = 0;
  Opcode wait = Opcode::s_waitcnt;
  uint8_t shift = 0;    ///< Of its field in the wait's immediate.
  uint8_t largest = 0;  ///< Waiting for this count is not waiting.

  [[nodiscard]] constexpr uint8_t count_in(int32_t immediate) const { return immediate >> shift & largest; }
  [[nodiscard]] constexpr int32_t with_count(int32_t immediate, uint8_t count) const {
    return (immediate & ~(largest << shift)) | count << shift;
  }
};

/// Those of gfx11, less the one for exports. Counters that share a wait are neighbours.
inline constexpr std::array<Counter, 3> counters = {{
    {"vmcnt", event::vector_load | event::flat_load, Opcode::s_waitcnt, 10, 63},
    {"lgkmcnt", event::shared | event::scalar | event::flat_load | event::flat_store, Opcode::s_waitcnt, 4, 63},
    {"vscnt", event::vector_store | event::flat_store, Opcode::s_waitcnt_vscnt, 0, 63},
}};

/// The immediate with which a wait waits for nothing.
constexpr int32_t idle_immediate(Opcode wait) { return wait == Opcode::s_waitcnt ? 0xfff7 : 63; }

}  // namespace heddle::amdgpu
