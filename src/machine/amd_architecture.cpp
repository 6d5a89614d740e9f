#include "machine/amd_architecture.h"

#include <bit>

namespace heddle::amdgpu {
namespace {

using enum Opcode;

constexpr Events loads = event::vector_load | event::flat_load;
constexpr Events stores = event::vector_store | event::flat_store;
constexpr Events shared = event::shared | event::flat_load | event::flat_store;

constexpr auto gfx9_counters = std::to_array<Counter>({
    {"vmcnt", loads | stores, s_waitcnt, 0xc00f},
    {"lgkmcnt", shared | event::scalar, s_waitcnt, 0x0f00},
});

constexpr auto gfx10_counters = std::to_array<Counter>({
    {"vmcnt", loads, s_waitcnt, 0xc00f},
    {"lgkmcnt", shared | event::scalar, s_waitcnt, 0x3f00},
    {"vscnt", stores, s_waitcnt_vscnt, 0x3f},
});

constexpr auto gfx11_counters = std::to_array<Counter>({
    {"vmcnt", loads, s_waitcnt, 0xfc00},
    {"lgkmcnt", shared | event::scalar, s_waitcnt, 0x03f0},
    {"vscnt", stores, s_waitcnt_vscnt, 0x3f},
});

constexpr auto gfx12_counters = std::to_array<Counter>({
    {"loadcnt", loads, s_wait_loadcnt, 0x3f},
    {"storecnt", stores, s_wait_storecnt, 0x3f},
    {"dscnt", shared, s_wait_dscnt, 0x3f},
    {"kmcnt", event::scalar, s_wait_kmcnt, 0x1f},
});

constexpr CacheControl first_level = {buffer_gl0_inv};
constexpr CacheControl second_level = {buffer_gl1_inv};

constexpr Architecture gfx9 = {
    .generation = Generation::gfx9,
    .constant_bus = 1,
    .has_long_literals = false,
    .has_null = false,
    .has_register_halves = false,
    .has_pairs = false,
    .vector_alignment = 2,
    .spare_scalars = 92,    // With over 100 in all, only 7 of a SIMD's 8 waves would fit.
    .reserved_scalars = 6,  // VCC, XNACK_MASK and FLAT_SCRATCH.
    .compares_before_data = true,
    .pools_compute_units = false,
    .cache_line_bytes = 64,
    .padding_lines = 16,
    .padding = s_nop,
    .needs_wait_states = true,
    .replays_accesses = true,
    .counters = gfx9_counters,
    .idle_wait = 0xcf7f,
    .memory = {.block = {.load = 1, .store = 1},
               .device = {.load = 2, .store = 2, .release = {buffer_wbl2, 2}, .acquire = {{{buffer_inv, 2}}}},
               .system = {3, 3, 2, {buffer_wbl2, 3}, {{{buffer_inv, 3}}}},
               .volatile_load = 3,
               .volatile_store = 3,
               .policy_names = {"", "sc0", "sc1", "sc0 sc1"},
               .returning_name = "sc0"},
};

constexpr Architecture gfx10 = {
    .generation = Generation::gfx10,
    .has_register_halves = false,
    .has_pairs = false,
    .largest_offset = 2047,
    .compares_before_data = true,
    .packs_thread_indices = false,
    .sets_up_scratch = false,
    .cache_line_bytes = 64,
    .counters = gfx10_counters,
    .idle_wait = 0xff7f,
    .memory = {.block = {.load = 1, .acquire = {first_level}},
               .device = {.load = 3, .acquire = {second_level, first_level}},
               .system = {.load = 3, .acquire = {second_level, first_level}},
               .volatile_load = 3,
               .policy_names = {"", "glc", "dlc", "glc dlc"},
               .returning_name = "glc"},
};

constexpr Architecture gfx11 = {
    .generation = Generation::gfx11,
    .has_negative_scratch_offsets = true,
    .most_prefetched_lines = 63,
    .multiplies_in_place = true,
    .ignores_privileged_traps = true,
    .counters = gfx11_counters,
    .idle_wait = 0xfff7,
    .memory = {.block = {.load = 1, .acquire = {first_level}},
               .device = {.load = 1, .acquire = {second_level, first_level}},
               .system = {.load = 1, .acquire = {second_level, first_level}},
               .volatile_load = 3,
               .volatile_store = 2,
               .policy_names = {"", "glc", "dlc", "glc dlc"},
               .returning_name = "glc"},
};

constexpr Architecture gfx12 = {
    .generation = Generation::gfx12,
    .largest_offset = (1 << 23) - 1,
    .extends_program_counter = false,
    .has_group_indices_in_trap_registers = true,
    .has_ieee_mode = false,
    .most_prefetched_lines = 255,
    .forwards_stale_scalars = true,
    .counters = gfx12_counters,
    .memory = {.block = {1, 1, 1, {}, {{{global_inv, 1}}}},
               .device = {2, 2, 2, {}, {{{global_inv, 2}}}},
               .system = {3, 3, 3, {global_wb, 3}, {{{global_inv, 3}}}},
               .volatile_load = 3,
               .volatile_store = 3,
               .drains_before_volatile_store = true,
               .policy_names = {"", "scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS"},
               .returning_name = "th:TH_ATOMIC_RETURN"},
};

constexpr std::array architectures = {gfx9, gfx10, gfx11, gfx12};

}  // namespace

uint8_t Counter::largest() const { return (1 << std::popcount(field)) - 1; }

uint8_t Counter::count_in(int32_t immediate) const {
  uint8_t count = 0;
  unsigned position = 0;
  for (uint32_t rest = field; rest != 0; rest &= rest - 1)
    count |= (immediate >> std::countr_zero(rest) & 1) << position++;
  return count;
}

int32_t Counter::with_count(int32_t immediate, uint8_t count) const {
  immediate &= ~field;
  for (uint32_t rest = field; rest != 0; rest &= rest - 1, count >>= 1)
    immediate |= (count & 1) << std::countr_zero(rest);
  return immediate;
}

const Architecture& architecture_of(const Chip& chip) {
  constexpr uint32_t first_generation = 9;
  return architectures.at(chip.generation - first_generation);
}

}  // namespace heddle::amdgpu
