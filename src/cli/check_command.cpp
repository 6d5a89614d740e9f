// `heddle check`.

#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/launch_options.h"
#include "cli/progress.h"
#include "compare/check.h"
#include "driver/files.h"
#include "driver/measured_inputs.h"
#include "support/error.h"

namespace heddle {
namespace {

class CheckCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "check"; }
  [[nodiscard]] std::string_view summary() const override {
    return "Fail if a kernel exceeds its budget, or has grown since a baseline";
  }
  [[nodiscard]] std::string_view details() const override {
    return "A budget is TOML. Later rules override earlier ones:\n"
           "  [[kernel]]\n"
           "  pattern = \"blur*\"\n"
           "  registers = 64      # also local_bytes, spill_store_bytes, spill_load_bytes, shared_bytes\n"
           "  occupancy = 0.5     # at least\n\n"
           "Examples:\n"
           "  heddle check libkernels.so --baseline kernels.json --update\n"
           "  heddle check libkernels.so --baseline kernels.json --budget budget.toml --sarif heddle.sarif";
  }

  std::vector<Option> options() override {
    return launch_.after({
        {"INPUT", &inputs_, "...", "Source, PTX or finished code; - is standard input", true},
        {"--target", &target_, "CHIP", "Such as sm_90; for finished code, only a filter"},
        {"--as-is", &as_is_, "", "Measure another compiler's PTX without optimising it"},
        {"--budget", &budget_, "FILE", "Limits by kernel, in TOML"},
        {"--baseline", &baseline_, "FILE", "Figures that may stand, but not grow"},
        {"--update", &update_, "", "Write today's figures to the baseline"},
        {"--sarif", &sarif_, "FILE", "Also write the violations as SARIF 2.1"},
        {"--json", &json_, "", "Write JSON"},
    });
  }

  void execute(const CommonOptions& common) override {
    if (update_ && baseline_.empty()) throw UsageError("--update needs --baseline FILE");
    if (json_ && sarif_ == "-") throw UsageError("--json and --sarif - would both write to standard output");
    CheckRequest request = {.target = target_, .launch = launch_.question().value_or(LaunchQuestion())};
    if (!budget_.empty()) request.budget = read_budget(read_file(budget_), budget_);
    if (!baseline_.empty()) request.baseline = update_ ? baseline_to_update() : existing_baseline();

    MeasureOptions options = {
        .compile = common.compile, .ptxas = common.ptxas, .as_is = as_is_, .compares = false, .launch = request.launch};
    options.compile.target = target_;
    Progress progress("measuring kernels", inputs_);
    MeasuredInputs inputs(inputs_, common.language, std::move(options));
    if (inputs.kernels().empty()) throw InputError(inputs_.front(), "there are no kernels to check");
    if (update_) update_baseline(*request.baseline, inputs.kernels(), target_);
    Check check = check_kernels(inputs.kernels(), request);
    if (budget_.empty() && baseline_.empty())
      check.warnings.emplace_back("nothing can fail without --budget or --baseline");
    progress.begin("explaining the failures");
    inputs.explain(check.failures(), [&](size_t done, size_t total) { progress.reach(done, total); });
    progress.end();
    publish(check, request);
  }

 private:
  [[nodiscard]] bool has_baseline_file() const {
    std::error_code ignored;
    return std::filesystem::exists(baseline_, ignored);
  }

  [[nodiscard]] Baseline existing_baseline() const {
    if (baseline_ != "-" && !has_baseline_file()) {
      throw UsageError(fmt::format("there is no baseline '{}'; --update writes one", baseline_));
    }
    return read_baseline(read_file(baseline_), baseline_);
  }

  /// An update never replaces a file that is not a baseline, which may be a mistyped input.
  [[nodiscard]] Baseline baseline_to_update() const {
    if (baseline_ == "-") throw UsageError("--update needs a file for the baseline, not standard output");
    std::error_code ignored;
    if (!has_baseline_file() || std::filesystem::is_empty(baseline_, ignored)) return {};
    try {
      return existing_baseline();
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}\n{}: note: delete the file to start afresh", error.what(), baseline_));
    }
  }

  void publish(const Check& check, const CheckRequest& request) const {
    std::vector<OutputFile> files;
    if (update_) files.push_back({baseline_, format_baseline(*request.baseline)});
    if (!sarif_.empty()) files.push_back({sarif_, format_sarif(check, HEDDLE_VERSION)});
    if (sarif_ != "-") files.push_back({"-", json_ ? format_json(check) : format_text(check)});
    write_files(files);
    for (const std::string& warning : check.warnings) fmt::print(stderr, "heddle: warning: {}\n", warning);
    if (!check.failures().empty()) throw InputError(format_diagnostics(check));
  }

  std::vector<std::string> inputs_;
  std::string target_;
  std::string budget_;
  std::string baseline_;
  std::string sarif_;
  LaunchOptions launch_;
  bool as_is_ = false;
  bool update_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace heddle
