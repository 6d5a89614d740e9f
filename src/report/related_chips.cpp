#include "report/related_chips.h"

#include <algorithm>
#include <array>
#include <vector>

namespace heddle {
namespace {

struct Relative {
  std::string_view name;
  std::string_view like;  ///< A chip with as many registers, waves and bytes of shared memory.
};

constexpr auto relatives = std::to_array<Relative>({
    {"gfx90a", "gfx942"},
    {"gfx1031", "gfx1030"},
    {"gfx1032", "gfx1030"},
    {"gfx1033", "gfx1030"},
    {"gfx1034", "gfx1030"},
    {"gfx1035", "gfx1030"},
    {"gfx1036", "gfx1030"},
    {"gfx1101", "gfx1100"},
    {"gfx1102", "gfx1030"},
    {"gfx1103", "gfx1030"},
    {"gfx1150", "gfx1030"},
    {"gfx1151", "gfx1100"},
    {"gfx1152", "gfx1030"},
    {"gfx1201", "gfx1100"},
});

/// A wave of 64 lanes takes the registers of two of 32.
Chip with_wide_waves(Chip chip) {
  chip.waves.wave_size *= 2;
  chip.waves.registers_per_simd /= 2;
  chip.waves.register_granule /= 2;
  return chip;
}

std::vector<Chip> make_variants() {
  std::vector<Chip> variants;
  for (const Chip& chip : chips()) {
    const size_t first = variants.size();
    for (const Relative& relative : relatives) {
      if (relative.like == chip.name) variants.emplace_back(chip).name = relative.name;
    }
    if (!chip.is_amd() || chip.waves.wave_size != 32) continue;
    for (size_t index = first, end = variants.size(); index < end; ++index) {
      variants.push_back(with_wide_waves(variants[index]));
    }
    variants.push_back(with_wide_waves(chip));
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
