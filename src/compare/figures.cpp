#include "compare/figures.h"

#include <fmt/core.h>

namespace heddle {

Figures figures_of(const KernelReport& kernel, const LaunchQuestion& launch) {
  const Resources& resources = kernel.resources;
  Figures figures;
  figures[Figure::registers] = resources.registers;
  figures[Figure::local] = resources.local_bytes;
  figures[Figure::spill_stores] = resources.spill_store_bytes;
  figures[Figure::spill_loads] = resources.spill_load_bytes;
  figures[Figure::shared] = resources.shared_bytes;
  figures[Figure::constant] = resources.constant_bytes;
  figures[Figure::occupancy] = occupancy_of(*kernel.target, occupancy_needs(kernel, launch)).fraction();
  return figures;
}

std::string format_figure(Figure figure, std::optional<double> value) {
  if (!value) return "?";
  return figure == Figure::occupancy ? fmt::format("{:.3g}%", 100 * *value) : fmt::format("{:.0f}", *value);
}

bool bears_on(FindingKind kind, Figure figure) {
  switch (figure) {
    case Figure::registers: return kind == FindingKind::register_pressure;
    case Figure::local: return is_part_of_stack(kind) || kind == FindingKind::recursion;
    case Figure::spill_stores:
    case Figure::spill_loads: return kind == FindingKind::spills || kind == FindingKind::register_pressure;
    case Figure::shared:
    case Figure::occupancy: return kind == FindingKind::occupancy;
    case Figure::constant: return kind == FindingKind::constant_table;
  }
  return false;
}

std::string describe_assembler(std::string_view measured_by, std::string_view flags) {
  return fmt::format("{}{}{}", measured_by, flags.empty() ? "" : " ", flags);
}

}  // namespace heddle
