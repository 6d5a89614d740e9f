// The figures of an earlier build, kept in JSON beside the source. It has no path, symbol or date, so it changes only
// when the figures do.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compare/figures.h"

namespace heddle {

/// Constant memory belongs to a whole module, and occupancy follows from these.
inline constexpr std::array recorded_figures = {Figure::registers, Figure::local, Figure::spill_stores,
                                                Figure::spill_loads, Figure::shared};

struct BaselineEntry {
  std::string name;  ///< The readable one.
  std::string target;
  std::string measured_by;
  std::string ptxas_flags;
  Figures figures;
};

using Baseline = std::vector<BaselineEntry>;

/// Replaces the entries for `target` and for the kernels' own targets, or every entry if `target` is empty.
void update_baseline(Baseline& baseline, std::span<const KernelReport> kernels, std::string_view target);

/// Throws `InputError` if it is malformed, and `UsageError` if a later Heddle wrote it in another format.
Baseline read_baseline(std::string_view text, const std::string& path);

/// Sorted, so that the order of the inputs does not matter.
std::string format_baseline(Baseline baseline);

}  // namespace heddle
