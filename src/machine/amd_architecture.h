// What the generations of AMD's chips differ in, besides their opcodes. Chips of one generation share all of it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "machine/amd_isa.h"
#include "machine/chip.h"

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
/// Those that may write a register.
inline constexpr Events loads = vector_load | shared | scalar | flat_load;
}  // namespace event

/// A counter of unfinished accesses, and the instruction that waits on it.
struct Counter {
  std::string_view name;
  Events events = 0;
  Opcode wait = Opcode::s_waitcnt;
  uint16_t field = 0;  ///< Its bits of the wait's immediate, which need not be neighbours.

  /// Waiting for this count is not waiting.
  [[nodiscard]] uint8_t largest() const;
  [[nodiscard]] uint8_t count_in(int32_t immediate) const;
  [[nodiscard]] int32_t with_count(int32_t immediate, uint8_t count) const;
};

inline constexpr size_t most_counters = 4;

/// Two bits of a vector access that say how far out in the caches it goes. Their meaning depends on the generation.
using CachePolicy = uint8_t;

/// An instruction that invalidates a cache or writes one back. Its opcode is `p_copy` where none is needed.
struct CacheControl {
  Opcode opcode = Opcode::p_copy;
  CachePolicy policy = 0;
};

/// What an access or a fence takes to reach the other threads of a scope.
struct Coherence {
  CachePolicy load = 0;
  CachePolicy store = 0;
  CachePolicy atomic = 0;
  CacheControl release;
  std::array<CacheControl, 2> acquire;
};

/// As the AMDGPU memory model prescribes. From gfx10 on, a work-group is spread over two compute units.
struct MemoryModel {
  Coherence block;
  Coherence device;
  Coherence system;
  CachePolicy volatile_load = 0;
  CachePolicy volatile_store = 0;
  bool drains_before_volatile_store = false;
  std::array<std::string_view, 4> policy_names;
  std::string_view returning_name;  ///< Of the bit that makes an atomic return the old value.
};

struct Architecture {
  Generation generation = Generation::gfx11;

  // Operands.
  uint8_t constant_bus = 2;       ///< The scalar registers and literals that a vector instruction may read.
  bool has_long_literals = true;  ///< Whether `vop3` can have one.
  bool has_null = true;
  bool has_register_halves = true;  ///< A 16-bit operand of a short form names a half of one of the first 128.
  bool has_pairs = true;
  uint8_t vector_alignment = 1;  ///< Of several vector registers that are one operand.
  /// This scalar register and the next are never allocated, nor any above them but VCC. Any pass may use the two within
  /// one sequence of its own.
  Register spare_scalars = 104;
  /// If a wave gets only the scalar registers that it asks for, those that it must ask for besides its own.
  uint8_t reserved_scalars = 0;

  // Addresses.
  int32_t largest_offset = 4095;  ///< Of a `global` or `scratch` instruction.
  bool has_negative_scratch_offsets = false;
  bool extends_program_counter = true;  ///< Whether `s_getpc_b64` gives all 64 bits of an address.
  bool compares_before_data = false;    ///< The order of the operands of `ds_cmpstore_*`.

  // What a launch provides.
  bool packs_thread_indices = true;
  bool sets_up_scratch = true;
  bool has_group_indices_in_trap_registers = false;

  // The code object.
  bool pools_compute_units = true;
  bool has_ieee_mode = true;
  uint8_t most_prefetched_lines = 0;
  uint8_t cache_line_bytes = 128;
  uint8_t padding_lines = 3;  ///< After the code, since the chip may prefetch them.
  Opcode padding = Opcode::s_code_end;

  // Hazards that all of its chips have. `Chip::hazards` has the others.
  bool needs_wait_states = false;       ///< Software counts the cycles between dependent instructions.
  bool replays_accesses = false;        ///< After a page fault, so an access must leave its operands alone.
  bool forwards_stale_scalars = false;  ///< LLVM's VALUReadSGPRHazard.
  bool multiplies_in_place = false;     ///< LLVM's MADIntraFwdBug.
  bool ignores_privileged_traps = false;

  std::span<const Counter> counters;  ///< Less that for exports. Counters that share a wait are neighbours.
  uint16_t idle_wait = 0;             ///< The immediate with which `s_waitcnt` waits for nothing.
  MemoryModel memory;

  [[nodiscard]] const Form& form(Opcode opcode) const { return info(opcode).form(generation); }
  [[nodiscard]] bool has(Opcode opcode) const { return form(opcode).exists(); }
};

const Architecture& architecture_of(const Chip& chip);

}  // namespace heddle::amdgpu
