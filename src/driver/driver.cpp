#include "driver/driver.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "backend/nvptx/emit.h"
#include "driver/module_limits.h"
#include "driver/pass_monitor.h"
#include "driver/toolkit.h"
#include "frontend/clang/cuda.h"
#include "frontend/clang/hip.h"
#include "frontend/clang/opencl.h"
#include "frontend/llvm/reader.h"
#include "frontend/ptx/reader.h"
#include "ir/parse.h"
#include "ir/wide_waves.h"
#include "support/error.h"
#include "transform/pipeline.h"

namespace heddle {
namespace {

/// With no target the code is for the executor, which runs all of sm_80. For another vendor's chip, the oldest that the
/// toolkit supports keeps its headers away from most of what only NVIDIA's hardware does.
std::string cuda_architecture(const std::string& target) {
  if (target.starts_with("sm_")) return target;
  return target.empty() ? "sm_80" : "sm_75";
}

/// For the executor and for NVIDIA, one with waves of 32 lanes.
const Chip& hip_chip(const std::string& target) { return find_chip(target.starts_with("gfx") ? target : "gfx1100"); }

Module read_language(const Source& source, const CompileOptions& options) {
  switch (source.language) {
    case Language::opencl:
      return read_opencl(source.contents, source.path, options.clang_flags, options.has_global_offsets, options.clang,
                         options.headers);
    case Language::cuda:
    case Language::nvrtc:
      return read_cuda(source.contents, source.path,
                       {.flags = options.clang_flags,
                        .architecture = cuda_architecture(options.target),
                        .toolkit = find_toolkit(),
                        .libdevice = find_libdevice(),
                        .is_nvrtc = source.language == Language::nvrtc,
                        .setting = options.clang,
                        .headers = options.headers,
                        .program = options.nvrtc_program});
    case Language::hip:
      return read_hip(source.contents, source.path,
                      {.flags = options.clang_flags,
                       .architecture = std::string(hip_chip(options.target).name),
                       .wave_size = hip_chip(options.target).waves.wave_size,
                       .rocm_headers = find_rocm_headers(),
                       .libdevice = find_libdevice(),
                       .setting = options.clang,
                       .headers = options.headers});
    case Language::llvm:
      return read_llvm(source.contents, {.path = source.path,
                                         .libdevice = find_libdevice(),
                                         .architecture = cuda_architecture(options.target),
                                         .files = options.clang.files});
    case Language::ptx: return read_ptx(source.contents, source.path);
    case Language::ir: return parse_ir(source.contents, source.path);
  }
  throw InternalError("a source has no language");
}

bool is_entry_point(const Signature& signature) {
  return signature.is_kernel || signature.linkage == Linkage::exported;
}

bool matches(const std::string& glob, const std::string& name) {
  return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

[[noreturn]] void refuse_glob(const Module& module, const std::string& path, const std::string& glob) {
  constexpr size_t most_listed = 12;
  std::string names;
  size_t count = 0;
  for (const Function& function : module.functions) {
    if (!function.signature.is_kernel || ++count > most_listed) continue;
    names += (names.empty() ? "; its kernels are " : ", ") + function.signature.name;
  }
  if (count > most_listed) names += fmt::format(" and {} more", count - most_listed);
  throw InputError(path, fmt::format("no kernel matches '{}'{}", glob, count == 0 ? "; it has no kernels" : names));
}

/// Makes the other entry points internal, so that the optimiser drops them before it does anything else.
void keep_only(Module& module, const std::string& path, const std::vector<std::string>& globs) {
  for (const std::string& glob : globs) {
    auto is_match = [&](const Function& function) {
      return is_entry_point(function.signature) && matches(glob, function.signature.name);
    };
    if (std::ranges::none_of(module.functions, is_match)) refuse_glob(module, path, glob);
  }
  for (Function& function : module.functions) {
    Signature& signature = function.signature;
    if (!is_entry_point(signature) || is_chosen(signature.name, globs)) continue;
    signature.is_kernel = false;
    signature.linkage = Linkage::internal;
  }
}

void limit_registers(Module& module, uint32_t limit) {
  for (Function& function : module.functions) {
    uint32_t& bound = function.signature.bounds.registers;
    if (function.signature.is_kernel) bound = bound == 0 ? limit : std::min(bound, limit);
  }
}

}  // namespace

bool is_chosen(const std::string& name, const std::vector<std::string>& globs) {
  return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) { return matches(glob, name); });
}

Module read_module(const Source& source, const CompileOptions& options) {
  const PassMonitor monitor(options.passes);
  Module module = timed(options, "read", [&] { return read_language(source, options); });
  check_limits(module, source.path);
  // It is valid in some languages, but more often what a failed command left.
  if (source.contents.empty()) options.clang.warn(source.path + ": warning: the input is empty\n");
  monitor.after_reading(module);
  if (!options.kernels.empty()) keep_only(module, source.path, options.kernels);
  return module;
}

void optimise(Module& module, const CompileOptions& options) {
  PassMonitor monitor(options.passes);
  PipelineOptions pipeline = {.level = options.level,
                              .disabled = options.passes.disabled,
                              .chip = options.target.empty() ? nullptr : &find_chip(options.target),
                              .jobs = options.jobs};
  if (monitor.watches_passes()) {
    pipeline.after_pass = [&](std::string_view pass, const Module& whole, const Function& function, double seconds) {
      monitor.after_pass(pass, whole, function, seconds);
    };
  }
  run_pipeline(module, pipeline);
  monitor.finish();
  if (options.max_registers != 0) limit_registers(module, options.max_registers);
}

Module compile_to_ir(const Source& source, const CompileOptions& options) {
  Module module = read_module(source, options);
  optimise(module, options);
  return module;
}

std::string compile_to_ptx(const Module& module, const Chip& chip, const CompileOptions& options) {
  if (chip.is_amd()) throw UsageError(fmt::format("{} does not run PTX", chip.name));
  refuse_wide_waves(module, fmt::format("on {}", chip.name));
  return timed(options, "emit",
               [&] { return emit_ptx(module, chip, {.line_info = options.line_info, .jobs = options.jobs}); });
}

Module through_ptx(const Module& module, const Chip& chip, CompileOptions options) {
  options.line_info = true;
  const Source ptx{fmt::format("<{} PTX>", chip.name), compile_to_ptx(module, chip, options), Language::ptx};
  return compile_to_ir(ptx, {.level = 0, .jobs = options.jobs});
}

}  // namespace heddle
