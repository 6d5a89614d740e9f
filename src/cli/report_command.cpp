// `heddle report`.

#include "cli/commands.h"
#include "driver/files.h"
#include "driver/measure.h"
#include "support/error.h"

namespace heddle {
namespace {

class ReportCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "report"; }
  [[nodiscard]] std::string_view summary() const override {
    return "Show what each kernel costs, why, and what to change";
  }
  [[nodiscard]] std::string_view details() const override {
    return "AMD figures are exact. NVIDIA's come from ptxas if there is one for the target, and are otherwise\n"
           "estimated. Findings follow the table, the costliest first.\n\n"
           "Examples:\n"
           "  heddle report kernel.cl --target sm_90 --block 512\n"
           "  heddle report from_nvcc.ptx --target sm_90 --as-is --json";
  }

  std::vector<Option> options() override {
    return {
        {"INPUT", &inputs_, "...", "OpenCL C, CUDA, LLVM IR or bitcode, PTX or text IR; - is standard input", true},
        {"--target", &target_, "CHIP", "Such as sm_90 or gfx1100", true},
        {"--kernel", &kernels_, "GLOB", "Keep only the kernels that match; may be repeated"},
        {"--as-is", &as_is_, "", "Measure another compiler's PTX without optimising it"},
        {"--block", &block_, "X[,Y[,Z]]", "Say whether such a block can launch, and with what occupancy"},
        {"--dynamic-shared", &dynamic_shared_, "BYTES", "Say whether it can with this much more shared memory"},
        {"--all", &text_.lists_all_findings, "", "List every finding, not three of a kind"},
        {"--blocks", &text_.lists_blocks, "", "List the loop and branch depths of each block"},
        {"--json", &json_, "", "Write JSON"},
        {"--html", &html_, "FILE", "Not supported yet"},
    };
  }

  void execute(const CommonOptions& common) override {
    if (!html_.empty()) throw UsageError("--html is not supported yet; the report is a table, or JSON with --json");
    Report report = {.chip = &find_chip(target_), .launch = launch()};
    MeasureOptions options = {.compile = common.compile,
                              .ptxas = common.ptxas,
                              .as_is = as_is_,
                              .launch = report.launch.value_or(LaunchQuestion())};
    options.compile.kernels = kernels_;
    options.compile.target = target_;
    for (const std::string& input : inputs_) {
      for (KernelReport& kernel : measure(load_source(input, common.language), *report.chip, options)) {
        report.kernels.push_back(std::move(kernel));
      }
    }
    write_file("-", json_ ? format_json(report) : format_text(report, text_));
  }

 private:
  [[nodiscard]] std::optional<LaunchQuestion> launch() const {
    if (block_.empty() && dynamic_shared_.empty()) return {};
    LaunchQuestion question;
    if (!block_.empty()) question.block = parse_extents("--block", block_);
    if (!dynamic_shared_.empty()) question.dynamic_shared_bytes = parse_number("--dynamic-shared", dynamic_shared_);
    return question;
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> kernels_;
  std::string target_;
  std::string block_;
  std::string dynamic_shared_;
  std::string html_;
  TextOptions text_;
  bool as_is_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace heddle
