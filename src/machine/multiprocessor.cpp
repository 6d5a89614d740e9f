#include "machine/multiprocessor.h"

#include <algorithm>
#include <array>

namespace heddle {
namespace {

constexpr uint32_t kilo = 1024;

/// Registers and shared memory are in units of 1024. A row holds until the next one's generation.
struct Row {
  uint32_t generation;
  uint32_t warps;
  uint32_t blocks;
  uint32_t registers;
  uint32_t shared;
};

// clang-format off
constexpr auto nvidia_rows = std::to_array<Row>({
    // gen. warps blocks registers shared
    {  30,  64,   16,     64,       48},
    {  37,  64,   16,    128,      112},
    {  50,  64,   32,     64,       64},
    {  52,  64,   32,     64,       96},
    {  53,  64,   32,     64,       64},
    {  61,  64,   32,     64,       96},
    {  62,  64,   32,     64,       64},
    {  70,  64,   32,     64,       96},
    {  75,  32,   16,     64,       64},
    {  80,  64,   32,     64,      164},
    {  86,  48,   16,     64,      100},
    {  87,  48,   16,     64,      164},
    {  88,  48,   16,     64,      100},
    {  89,  48,   24,     64,      100},
    {  90,  64,   32,     64,      228},
    { 101,  48,   24,     64,      228},
    { 103,  64,   32,     64,      228},
    { 110,  48,   24,     64,      228},
    { 120,  48,   24,     64,      100},
});
// clang-format on

}  // namespace

Multiprocessor multiprocessor_of(const Chip& chip) {
  if (chip.is_amd()) {
    // From RDNA on, two compute units pool their shared memory and barriers. Like LLVM, this ignores the granule.
    const uint32_t units = chip.generation >= 10 ? 2 : 1;
    return {.warps = chip.waves.waves_per_simd * chip.waves.simds_per_block,
            .blocks = 16 * units,
            .registers = chip.registers_per_block,
            .partitions = chip.waves.simds_per_block,
            .shared_bytes = units * chip.shared_bytes,
            .shared_granule = 1};
  }
  const Row& row = *(std::ranges::upper_bound(nvidia_rows, chip.generation, {}, &Row::generation) - 1);
  const bool is_ampere_or_later = chip.generation >= 80;
  return {.warps = row.warps,
          .blocks = row.blocks,
          .registers = row.registers * kilo,
          .partitions = chip.generation == 60 ? 2U : 4U,
          .shared_bytes = row.shared * kilo,
          .shared_granule = is_ampere_or_later ? 128U : 256U,
          .reserved_shared_bytes = is_ampere_or_later ? kilo : 0};
}

}  // namespace heddle
