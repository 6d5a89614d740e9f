#include "report/related_chips.h"

#include <algorithm>
#include <array>
#include <vector>

namespace heddle {
namespace {

/// AMD chips with the same limits, for which Heddle does not compile.
struct Family {
  uint32_t generation;
  WaveLimits waves;
  uint32_t registers_per_thread;  ///< Accumulation registers included.
  uint32_t shared_kilobytes;
  std::array<std::string_view, 5> names;
};

// clang-format off
constexpr auto families = std::to_array<Family>({
    // gen. wave registers granule waves SIMDs
    {  9,  {64,   256,      4,     10,   4}, 256,  64, {"gfx900", "gfx902", "gfx906", "gfx908", "gfx90c"}},
    {  9,  {64,   512,      8,      8,   4}, 512,  64, {"gfx90a"}},
    {  9,  {64,   512,      8,      8,   4}, 512, 160, {"gfx950"}},
    { 10,  {32,  1024,      8,     20,   4}, 256,  64, {"gfx1010", "gfx1011", "gfx1012"}},
});
// clang-format on

Chip chip_of(const Family& family, std::string_view name) {
  const WaveLimits& waves = family.waves;
  return {.name = name,
          .vendor = Vendor::amd,
          .generation = family.generation,
          .registers_per_thread = family.registers_per_thread,
          .registers_per_block = waves.registers_per_simd * waves.wave_size * waves.simds_per_block,
          .static_shared_bytes = family.shared_kilobytes * 1024,
          .shared_bytes = family.shared_kilobytes * 1024,
          .waves = waves};
}

/// A wave of 64 lanes takes the registers of two of 32.
Chip with_wide_waves(Chip chip) {
  chip.waves.wave_size *= 2;
  chip.waves.registers_per_simd /= 2;
  chip.waves.register_granule /= 2;
  return chip;
}

std::vector<Chip> make_variants() {
  std::vector<Chip> variants;
  for (const Family& family : families) {
    for (const std::string_view name : family.names) {
      if (name.empty()) break;
      variants.push_back(chip_of(family, name));
      if (family.waves.wave_size == 32) variants.push_back(with_wide_waves(variants.back()));
    }
  }
  for (const Chip& chip : chips()) {
    if (chip.is_amd() && chip.waves.wave_size == 32) variants.push_back(with_wide_waves(chip));
  }
  return variants;
}

}  // namespace

const Chip* find_related_chip(std::string_view name, uint32_t wave_size) {
  static const std::vector<Chip> variants = make_variants();
  for (const std::span<const Chip> table : {chips(), std::span(variants)}) {
    const auto found = std::ranges::find_if(table, [&](const Chip& chip) {
      return chip.name == name && (wave_size == 0 || chip.waves.wave_size == wave_size);
    });
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

bool selects_target(std::string_view wanted, std::string_view target) {
  const bool has_suffix = target.starts_with("sm_") && (target.ends_with('a') || target.ends_with('f'));
  return wanted.empty() || wanted == target || (has_suffix && wanted == target.substr(0, target.size() - 1));
}

}  // namespace heddle
