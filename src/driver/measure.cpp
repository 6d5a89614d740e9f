#include "driver/measure.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/amd.h"
#include "driver/tidy_view.h"
#include "frontend/ptx/reader.h"
#include "report/cubin.h"
#include "report/estimate.h"
#include "report/explain.h"
#include "report/inlining_comments.h"
#include "report/names.h"
#include "report/ptxas_log.h"
#include "support/error.h"

namespace heddle {
namespace {

void note(const Source& source, std::string_view message) {
  fmt::print(stderr, "{}: note: {}\n", source.path, message);
}

std::optional<Ptxas> ptxas_for(const Chip& chip, const PtxasOptions& options) {
  std::optional<Ptxas> ptxas = Ptxas::find(options);
  return ptxas && ptxas->supports(chip) ? ptxas : std::nullopt;
}

/// What ptxas made of some PTX.
struct Measurement {
  Assembly assembly;
  std::vector<KernelReport> kernels;
};

/// PTX that calls functions of other files, as `-rdc=true` leaves it, is assembled without them.
Measurement assemble(std::string_view ptx, const std::string& name, const Chip& chip, const Ptxas& ptxas,
                     const PtxasOptions& options) {
  const auto leaves_unlinked = [](const std::string& flag) { return flag == "-c" || flag == "--compile-only"; };
  bool is_unlinked = std::ranges::any_of(options.flags, leaves_unlinked);
  Assembly assembly = ptxas.assemble(ptx, name, chip, {"-v"});
  if (!assembly.succeeded && assembly.log.find("Unresolved extern") != std::string::npos) {
    is_unlinked = true;
    assembly = ptxas.assemble(ptx, name, chip, {"-v", "--compile-only"});
  }
  if (!assembly.succeeded) return {.assembly = std::move(assembly)};
  auto kernels = read_ptxas_log(assembly.log, constant_bytes_of(assembly.cubin), ptxas.description(), is_unlinked);
  return {.assembly = std::move(assembly), .kernels = std::move(kernels)};
}

/// Replaces the estimates by the figures in a log.
void adopt_figures(std::vector<KernelReport>& kernels, const std::vector<KernelReport>& measured) {
  for (KernelReport& kernel : kernels) {
    const auto found = std::ranges::find(measured, kernel.name, &KernelReport::name);
    if (found != measured.end()) kernel.resources = found->resources;
  }
}

void label(std::vector<KernelReport>& kernels, const Source& source, const Chip& chip) {
  for (KernelReport& kernel : kernels) {
    kernel.file = source.path;
    kernel.readable_name = readable_name(kernel.name);
    kernel.target = &chip;
  }
}

/// Heddle's own code for a module that has been read.
std::vector<KernelReport> measure_optimised(Module module, const Source& source, const Chip& chip,
                                            const MeasureOptions& options) {
  optimise(module, options.compile);
  return measure_compiled(std::move(module), source, chip, options);
}

/// Changes the number in the first `.version` directive that starts a line, and gives the old one.
std::string replace_version(std::string& ptx, const std::string& version) {
  constexpr std::string_view directive = ".version";
  for (size_t position = ptx.find(directive); position != std::string::npos;
       position = ptx.find(directive, position + 1)) {
    const size_t before = position == 0 ? std::string::npos : ptx.find_last_not_of(" \t", position - 1);
    const size_t start = ptx.find_first_not_of(" \t", position + directive.size());
    if ((before != std::string::npos && ptx[before] != '\n') || start == std::string::npos) continue;
    const std::string old = ptx.substr(start, ptx.find_first_not_of("0123456789.", start) - start);
    ptx.replace(start, old.size(), version);
    return old;
  }
  return {};
}

/// The chip, or its `a` or `f` form if that is the PTX's `.target`: such code runs on the chip, but is compiled only
/// for the form.
const Chip& form_named_in(std::string_view ptx, const Chip& chip) {
  for (const Chip& other : chips()) {
    const bool is_form = other.generation == chip.generation && other.name.size() > chip.name.size();
    if (is_form && ptx.find(fmt::format(".target {}", other.name)) != std::string_view::npos) return other;
  }
  return find_chip(chip.name);
}

std::vector<KernelReport> assemble_as_is(const Source& source, const Chip& chip, const Ptxas& ptxas,
                                         const PtxasOptions& options) {
  std::string ptx = source.contents;
  const Chip& form = form_named_in(ptx, chip);
  if (&form != &chip) note(source, fmt::format("assembled for {}, which its .target asks for", form.name));
  Measurement measured = assemble(ptx, source.path, form, ptxas, options);
  if (const auto version = newest_readable_version(measured.assembly)) {
    const std::string old = replace_version(ptx, *version);
    note(source, fmt::format("lowered .version from {} to {} for {}", old, *version, ptxas.description()));
    measured = assemble(ptx, source.path, form, ptxas, options);
  }
  if (measured.assembly.succeeded) return std::move(measured.kernels);
  refuse_stray_text(source.contents, source.path);
  throw InputError(source.path, "ptxas rejects the file:\n" + measured.assembly.log);
}

/// Another compiler's PTX, read.
struct ForeignCode {
  ForeignCode(const Source& ptx, const CompileOptions& options) {
    Source source = {ptx.path, with_inlining_from_comments(ptx.contents), Language::ptx};
    written = read_module(source, options);
    tidy = std::make_shared<AnalysedCode>(
        AnalysedCode{.module = tidy_view(written), .output = std::move(source.contents)});
  }

