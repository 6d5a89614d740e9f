#include "report/estimate.h"

#include <algorithm>

#include "analysis/liveness.h"
#include "backend/nvptx/footprint.h"
#include "backend/nvptx/symbols.h"

namespace heddle {
namespace {

/// What ptxas counts for a kernel that does nothing.
constexpr uint32_t reserved_registers = 4;
constexpr uint32_t register_bytes = 4;

uint32_t register_limit(const LaunchBounds& bounds, const Chip& chip) {
  uint32_t limit =
      bounds.registers != 0 ? std::min(bounds.registers, chip.registers_per_thread) : chip.registers_per_thread;
  const uint64_t threads = std::min<uint64_t>(
      std::max(thread_count(bounds.required_block), thread_count(bounds.largest_block)), chip.threads_per_block);
  while (chip.largest_block(limit) < threads) --limit;
  return limit;
}

}  // namespace

std::vector<KernelReport> estimate_kernels(const Module& module, const Chip& chip) {
  const nvptx::Symbols symbols(module);
  const auto footprints = nvptx::kernel_footprints(module);
  const uint64_t constant_bytes = nvptx::defined_bytes(module, Space::constant);
  IdVector<FunctionId, uint32_t> pressures;
  for (const Function& function : module.functions) {
    pressures.add(function.blocks.empty() ? 0 : Liveness(function).peak_pressure());
  }

  std::vector<KernelReport> kernels;
  for (const FunctionId id : module.functions.ids()) {
    const Function& kernel = module.functions[id];
    if (!kernel.signature.is_kernel || kernel.blocks.empty()) continue;
    uint32_t wanted = 0;
    for (const FunctionId reached : footprints[id].reached) {
      wanted = std::max(wanted, pressures[reached] + reserved_registers);
    }
    const uint32_t registers = std::min(wanted, register_limit(kernel.signature.bounds, chip));
    kernels.push_back({.name = symbols.functions[id],
                       .resources = {.registers = registers,
                                     .local_bytes = footprints[id].local_bytes + (wanted - registers) * register_bytes,
                                     .shared_bytes = footprints[id].shared_bytes,
                                     .constant_bytes = constant_bytes,
                                     .measured_by = "estimate"},
                       .bounds = kernel.signature.bounds,
                       .blocks = block_depths(kernel),
                       .function = id});
  }
  return kernels;
}

}  // namespace heddle
