#include "capi/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "capi/boundary.h"
#include "driver/amd.h"
#include "driver/measure.h"
#include "ir/print.h"
#include "report/names.h"
#include "report/page.h"
#include "support/error.h"

using namespace heddle;
using capi::attempt;
using capi::require;
using capi::run_apart;

heddle_program::heddle_program(const std::string& name, std::string_view contents, const heddle_options& options,
                               heddle_log& log)
    : settings_(capi::read_options(options)) {
  run_apart([&] {
    source_ = source_of(name, std::string(contents), settings_.language);
    read_and_optimise(log);
  });
  // The back end may refuse the source too.
  if (settings_.chip != nullptr) std::ignore = code("", log);
}

void heddle_program::read_and_optimise(heddle_log& log) {
  std::string warnings;
  DeclaredKernels declared;
  CompileOptions options = settings_.compile;
  settings_.compile.headers.clear();
  options.clang.warnings = &warnings;
  options.clang.declared = &declared;
  try {
    module_ = read_module(source_, options);
  } catch (...) {
    log.add_diagnostics(warnings);
    throw;
  }
  log.add_diagnostics(warnings);
  for (const Function& function : module_.functions) {
    if (!function.signature.is_kernel || function.blocks.empty()) continue;
    kernels_.emplace_back(*this, function.signature, declared, source_.language == Language::ptx);
  }
  optimise(module_, options);
}

const heddle_kernel& heddle_program::find_kernel(const std::string& name) const {
  std::vector<const heddle_kernel*> matches;
  for (const heddle_kernel& kernel : kernels_) {
    if (kernel.signature.name == name) return kernel;
    if (name_matches(name, kernel.signature.name, kernel.readable_name)) matches.push_back(&kernel);
  }
  // The stars of `f(float*)` are no wildcards.
  const auto is_exact = [&](const heddle_kernel* kernel) { return kernel->readable_name == name; };
  if (std::ranges::any_of(matches, is_exact)) std::erase_if(matches, std::not_fn(is_exact));
  if (matches.size() == 1) return *matches.front();

  std::vector<std::string_view> names;
  for (const heddle_kernel& kernel : kernels_) {
    if (matches.empty() || std::ranges::count(matches, &kernel) != 0) names.emplace_back(kernel.readable_name);
  }
  if (matches.empty()) execute::refuse_kernel_name(name, names);
  throw UsageError(fmt::format("'{}' may mean any of {}", name, fmt::join(names, ", ")));
}

std::optional<execute::Sanitizing> heddle_program::sanitizing() const {
  if (!settings_.sanitizes) return {};
  const bool is_opencl = source_.language == Language::opencl;
  return {{.has_uniform_barriers = is_opencl, .is_as_written = is_opencl && settings_.chip == nullptr}};
}

const Chip& heddle_program::chip_for(std::string_view purpose) const {
  if (settings_.chip == nullptr) throw UsageError(fmt::format("{} needs a target, and the program has none", purpose));
  return *settings_.chip;
}

std::string heddle_program::emit(const std::string& kind, heddle_log& log) const {
  if (kind == "ir") return print(module_);
  const Chip& chip = chip_for("code");
  const CompileOptions& options = settings_.compile;
  if (chip.is_amd() && kind == "hsaco") return compile_to_code_object(module_, chip, options);
  if (chip.is_amd() && kind == "asm") return compile_to_assembly(module_, chip, options);
  if (!chip.is_amd() && (kind == "ptx" || kind == "asm")) return compile_to_ptx(module_, chip, options);
  if (chip.is_amd() || kind != "cubin") {
    throw UsageError(fmt::format("for {}, the kinds of code are {}, asm and ir, not '{}'", chip.name,
                                 chip.is_amd() ? "hsaco" : "ptx, cubin", kind));
  }
  std::string warnings;
  std::string cubin = compile_to_cubin(code_.at("ptx"), source_.path, chip, settings_.ptxas, &warnings);
  log.add_diagnostics(warnings);
  return cubin;
}

