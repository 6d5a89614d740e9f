#include "report/machine_code.h"

#include <algorithm>

#include "backend/amdhsa/emit.h"
#include "report/occupancy.h"

namespace heddle {
namespace {

using amdgpu::MachineFunction;
using amdgpu::MachineModule;

/// The function and all that it calls, once each.
std::vector<FunctionId> reached_from(FunctionId start, const MachineModule& machine) {
  std::vector<FunctionId> reached = {start};
  IdVector<FunctionId, uint8_t> is_reached(machine.functions.size());
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const amdgpu::MachineBlock& block : machine.functions[reached[next]].blocks) {
      for (const amdgpu::Instruction& instruction : block.code) {
        const FunctionId callee(instruction.target);
        if (instruction.opcode != amdgpu::Opcode::p_call || is_reached[callee] != 0) continue;
        is_reached[callee] = 1;
        reached.push_back(callee);
      }
    }
  }
  return reached;
}

Resources resources_of(FunctionId id, const MachineModule& machine, const Chip& chip) {
  const MachineFunction& function = machine.functions[id];
  Resources resources = {.registers = function.usage.all_vector_registers(),
                         .local_bytes = function.usage.scratch_bytes,
                         .shared_bytes = function.kernel.shared_bytes,
                         .spill_store_bytes = 0,
                         .spill_load_bytes = 0,
                         .measured_by = "heddle",
                         .wave = WaveFigures{amdgpu::scalar_register_count(function)}};
  resources.wave->waves_per_simd = most_waves_per_simd(
      resources, {.required_block = function.kernel.required_block, .largest_block = {function.kernel.max_threads}},
      chip);
  for (const FunctionId reached : reached_from(id, machine)) {
    *resources.spill_store_bytes += machine.functions[reached].usage.spill_store_bytes;
    *resources.spill_load_bytes += machine.functions[reached].usage.spill_load_bytes;
  }
  for (const Variable& variable : machine.variables) {
    if (variable.space == Space::constant && variable.linkage != Linkage::imported) {
      resources.constant_bytes += variable.size;
    }
  }
  return resources;
}

}  // namespace

uint32_t most_waves_per_simd(const Resources& resources, const LaunchBounds& bounds, const Chip& chip) {
  auto waves_for = [&](uint32_t threads) {
    return occupancy_of(chip, {resources.registers, resources.shared_bytes, threads}).warps;
  };
  const uint32_t most_threads = bounds.largest_block[0];
  return std::max(waves_for(bounds.required_block[0] != 0 ? most_threads : 1), waves_for(most_threads));
}

std::vector<KernelReport> outline_kernels(const Module& module) {
  std::vector<KernelReport> kernels;
  for (const Function& kernel : module.functions) {
    if (!kernel.signature.is_kernel || kernel.blocks.empty()) continue;
    kernels.push_back(
        {.name = kernel.signature.name, .bounds = kernel.signature.bounds, .blocks = block_depths(kernel)});
  }
  return kernels;
}

void add_machine_figures(std::vector<KernelReport>& kernels, const MachineModule& machine, const Chip& chip) {
  for (const FunctionId id : machine.functions.ids()) {
    const MachineFunction& function = machine.functions[id];
    if (!function.is_kernel || function.blocks.empty()) continue;
    const auto kernel = std::ranges::find(kernels, function.name, &KernelReport::name);
    if (kernel != kernels.end()) kernel->resources = resources_of(id, machine, chip);
  }
}

}  // namespace heddle
