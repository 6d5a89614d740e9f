// Holds kernels to a budget, a baseline or both.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compare/baseline.h"
#include "compare/budget.h"

namespace heddle {

enum class LimitSource : uint8_t {
  budget,
  baseline,
  new_kernel,  ///< The baseline lacks the kernel, and so has no stack or spills to let stand.
};

struct Limit {
  double value = 0;
  LimitSource source = LimitSource::budget;
  SourcePosition rule;  ///< Of the budget's rule for the figure, if there is one.
};

struct Violation {
  Figure figure;
  Limit limit;
};

struct KernelVerdict {
  Figures figures;
  std::vector<Violation> violations;
};

struct CheckRequest {
  Budget budget;
  std::optional<Baseline> baseline;
  std::string target;  ///< Rules and entries for other targets are left alone, unless this is empty.
  LaunchQuestion launch;
};

struct Check {
  std::span<const KernelReport> kernels;
  std::vector<KernelVerdict> verdicts;  ///< One for each kernel.
  std::vector<std::string> warnings;

  /// The indices of the kernels that break a limit.
  [[nodiscard]] std::vector<size_t> failures() const;
};

/// Throws `InputError` if a rule matches no kernel, and `UsageError` rather than compare an estimate with a
/// measurement.
Check check_kernels(std::span<const KernelReport> kernels, const CheckRequest& request);

/// The kernel's findings that bear on the figure, the costliest first.
std::vector<const Finding*> causes_of(const KernelReport& kernel, Figure figure);

/// Such as `blur(float*) on sm_90 has 40 registers; the budget is 32`.
std::string describe_violation(const KernelReport& kernel, const Figures& figures, const Violation& violation);

/// A table of the figures.
std::string format_text(const Check& check);
/// An error for each violation, with notes on its causes.
std::string format_diagnostics(const Check& check);
std::string format_json(const Check& check);
std::string format_sarif(const Check& check, std::string_view heddle_version);

}  // namespace heddle
