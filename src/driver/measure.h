// Compiles an input and finds what each of its kernels costs.
#pragma once

#include <vector>

#include "driver/driver.h"
#include "driver/ptxas.h"
#include "report/report.h"

namespace heddle {

struct MeasureOptions {
  CompileOptions compile;
  PtxasOptions ptxas;
  bool as_is = false;       ///< Measure PTX without optimising it.
  bool explains = true;     ///< Look for findings.
  bool keeps_code = false;  ///< Fill `KernelReport::code`.
  bool compares = true;  ///< Say of another compiler's findings whether Heddle removes them, which takes a compilation.
  /// Findings on coalescing and bank conflicts depend on the block's shape, and that on occupancy on its size.
  LaunchQuestion launch;
};

/// AMD figures are exact. NVIDIA's are those of ptxas if there is one for the chip, and otherwise estimates. Notes go
/// to standard error.
std::vector<KernelReport> measure(const Source& source, const Chip& chip, const MeasureOptions& options);

/// The same for a module that has been optimised already. It prints nothing.
std::vector<KernelReport> measure_compiled(Module module, const Source& source, const Chip& chip,
                                           const MeasureOptions& options);

/// Gives kernels that have their `name` and `resources`, and were assembled from this PTX, their findings, blocks and
/// launch bounds. Those that the PTX lacks are left alone. If Heddle cannot read it, a note goes to standard error.
void explain_as_is(std::vector<KernelReport>& kernels, const Source& ptx, const Chip& chip,
                   const MeasureOptions& options);

}  // namespace heddle