  Module written;
  std::shared_ptr<const AnalysedCode> tidy;
};

void compare_with_heddle(std::vector<KernelReport>& kernels, Module module, const Source& ptx, const Chip& chip,
                         MeasureOptions options) {
  if (std::ranges::all_of(kernels, [](const KernelReport& kernel) { return kernel.findings.empty(); })) return;
  options.keeps_code = false;
  const Chip& form = form_named_in(ptx.contents, chip);
  try {
    for (const KernelReport& optimised : measure_optimised(std::move(module), ptx, form, options)) {
      const auto kernel = std::ranges::find(kernels, optimised.name, &KernelReport::name);
      if (kernel != kernels.end()) mark_removed(*kernel, optimised);
    }
  } catch (const InputError& error) {
    note(ptx,
         fmt::format("Heddle cannot compile this PTX, so it cannot say what it would remove:\n  {}", error.what()));
  }
}

void explain_foreign(std::vector<KernelReport>& kernels, ForeignCode code, const Source& ptx, const Chip& chip,
                     const MeasureOptions& options) {
  const Module& tidy = code.tidy->module;
  for (KernelReport& kernel : kernels) {
    const FunctionId id = tidy.find_function(kernel.name);
    if (!id || !tidy.functions[id].signature.is_kernel || tidy.functions[id].blocks.empty()) continue;
    kernel.target = &chip;
    kernel.function = id;
    kernel.bounds = tidy.functions[id].signature.bounds;
    kernel.blocks = block_depths(tidy.functions[id]);
    if (options.keeps_code) kernel.code = code.tidy;
    if (options.explains)
      explain(kernel, {&code.written, code.written.find_function(kernel.name)}, {&tidy, id}, options.launch);
  }
  if (options.compares) compare_with_heddle(kernels, std::move(code.written), ptx, chip, options);
}

void explain_unread(std::vector<KernelReport>& kernels, const Source& ptx, const Chip& chip,
                    const MeasureOptions& options, const InputError& error) {
  note(ptx, fmt::format("causes, blocks and launch bounds are left out, since Heddle cannot read this PTX:\n  {}",
                        error.what()));
  for (KernelReport& kernel : kernels) {
    kernel.target = &chip;
    if (options.explains) explain_figures(kernel, options.launch);
  }
}

std::vector<KernelReport> measure_as_is(const Source& source, const Chip& chip, const MeasureOptions& options) {
  if (chip.is_amd()) {
    throw UsageError(fmt::format("--as-is measures PTX with ptxas, which has no {}; drop --as-is", chip.name));
  }
  if (source.language != Language::ptx) {
    throw UsageError(fmt::format(
        "--as-is measures another compiler's PTX, and '{}' is not PTX; pass the PTX, or drop --as-is", source.path));
  }
  const std::optional<Ptxas> ptxas = ptxas_for(chip, options.ptxas);
  std::vector<KernelReport> measured;
  if (ptxas) measured = assemble_as_is(source, chip, *ptxas, options.ptxas);
  std::erase_if(measured, [&](const KernelReport& kernel) { return !is_chosen(kernel.name, options.compile.kernels); });
  if (!measured.empty() && measured.front().resources.is_unlinked) {
    note(source, "it is not linked yet, so the figures leave out the functions that its kernels call");
  }

  std::optional<ForeignCode> code;
  try {
    code.emplace(source, options.compile);
  } catch (const InputError& error) {
    if (measured.empty()) throw;
    label(measured, source, chip);
    explain_unread(measured, source, chip, options, error);
    return measured;
  }
  std::vector<KernelReport> kernels = estimate_kernels(code->tidy->module, chip);
  adopt_figures(kernels, measured);
  label(kernels, source, chip);
  explain_foreign(kernels, std::move(*code), source, chip, options);
  return kernels;
}

}  // namespace

std::vector<KernelReport> measure_compiled(Module module, const Source& source, const Chip& chip,
                                           const MeasureOptions& options) {
  CompileOptions compile = options.compile;
  compile.line_info |= options.keeps_code;
  const auto code = std::make_shared<AnalysedCode>(AnalysedCode{.module = std::move(module)});
  if (options.keeps_code) code->input = source.contents;
  std::vector<KernelReport> kernels;
  if (chip.is_amd()) {
    kernels = measure_machine_code(code->module, chip, compile);
    for (KernelReport& kernel : kernels) kernel.function = code->module.find_function(kernel.name);
    if (options.keeps_code) code->output = compile_to_assembly(code->module, chip, compile);
  } else {
    code->output = compile_to_ptx(code->module, chip, compile);
    kernels = estimate_kernels(code->module, chip);
    if (const std::optional<Ptxas> ptxas = ptxas_for(chip, options.ptxas); ptxas && !kernels.empty()) {
      const Measurement measured = assemble(code->output, "<generated PTX>", chip, *ptxas, options.ptxas);
      if (!measured.assembly.succeeded) fail_for_rejection(measured.assembly, source.path, options.ptxas);
      adopt_figures(kernels, measured.kernels);
    }
  }
  label(kernels, source, chip);
  for (KernelReport& kernel : kernels) {
    const KernelCode own = {&code->module, kernel.function};
    if (options.explains) explain(kernel, own, own, options.launch);
    if (options.keeps_code) kernel.code = code;
  }
  return kernels;
}

std::vector<KernelReport> measure(const Source& source, const Chip& chip, const MeasureOptions& options) {
  if (options.as_is) return measure_as_is(source, chip, options);
  return measure_optimised(read_module(source, options.compile), source, chip, options);
}

void explain_as_is(std::vector<KernelReport>& kernels, const Source& ptx, const Chip& chip,
                   const MeasureOptions& options) {
  try {
    explain_foreign(kernels, ForeignCode(ptx, options.compile), ptx, chip, options);
  } catch (const InputError& error) {
    explain_unread(kernels, ptx, chip, options, error);
  }
}

}  // namespace heddle
