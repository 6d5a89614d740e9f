// The figures that a cubin or an AMD code object holds. The readers throw `binary::Unreadable`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

namespace heddle {

struct FinishedKernel {
  KernelReport report;      ///< Its name, resources, launch bounds and assembler's flags.
  bool is_private = false;  ///< Another module may have a different kernel with the same symbol.
};

struct FinishedModule {
  std::string target;
  uint32_t wave_size = 32;
  std::vector<FinishedKernel> kernels;
};

FinishedModule read_cubin(std::string_view cubin);

/// Leaves `waves_per_simd` at 0, as that depends on the chip.
FinishedModule read_amd_code_object(std::string_view code_object);

}  // namespace heddle
