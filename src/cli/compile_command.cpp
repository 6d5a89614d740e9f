// `heddle compile`.

#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.h"
#include "driver/files.h"
#include "ir/print.h"
#include "support/error.h"

namespace heddle {
namespace {

enum class Output : uint8_t { ptx, cubin, ir };

class CompileCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "compile"; }
  [[nodiscard]] std::string_view summary() const override { return "Compile kernels to PTX or a cubin"; }
  [[nodiscard]] std::string_view details() const override {
    return "Example:\n  heddle compile kernel.cl -DWIDTH=16 --target sm_90 -o kernel.ptx";
  }

  std::vector<Option> options() override {
    return {
        {"INPUT", &inputs_, "...", "OpenCL C, LLVM IR or bitcode, PTX or text IR; - is standard input", true},
        {"--target", &target_, "CHIP", "Such as sm_90; not needed for --emit ir"},
        {"-o,--output", &output_, "FILE", "Where to write (default: standard output, or NAME.cubin)"},
        {"--emit", &emit_, "KIND", "ptx (the default), cubin, ir, or asm, which is PTX"},
        {"--kernel", &kernels_, "GLOB", "Keep only the kernels that match; may be repeated"},
    };
  }

  void execute(const CommonOptions& common) override {
    const Chip* const chip = target_.empty() ? nullptr : &find_chip(target_);
    const Output output = output_kind();
    if (chip == nullptr && output != Output::ir) throw UsageError("--target is required; `heddle targets` lists them");
    if (inputs_.size() > 1 && !output_.empty() && output_ != "-") {
      throw UsageError("-o takes only one input, since Heddle does not link modules");
    }
    CompileOptions options = common.compile;
    options.kernels = kernels_;

    // Nothing is written unless everything compiles.
    std::vector<std::string> results;
    for (const std::string& input : inputs_) {
      const Source source = load_source(input, common.language);
      module_ = compile_to_ir(source, options);
      results.push_back(output == Output::ir ? print(module_) : compile_to_ptx(module_, *chip, options));
      if (output == Output::cubin) results.back() = compile_to_cubin(results.back(), source.path, *chip, common.ptxas);
    }
    for (size_t index = 0; index < inputs_.size(); ++index)
      write_file(destination(inputs_[index], output), results[index]);
  }

 private:
  [[nodiscard]] Output output_kind() const {
    if (emit_.empty()) return output_.ends_with(".cubin") ? Output::cubin : Output::ptx;
    if (emit_ == "ptx" || emit_ == "asm") return Output::ptx;
    if (emit_ == "cubin") return Output::cubin;
    if (emit_ == "ir") return Output::ir;
    if (emit_ == "hsaco") throw UsageError("--emit hsaco is for AMD targets, which are not supported yet");
    throw UsageError(fmt::format("--emit takes ptx, cubin, asm or ir, not '{}'", emit_));
  }

  [[nodiscard]] std::string destination(const std::string& input, Output output) const {
    if (!output_.empty()) return output_;
    if (output != Output::cubin) return "-";
    return (input == "-" ? "a" : std::filesystem::path(input).stem().string()) + ".cubin";
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> kernels_;
  std::string target_;
  std::string output_;
  std::string emit_;
  Module module_;  ///< A member, so that the program can end without taking it apart.
};

}  // namespace

std::unique_ptr<Command> make_compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace heddle
