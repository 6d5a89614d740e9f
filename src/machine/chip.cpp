#include "machine/chip.h"

#include <algorithm>
#include <array>
#include <string>

#include "support/bits.h"
#include "support/error.h"

namespace heddle {
namespace {

constexpr uint32_t kilo = 1024;

/// Registers for a block, and both kinds of shared memory, are in units of 1024.
constexpr Chip row(std::string_view name, std::string_view family, uint32_t generation, PtxVersion version,
                   uint32_t thread_registers, uint32_t block_registers, uint32_t static_shared, uint32_t shared) {
  return {.name = name,
          .family = family,
          .generation = generation,
          .ptx_version = version,
          .registers_per_thread = thread_registers,
          .registers_per_block = block_registers * kilo,
          .static_shared_bytes = static_shared * kilo,
          .shared_bytes = shared * kilo};
}

constexpr Chip amd_row(std::string_view name, std::string_view family, uint32_t generation, uint32_t elf_machine,
                       WaveLimits waves, uint32_t local_bytes, uint32_t hazards) {
  return {.name = name,
          .family = family,
          .vendor = Vendor::amd,
          .generation = generation,
          .registers_per_thread = generation == 9 ? 512U : 256U,  // CDNA adds as many for accumulation.
          .registers_per_block = waves.registers_per_simd * waves.wave_size * waves.simds_per_block,
          .static_shared_bytes = 64 * kilo,
          .shared_bytes = 64 * kilo,
          .constant_bytes = UINT32_MAX,
          .local_bytes = local_bytes,
          .waves = waves,
          .elf_machine = elf_machine,
          .hazards = hazards};
}

constexpr WaveLimits cdna = {64, 512, 8, 8, 4};
constexpr WaveLimits small_rdna = {32, 1024, 16, 16, 4};
constexpr WaveLimits large_rdna = {32, 1536, 24, 16, 4};

constexpr uint32_t permlane = hazard::vcmpx_permlane;
constexpr uint32_t trans_use = permlane | hazard::valu_trans_use;
constexpr uint32_t init_16 = trans_use | hazard::user_sgpr_init_16;

// clang-format off
constexpr std::array chip_table = {
    //                                     registers   shared
    //  name       family       gen.  PTX  thr. block  static all
    row("sm_30",   "Kepler",     30,  30,   63, 64,     48,  48),
    row("sm_32",   "Kepler",     32,  40,  255, 32,     48,  48),
    row("sm_35",   "Kepler",     35,  31,  255, 64,     48,  48),
    row("sm_37",   "Kepler",     37,  41,  255, 64,     48,  48),
    row("sm_50",   "Maxwell",    50,  40,  255, 64,     48,  48),
    row("sm_52",   "Maxwell",    52,  41,  255, 64,     48,  48),
    row("sm_53",   "Maxwell",    53,  42,  255, 32,     48,  48),
    row("sm_60",   "Pascal",     60,  50,  255, 64,     48,  48),
    row("sm_61",   "Pascal",     61,  50,  255, 64,     48,  48),
    row("sm_62",   "Pascal",     62,  50,  255, 32,     48,  48),
    row("sm_70",   "Volta",      70,  60,  255, 64,     48,  96),
    row("sm_72",   "Volta",      72,  61,  255, 64,     48,  96),
    row("sm_75",   "Turing",     75,  63,  255, 64,     48,  64),
    row("sm_80",   "Ampere",     80,  70,  255, 64,     48, 163),
    row("sm_86",   "Ampere",     86,  71,  255, 64,     48,  99),
    row("sm_87",   "Ampere",     87,  74,  255, 64,     48, 163),
    row("sm_88",   "Ampere",     88,  90,  255, 64,     48,  99),
    row("sm_89",   "Ada",        89,  78,  255, 64,     48,  99),
    row("sm_90",   "Hopper",     90,  78,  255, 64,     48, 227),
    row("sm_90a",  "Hopper",     90,  80,  255, 64,    227, 227),
    row("sm_100",  "Blackwell", 100,  86,  255, 64,     48, 227),
    row("sm_100a", "Blackwell", 100,  86,  255, 64,    227, 227),
    row("sm_100f", "Blackwell", 100,  88,  255, 64,     48, 227),
    row("sm_101",  "Blackwell", 101,  86,  255, 64,     48, 227),
    row("sm_101a", "Blackwell", 101,  86,  255, 64,    227, 227),
    row("sm_101f", "Blackwell", 101,  88,  255, 64,     48, 227),
    row("sm_103",  "Blackwell", 103,  88,  255, 64,     48, 227),
    row("sm_103a", "Blackwell", 103,  88,  255, 64,    227, 227),
    row("sm_103f", "Blackwell", 103,  88,  255, 64,     48, 227),
    row("sm_110",  "Blackwell", 110,  90,  255, 64,     48, 227),
    row("sm_110a", "Blackwell", 110,  90,  255, 64,    227, 227),
    row("sm_110f", "Blackwell", 110,  90,  255, 64,     48, 227),
    row("sm_120",  "Blackwell", 120,  87,  255, 64,     48,  99),
    row("sm_120a", "Blackwell", 120,  87,  255, 64,     99,  99),
    row("sm_120f", "Blackwell", 120,  88,  255, 64,     48,  99),
    row("sm_121",  "Blackwell", 121,  88,  255, 64,     48,  99),
    row("sm_121a", "Blackwell", 121,  88,  255, 64,     99,  99),
    row("sm_121f", "Blackwell", 121,  88,  255, 64,     48,  99),
    // The flags of gfx942 also say that its code runs with XNACK and ECC on or off.
    //      name       family      gen. ELF    waves       scratch  hazards
    amd_row("gfx942",  "CDNA 3",    9,  0x54c, cdna,        131056, 0),
    amd_row("gfx1030", "RDNA 2",   10,  0x36,  small_rdna,  262112, 0),
    amd_row("gfx1031", "RDNA 2",   10,  0x37,  small_rdna,  262112, 0),
    amd_row("gfx1032", "RDNA 2",   10,  0x38,  small_rdna,  262112, 0),
    amd_row("gfx1033", "RDNA 2",   10,  0x39,  small_rdna,  262112, 0),
    amd_row("gfx1034", "RDNA 2",   10,  0x3e,  small_rdna,  262112, 0),
    amd_row("gfx1035", "RDNA 2",   10,  0x3d,  small_rdna,  262112, 0),
    amd_row("gfx1036", "RDNA 2",   10,  0x45,  small_rdna,  262112, 0),
    amd_row("gfx1100", "RDNA 3",   11,  0x41,  large_rdna,  262136, init_16),
    amd_row("gfx1101", "RDNA 3",   11,  0x46,  large_rdna,  262136, trans_use),
    amd_row("gfx1102", "RDNA 3",   11,  0x47,  small_rdna,  262136, init_16),
    amd_row("gfx1103", "RDNA 3",   11,  0x44,  small_rdna,  262136, trans_use),
    amd_row("gfx1150", "RDNA 3.5", 11,  0x43,  small_rdna,  262136, permlane),
    amd_row("gfx1151", "RDNA 3.5", 11,  0x4a,  large_rdna,  262136, permlane),
    amd_row("gfx1152", "RDNA 3.5", 11,  0x55,  small_rdna,  262136, permlane),
    amd_row("gfx1153", "RDNA 3.5", 11,  0x58,  small_rdna,  262136, permlane),
    amd_row("gfx1200", "RDNA 4",   12,  0x48,  large_rdna, 2097144, permlane),
    amd_row("gfx1201", "RDNA 4",   12,  0x4e,  large_rdna, 2097144, permlane),
};
// clang-format on

constexpr uint32_t first_generation(Feature feature) {
  switch (feature) {
    case Feature::funnel_shift:
    case Feature::invariant_load:
    case Feature::wide_atomic_logic: return 32;
    case Feature::half_arithmetic: return 53;
    case Feature::double_atomic_add:
    case Feature::scoped_atomics: return 60;
    case Feature::memory_model:
    case Feature::large_parameters: return 70;
    case Feature::tanh: return 75;
    case Feature::half_extrema: return 80;
    case Feature::clusters: return 90;
  }
  return UINT32_MAX;
}

}  // namespace

bool Chip::has(Feature feature) const { return !is_amd() && generation >= first_generation(feature); }

uint32_t Chip::largest_block(uint32_t registers) const {
  // Registers are handed out by the warp, in units, and evenly from each partition of the register file.
  constexpr uint32_t lanes = 32;
  constexpr uint32_t allocation_unit = 256;
  constexpr uint32_t partitions = 4;
  if (registers > registers_per_thread) return 0;
  if (is_amd()) return std::min(waves_with(registers) * waves.simds_per_block * waves.wave_size, threads_per_block);
  const auto per_warp = static_cast<uint32_t>(align_up(uint64_t{std::max(registers, 1U)} * lanes, allocation_unit));
  const uint32_t warps = registers_per_block / partitions / per_warp * partitions;
  return std::min(warps * lanes, threads_per_block);
}

uint32_t Chip::waves_with(uint32_t registers) const {
  const auto allocated = static_cast<uint32_t>(align_up(std::max(registers, 1U), waves.register_granule));
  return std::min(waves.registers_per_simd / allocated, waves.waves_per_simd);
}

uint32_t Chip::registers_for_waves(uint32_t count) const {
  return std::min(waves.registers_per_simd / count / waves.register_granule * waves.register_granule,
                  registers_per_thread);
}

uint32_t Chip::first_group_register(uint32_t indices) const {
  return (hazards & hazard::user_sgpr_init_16) != 0 ? 16 - indices : 2;
}

uint64_t thread_count(const std::array<uint32_t, 3>& extents) {
  uint64_t count = 1;
  for (const uint32_t extent : extents) count = std::min<uint64_t>(count, UINT32_MAX) * std::max(extent, 1U);
  return count;
}

std::span<const Chip> chips() { return chip_table; }

const Chip& find_chip(std::string_view name) {
  for (const Chip& chip : chip_table) {
    if (chip.name == name) return chip;
  }
  throw UsageError("unknown target '" + std::string(name) + "'; `heddle targets` lists the targets");
}

}  // namespace heddle
