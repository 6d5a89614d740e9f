#include "driver/amd.h"

#include <algorithm>
#include "backend/amdgpu/compile.h"
#include "backend/amdhsa/emit.h"
#include "driver/pass_monitor.h"
#include "report/machine_code.h"

namespace heddle {
namespace {

amdgpu::MachineModule generate(Module module, const Chip& chip, const CompileOptions& options) {
  const amdgpu::Options settings = {.max_registers = options.max_registers,
                                    .optimises = options.level > 0,
                                    .verifies = options.passes.verify,
                                    .has_lines = options.line_info,
                                    .jobs = options.jobs};
  amdgpu::MachineModule machine =
      timed(options, "generate", [&] { return amdgpu::generate_code(std::move(module), chip, settings); });
  if (std::ranges::count(options.clang_flags, "-w") == 0) options.clang.warn(machine.warnings);
  return machine;
}

template <typename Writer>
std::string compile_with(Module module, const Chip& chip, const CompileOptions& options, const Writer& write) {
  amdgpu::MachineModule machine = generate(std::move(module), chip, options);
  return timed(options, "emit", [&] {
    amdgpu::finish_code(machine, options.level > 0, options.jobs);
    return write(machine, chip);
  });
}

}  // namespace

std::string compile_to_code_object(Module module, const Chip& chip, const CompileOptions& options) {
  return compile_with(std::move(module), chip, options, amdgpu::write_code_object);
}

std::string compile_to_assembly(Module module, const Chip& chip, const CompileOptions& options) {
  return compile_with(std::move(module), chip, options, amdgpu::write_assembly);
}

std::vector<KernelReport> measure_machine_code(Module module, const Chip& chip, const CompileOptions& options) {
  std::vector<KernelReport> kernels = outline_kernels(module);
  add_machine_figures(kernels, generate(std::move(module), chip, options), chip);
  return kernels;
}

}  // namespace heddle
