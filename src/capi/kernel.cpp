#include "capi/kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "capi/boundary.h"
#include "capi/program.h"
#include "report/names.h"
#include "support/error.h"

using namespace heddle;

namespace {

/// Empty if the report does not know it.
std::optional<uint64_t> figure_of(const KernelReport& kernel, std::string_view key) {
  const Resources& resources = kernel.resources;
  const std::optional<WaveFigures>& wave = resources.wave;
  if (key == "registers") return resources.registers;
  if (key == "local_bytes") return resources.local_bytes;
  if (key == "shared_bytes") return resources.shared_bytes;
  if (key == "constant_bytes") return resources.constant_bytes;
  if (key == "spill_store_bytes") return resources.spill_store_bytes;
  if (key == "spill_load_bytes") return resources.spill_load_bytes;
  if (key == "max_threads") return max_threads(kernel, *kernel.target);
  if (key == "scalar_registers" && wave) return wave->scalar_registers;
  if (key == "waves_per_simd" && wave) return wave->waves_per_simd;
  return {};
}

}  // namespace

heddle_parameter_kind heddle_parameter::kind() const {
  if (declared.aggregate_size != 0) return HEDDLE_PARAMETER_STRUCT;
  if (declared.type == Type::shared_address) return HEDDLE_PARAMETER_SHARED;
  if (is_address(declared.type)) return HEDDLE_PARAMETER_BUFFER;
  return declared.is_float ? HEDDLE_PARAMETER_FLOAT : HEDDLE_PARAMETER_INTEGER;
}

size_t heddle_parameter::size() const {
  if (declared.aggregate_size != 0) return declared.aggregate_size;
  return is_address(declared.type) ? 0 : std::max(width_of(declared.type), 8U) / 8;
}

heddle_kernel::heddle_kernel(const heddle_program& owner, Signature as_read, const DeclaredKernels& declared,
                             bool is_ptx)
    : program(&owner),
      signature(std::move(as_read)),
      readable_name(heddle::readable_name(signature.name)),
      typing(is_ptx ? execute::Typing::widths_only : execute::Typing::integer_addresses) {
  const auto source = declared.find(signature.name);
  const bool is_declared = source != declared.end() && source->second.size() == signature.parameters.size();
  if (is_declared) typing = execute::Typing::exact;
  for (Parameter& parameter : signature.parameters) {
    const DeclaredParameter known = is_declared ? source->second[parameters.size()] : DeclaredParameter{parameter.name};
    parameter.name = known.name;
    parameters.push_back({parameter, known.number_type, known.is_bool});
  }
}

const char* heddle_kernel_symbol(const heddle_kernel* kernel) { return kernel->signature.name.c_str(); }

const char* heddle_kernel_readable_name(const heddle_kernel* kernel) { return kernel->readable_name.c_str(); }

heddle_status heddle_kernel_figure(const heddle_kernel* kernel, const char* key, uint64_t* figure, heddle_log** log) {
  return capi::attempt(log, [&](heddle_log&) {
    capi::require(kernel, "kernel");
    capi::require(key, "key");
    capi::require(figure, "figure");
    const std::vector<KernelReport>& kernels = kernel->program->measured().kernels;
    const auto report = std::ranges::find(kernels, kernel->signature.name, &KernelReport::name);
    const std::optional<uint64_t> found = report != kernels.end() ? figure_of(*report, key) : std::nullopt;
    if (!found) throw UsageError(fmt::format("the report on '{}' has no figure '{}'", kernel->readable_name, key));
    *figure = *found;
  });
}

const heddle_parameter* heddle_kernel_parameter(const heddle_kernel* kernel, size_t index) {
  return kernel != nullptr && index < kernel->parameters.size() ? &kernel->parameters[index] : nullptr;
}

const char* heddle_parameter_name(const heddle_parameter* parameter) { return parameter->declared.name.c_str(); }
heddle_parameter_kind heddle_parameter_kind_of(const heddle_parameter* parameter) { return parameter->kind(); }
size_t heddle_parameter_size(const heddle_parameter* parameter) { return parameter->size(); }
const char* heddle_parameter_number_type(const heddle_parameter* parameter) { return parameter->number_type.c_str(); }
