// Finds why a kernel costs what it does.
#pragma once

#include "report/report.h"

namespace heddle {

struct KernelCode {
  const Module* module = nullptr;
  FunctionId kernel;
};

/// Sets the findings of a kernel that has its figures and its target. `written` is the code that those figures are of.
/// `tidy` is the same, or for another compiler's PTX a copy in which addresses have been recovered from integers.
void explain(KernelReport& kernel, KernelCode written, KernelCode tidy, const LaunchQuestion& launch);

/// The same for a kernel whose code is unknown, so that only spills and occupancy can be found.
void explain_figures(KernelReport& kernel, const LaunchQuestion& launch);

/// Says of each finding whether `optimised`, which is Heddle's own build of the kernel, is free of it.
void mark_removed(KernelReport& kernel, const KernelReport& optimised);

}  // namespace heddle