const std::string& heddle_program::code(std::string kind, heddle_log& log) const {
  if (kind.empty()) kind = chip_for("code").is_amd() ? "hsaco" : "ptx";
  const std::scoped_lock lock(making_code_);
  if (!code_.contains(kind)) run_apart([&] { code_.emplace(kind, emit(kind, log)); });
  return code_.at(kind);
}

Report heddle_program::measure(bool keeps_code) const {
  const Chip& chip = chip_for("a report");
  const MeasureOptions options = {.compile = settings_.compile, .ptxas = settings_.ptxas, .keeps_code = keeps_code};
  return {.chip = &chip, .kernels = measure_compiled(module_, source_, chip, options)};
}

const Report& heddle_program::measured() const {
  const std::scoped_lock lock(measuring_);
  if (!measured_) run_apart([&] { measured_ = measure(false); });
  return *measured_;
}

const std::string& heddle_program::report(const std::string& format) const {
  const auto write = [&] {
    if (format == "text") return format_text(measured());
    if (format == "json") return format_json(measured());
    if (format == "html") return format_html(measure(true));
    throw UsageError(fmt::format("a report is text, json or html, not '{}'", format));
  };
  const std::scoped_lock lock(reporting_);
  if (!reports_.contains(format)) run_apart([&] { reports_.emplace(format, write()); });
  return reports_.at(format);
}

void heddle_program::with_device(absl::FunctionRef<void()> check, absl::FunctionRef<void(Device&)> work) const {
  std::unique_lock lock(running_, std::defer_lock);
  do {
    check();
  } while (!lock.try_lock_for(std::chrono::milliseconds(10)));
  run_apart([&] {
    if (!device_) device_.emplace(make_runnable(module_, settings_.chip, settings_.compile));
    work(*device_);
  });
}

heddle_status heddle_compile(const char* name, const void* source, size_t size, const heddle_options* options,
                             heddle_program** program, heddle_log** log) {
  if (program != nullptr) *program = nullptr;
  return attempt(log, [&](heddle_log& said) {
    require(name, "name");
    require(static_cast<const void*>(program), "program");
    if (*name == 0) throw UsageError("the source's name is empty");
    const heddle_options defaults;
    const std::string_view contents = capi::given_bytes(source, size, "source");
    *program = new heddle_program(name, contents, options != nullptr ? *options : defaults, said);
  });
}

heddle_status heddle_program_code(const heddle_program* program, const char* kind, const char** code, size_t* size,
                                  heddle_log** log) {
  return attempt(log, [&](heddle_log& said) {
    require(program, "program");
    require(static_cast<const void*>(code), "code");
    const std::string& bytes = program->code(kind != nullptr ? kind : "", said);
    *code = bytes.c_str();
    if (size != nullptr) *size = bytes.size();
  });
}

heddle_status heddle_program_report(const heddle_program* program, const char* format, const char** report,
                                    heddle_log** log) {
  return attempt(log, [&](heddle_log&) {
    require(program, "program");
    require(format, "format");
    require(static_cast<const void*>(report), "report");
    *report = program->report(format).c_str();
  });
}

const heddle_kernel* heddle_program_kernel(const heddle_program* program, size_t index) {
  return program != nullptr && index < program->kernels().size() ? &program->kernels()[index] : nullptr;
}

heddle_status heddle_program_find_kernel(const heddle_program* program, const char* name, const heddle_kernel** kernel,
                                         heddle_log** log) {
  if (kernel != nullptr) *kernel = nullptr;
  return attempt(log, [&](heddle_log&) {
    require(program, "program");
    require(name, "name");
    require(static_cast<const void*>(kernel), "kernel");
    *kernel = &program->find_kernel(name);
  });
}

void heddle_program_destroy(heddle_program* program) { delete program; }
