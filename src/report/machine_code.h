// The exact figures of AMD kernels, from Heddle's own machine code.
#pragma once

#include "backend/amdgpu/code.h"
#include "report/report.h"

namespace heddle {

/// The most that registers and shared memory allow, with the smallest or the largest work-group that may be launched.
/// `bounds.largest_block` has that size first.
uint32_t most_waves_per_simd(const Resources& resources, const LaunchBounds& bounds, const Chip& chip);

/// The names, launch bounds and blocks of a module's kernels.
std::vector<KernelReport> outline_kernels(const Module& module);

/// Fills in the resources of those kernels.
void add_machine_figures(std::vector<KernelReport>& kernels, const amdgpu::MachineModule& machine, const Chip& chip);

}  // namespace heddle
