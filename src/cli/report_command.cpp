// `heddle report`.

#include "cli/commands.h"
#include "cli/launch_options.h"
#include "cli/progress.h"
#include "driver/files.h"
#include "driver/measured_inputs.h"
#include "report/page.h"
#include "report/related_chips.h"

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
           "  heddle report from_nvcc.ptx --target sm_90 --as-is --json\n"
           "  heddle report libkernels.so";
  }

  std::vector<Option> options() override {
    return launch_.after({
        {"INPUT", &inputs_, "...", "Source, PTX or finished code; - is standard input", true},
        {"--target", &target_, "CHIP", "Such as sm_90 or gfx1100; for finished code, only a filter"},
        {"--kernel", &kernels_, "GLOB", "Keep only the kernels that match; may be repeated"},
        {"--as-is", &as_is_, "", "Measure another compiler's PTX without optimising it"},
        {"--all", &text_.lists_all_findings, "", "List every finding, not three of a kind"},
        {"--blocks", &text_.lists_blocks, "", "List the loop and branch depths of each block"},
        {"--json", &json_, "", "Write JSON"},
        {"--html", &html_, "FILE", "Also write a web page with the source, IR and output linked by line"},
    });
  }

  void execute(const CommonOptions& common) override {
    Report report = {.chip = find_related_chip(target_), .launch = launch_.question()};
    MeasureOptions options = {.compile = common.compile,
                              .ptxas = common.ptxas,
                              .as_is = as_is_,
                              .keeps_code = !html_.empty(),
                              .launch = report.launch.value_or(LaunchQuestion())};
    options.compile.kernels = kernels_;
    options.compile.target = target_;
    Progress progress("measuring kernels", inputs_);
    MeasuredInputs inputs(inputs_, common.language, std::move(options));
    progress.begin("explaining kernels");
    report.kernels = std::move(inputs).explained([&](size_t done, size_t total) { progress.reach(done, total); });
    std::vector<OutputFile> files;
    if (!html_.empty()) files.push_back({html_, format_html(report)});
    if (html_ != "-") files.push_back({"-", json_ ? format_json(report) : format_text(report, text_)});
    progress.end();
    write_files(files);
  }

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> kernels_;
  std::string target_;
  LaunchOptions launch_;
  std::string html_;
  TextOptions text_;
  bool as_is_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace heddle
