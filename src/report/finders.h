// The searches for each kind of finding. Each adds to a list, and may add several for one line.
#pragma once

#include "report/lanes.h"
#include "report/report.h"
#include "report/study.h"

namespace heddle {

using Findings = std::vector<Finding>;

/// The most registers that a kernel's values need at once, by the IR.
struct PressurePeak {
  const Study* study = nullptr;
  Value instruction;  ///< They are live just before it. Invalid if there is no code.
  uint32_t registers = 0;
  ValueList live;

  /// Whether the values explain most of the registers that a kernel is given.
  [[nodiscard]] bool fills(uint32_t given) const { return 2 * registers > given; }
};

PressurePeak find_pressure_peak(const Studies& studies, const Chip& chip);
/// Without its cost.
Finding describe_pressure(const PressurePeak& peak, const KernelReport& kernel);

/// Shares out all of the kernel's `local_bytes` among objects, spills and calls.
void find_stack_use(const Studies& studies, const KernelReport& kernel, const PressurePeak& peak, Findings& findings);
/// The finding for that many bytes of spills.
Finding describe_spills(const KernelReport& kernel, uint64_t bytes);

/// Whether a branch chooses between a 32-bit and a 64-bit division.
bool bypasses_division(const Function& function, BlockId branch);

void find_divergence(const Study& study, const Lanes& lanes, Findings& findings);
void find_scattered_accesses(const Study& study, const Lanes& lanes, Findings& findings);
void find_generic_accesses(const Study& study, Findings& findings);
void find_wide_divisions(const Study& study, Findings& findings);
void find_stray_doubles(const Study& study, Findings& findings);

}  // namespace heddle
