#pragma once

#include <vector>

#include "ir/module.h"
#include "report/report.h"

namespace heddle {

/// Each kernel's blocks and launch bounds, with resources estimated from the IR.
std::vector<KernelReport> estimate_kernels(const Module& module, const Chip& chip);

}  // namespace heddle
