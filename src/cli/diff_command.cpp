// `heddle diff`.

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/launch_options.h"
#include "cli/progress.h"
#include "compare/diff.h"
#include "driver/files.h"
#include "driver/measured_inputs.h"
#include "support/error.h"

namespace heddle {
namespace {

/// Explaining finished code takes far longer than measuring it, so only kernels whose figures changed get findings.
void explain_changes(const Diff& diff, MeasuredInputs& before, MeasuredInputs& after) {
  std::vector<size_t> old_kernels;
  std::vector<size_t> new_kernels;
  for (const KernelPair& pair : diff.matching.pairs) {
    if (compare_kernels(before.kernels()[pair.before], after.kernels()[pair.after], diff.launch).is_change()) {
      old_kernels.push_back(pair.before);
      new_kernels.push_back(pair.after);
    }
  }
  before.explain(std::move(old_kernels));
  after.explain(std::move(new_kernels));
}

class DiffCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "diff"; }
  [[nodiscard]] std::string_view summary() const override {
    return "Show what changed in each kernel between two builds, and why";
  }
  [[nodiscard]] std::string_view details() const override {
    return "Examples:\n"
           "  heddle diff old/libkernels.so new/libkernels.so\n"
           "  heddle diff old.ptx new.ptx --target sm_90 --as-is\n"
           "  heddle diff from_nvcc.ptx kernel.cu --target sm_90 --old-as-is";
  }

  std::vector<Option> options() override {
    return launch_.after({
        {"OLD", &old_, "FILE", "Source, PTX or finished code", true},
        {"NEW", &new_, "FILE", "The same", true},
        {"--target", &target_, "CHIP", "Such as sm_90; for finished code, only a filter"},
        {"--kernel", &kernels_, "GLOB", "Keep only the kernels that match; may be repeated"},
        {"--as-is", &as_is_, "", "Measure both PTX files without optimising them"},
        {"--old-as-is", &old_as_is_, "", "Do so for OLD only, to compare it with Heddle's code for NEW"},
        {"--json", &json_, "", "Write JSON"},
    });
  }

  void execute(const CommonOptions& common) override {
    const LaunchQuestion launch = launch_.question().value_or(LaunchQuestion());
    Progress progress("measuring " + old_, std::array{old_, new_});
    MeasuredInputs before = measure_file(old_, as_is_ || old_as_is_, common, launch);
    progress.begin("measuring " + new_);
    MeasuredInputs after = measure_file(new_, as_is_, common, launch);
    if (before.has_optimised_ptx()) note_optimised(old_);
    if (after.has_optimised_ptx() && !old_as_is_ && new_ != old_) note_optimised(new_);

    Diff diff = {.before = {old_, before.kernels()}, .after = {new_, after.kernels()}, .launch = launch};
    diff.matching = match_kernels(diff.before, diff.after, kernels_);
    if (!kernels_.empty() && diff.matching.is_empty()) {
      throw InputError(new_, fmt::format("no kernel matches '{}'", fmt::join(kernels_, "' or '")));
    }
    progress.begin("explaining the changes");
    explain_changes(diff, before, after);
    progress.end();
    write_file("-", json_ ? format_json(diff) : format_text(diff));
  }

 private:
  [[nodiscard]] MeasuredInputs measure_file(const std::string& path, bool as_is, const CommonOptions& common,
                                            const LaunchQuestion& launch) const {
    MeasureOptions options = {
        .compile = common.compile, .ptxas = common.ptxas, .as_is = as_is, .compares = false, .launch = launch};
    options.compile.target = target_;
    try {
      return MeasuredInputs({&path, 1}, common.language, std::move(options));
    } catch (const UsageError& error) {
      if (&path != &new_ || !std::string_view(error.what()).starts_with("--as-is")) throw;
      throw UsageError(
          fmt::format("--as-is measures two PTX files, and '{}' is not PTX; pass its PTX, or --old-as-is to compare "
                      "with Heddle's code for it",
                      new_));
    }
  }

  static void note_optimised(const std::string& path) {
    fmt::print(stderr, "{}: note: Heddle optimised this PTX before measuring it; --as-is does not\n", path);
  }

  std::string old_;
  std::string new_;
  std::string target_;
  std::vector<std::string> kernels_;
  LaunchOptions launch_;
  bool as_is_ = false;
  bool old_as_is_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace heddle
