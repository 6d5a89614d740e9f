// `heddle compile`.

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/progress.h"
#include "driver/amd.h"
#include "driver/cache.h"
#include "driver/files.h"
#include "dropin/never_worse.h"
#include "ir/print.h"
#include "support/error.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

enum class Output : uint8_t { ptx, cubin, code_object, amd_assembly, ir };

/// Empty for text.
std::string binary_extension(Output output) {
  return output == Output::cubin ? ".cubin" : output == Output::code_object ? ".hsaco" : "";
}

std::string emit_never_worse(Output output, const Source& source, const Chip* chip, const CompileOptions& options,
                             const PtxasOptions& ptxas) {
  if (source.language != Language::ptx || (output != Output::ptx && output != Output::cubin)) {
    throw UsageError("--never-worse takes PTX, and gives PTX or a cubin");
  }
  if (!options.kernels.empty() || options.max_registers != 0) {
    throw UsageError("--never-worse keeps every kernel and its limits; drop --kernel, or use -Xptxas -maxrregcount=N");
  }
  dropin::PtxasArguments arguments = dropin::read_ptxas_arguments(ptxas.flags);
  if (options.line_info) arguments.flags.emplace_back("-lineinfo");
  dropin::NeverWorse result = dropin::compile_never_worse(source, *chip, options, ptxas.path, arguments);
  fmt::print(stderr, "{}", result.messages);
  for (const dropin::Outcome& outcome : result.outcomes) {
    if (!outcome.is_replaced)
      fmt::print(stderr, "{}: note: {}: {}\n", source.path, outcome.kernel, outcome.description);
  }
  return std::move(output == Output::cubin ? result.cubin : result.ptx);
}

class CompileCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "compile"; }
  [[nodiscard]] std::string_view summary() const override {
    return "Compile kernels to PTX, a cubin or an AMD code object";
  }
  [[nodiscard]] std::string_view details() const override {
    return "Dependency files, for make and Ninja:\n"
           "  -MD, -MMD                   Write one beside the output; -MMD leaves out system headers\n"
           "  -MF FILE, -MT TARGET        Its name; the target of its rule\n"
           "  -MP                         Add an empty rule for each header\n\n"
           "Results are cached in ~/.cache/heddle, unless HEDDLE_CACHE=off.\n\n"
           "Examples:\n  heddle compile kernel.cl -DWIDTH=16 --target sm_90 -o kernel.ptx\n"
           "  heddle compile kernel.cl --target gfx1100 -o kernel.hsaco";
  }

  std::vector<Option> options() override {
    return {
        {"INPUT", &inputs_, "...", "OpenCL C, CUDA, LLVM IR or bitcode, PTX or text IR; - is standard input", true},
        {"--target", &target_, "CHIP", "Such as sm_90 or gfx1100; not needed for --emit ir"},
        {"-o,--output", &output_, "FILE", "Where to write (default: standard output, NAME.cubin or NAME.hsaco)"},
        {"--emit", &emit_, "KIND", "ptx (the default for NVIDIA), cubin, hsaco (for AMD), asm or ir"},
        {"--kernel", &kernels_, "GLOB", "Keep only the kernels that match; may be repeated"},
        {"--never-worse", &never_worse_, "", "For PTX: keep each kernel that would get more stack or lower occupancy"},
    };
  }

  void execute(const CommonOptions& common) override {
    const Chip* const chip = target_.empty() ? nullptr : &find_chip(target_);
    const Output output = output_kind(chip);
    if (!binary_extension(output).empty() && output_ == "-" && isatty(STDOUT_FILENO) != 0) {
      throw UsageError("machine code is not written to a terminal; give -o a file, or use --emit asm");
    }
    if (inputs_.size() > 1 && !output_.empty() && output_ != "-") {
      throw UsageError("-o takes only one input, since Heddle does not link modules");
    }
    check_dependency_options(common.dependencies, output);
    CompileOptions options = common.compile;
    options.kernels = kernels_;
    options.target = target_;

    // Nothing is written unless everything compiles.
    write_files(compile_all(output, chip, std::move(options), common));
  }

 private:
  std::vector<OutputFile> compile_all(Output output, const Chip* chip, CompileOptions options,
                                      const CommonOptions& common) {
    Progress progress("compiling", inputs_);
    std::vector<OutputFile> files;
    for (const std::string& input : inputs_) {
      const Source source = load_source(input, common.language);
      progress.begin("compiling " + source.path);
      progress.reach(static_cast<uint64_t>(&input - inputs_.data()), inputs_.size());
      FileLog log;
      options.clang.files = common.dependencies.is_wanted ? &log : nullptr;
      std::string result = compile(output, source, chip, options, common.ptxas);
      const std::string path = destination(input, output);
      if (const DependencyOptions& wanted = common.dependencies; wanted.is_wanted) {
        files.push_back(
            {wanted.path.empty() ? std::filesystem::path(path).replace_extension(".d").string() : wanted.path,
             dependency_rule(wanted, path, input, log.files_read(wanted.lists_system_files))});
      }
      files.push_back({path, std::move(result)});
    }
    return files;
  }

  void check_dependency_options(const DependencyOptions& options, Output output) const {
    if (!options.is_wanted) {
      if (options.path.empty() && options.targets.empty() && !options.has_phony_rules) return;
      throw UsageError("-MF, -MT and -MP need -MD or -MMD");
    }
    if (inputs_.size() > 1 && (!options.path.empty() || !options.targets.empty()))
      throw UsageError("-MF and -MT take only one input");
    if (destination(inputs_[0], output) == "-" && (options.path.empty() || options.targets.empty()))
      throw UsageError("a dependency file needs the output's name; give -o a file, or both -MF and -MT");
  }

  [[nodiscard]] Output output_kind(const Chip* chip) const {
    if (emit_ == "ir") return Output::ir;
    if (chip == nullptr) throw UsageError("--target is required; `heddle targets` lists them");
    if (chip->is_amd()) {
      if (emit_ == "asm" || (emit_.empty() && has_extension(output_, ".s"))) return Output::amd_assembly;
      if (emit_ == "hsaco" || emit_.empty()) return Output::code_object;
    } else {
      if (emit_ == "cubin" || (emit_.empty() && has_extension(output_, ".cubin"))) return Output::cubin;
      if (emit_ == "ptx" || emit_ == "asm" || emit_.empty()) return Output::ptx;
    }
    throw UsageError(fmt::format("for {}, --emit takes {}, asm or ir, not '{}'", chip->name,
                                 chip->is_amd() ? "hsaco" : "ptx, cubin", emit_));
  }

  std::string compile(Output output, const Source& source, const Chip* chip, const CompileOptions& options,
                      const PtxasOptions& ptxas) {
    if (never_worse_) return emit_never_worse(output, source, chip, options, ptxas);
    const Output own = output == Output::cubin ? Output::ptx : output;
    std::string code = compile_cached(source, options, bytes_of(own), [&](const CompileOptions& given) {
      module_ = compile_to_ir(source, given);
      return own == Output::ir ? print(module_) : emit(own, *chip, given);
    });
    return output == Output::cubin ? compile_to_cubin(code, source.path, *chip, ptxas) : std::move(code);
  }

  std::string emit(Output output, const Chip& chip, const CompileOptions& options) {
    if (output == Output::code_object) return compile_to_code_object(std::move(module_), chip, options);
    if (output == Output::amd_assembly) return compile_to_assembly(std::move(module_), chip, options);
    return compile_to_ptx(module_, chip, options);
  }

  [[nodiscard]] std::string destination(const std::string& input, Output output) const {
    if (!output_.empty()) return output_;
    const std::string extension = binary_extension(output);
    if (extension.empty()) return "-";
    return (input == "-" ? "a" : std::filesystem::path(input).stem().string()) + extension;
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> kernels_;
  std::string target_;
  std::string output_;
  std::string emit_;
  bool never_worse_ = false;
  Module module_;  ///< A member, so that the program can end without taking it apart.
};

}  // namespace

std::unique_ptr<Command> make_compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace heddle
