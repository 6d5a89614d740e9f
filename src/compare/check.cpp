// A figure fails when it is worse than both its budget and its baseline, or than the one of those that there is.
//
// Kernels may share a name, as static ones in different files do. Then the largest value of each figure is held to the
// largest in the baseline, the second to the second, and so on, which needs no way to tell them apart.

#include "compare/check.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/names.h"
#include "report/related_chips.h"
#include "support/error.h"

namespace heddle {
namespace {

using Limits = ByFigure<std::optional<Limit>>;

/// Those with one name and target.
struct Namesakes {
  std::vector<size_t> kernels;
  std::vector<const BaselineEntry*> entries;
};

bool is_for_target(const BudgetRule& rule, std::string_view target) {
  return selects_target(rule.target, target) || fnmatch(rule.target.c_str(), std::string(target).c_str(), 0) == 0;
}

/// Whether the kernels are all that there is for an entry's target. `--target sm_90` may have found some for sm_90a.
auto coverage_of(std::span<const KernelReport> kernels, std::string_view target) {
  std::set<std::string_view> targets = {target};
  for (const KernelReport& kernel : kernels) targets.insert(kernel.target->name);
  return [target, targets](const BaselineEntry& entry) { return target.empty() || targets.contains(entry.target); };
}

class Checker {
 public:
  Checker(std::span<const KernelReport> kernels, const CheckRequest& request)
      : kernels_(kernels), request_(request), allowances_(kernels.size(), {.launch = request.launch}) {}

  Check run() && {
    for (const BudgetRule& rule : request_.budget) apply(rule);
    if (request_.baseline) apply(*request_.baseline);
    Check check = {.kernels = kernels_};
    for (size_t index = 0; index < kernels_.size(); ++index) check.verdicts.push_back(judge(index));
    check.warnings.assign(warnings_.begin(), warnings_.end());
    return check;
  }

 private:
  struct Allowance {
    Limits limits;
    LaunchQuestion launch;
    std::optional<Figures> recorded;  ///< In the baseline.
  };

  void apply(const BudgetRule& rule) {
    bool is_used = false;
    for (size_t index = 0; index < kernels_.size(); ++index) {
      const KernelReport& kernel = kernels_[index];
      if (!is_for_target(rule, kernel.target->name)) continue;
      if (!name_matches(rule.pattern, kernel.name, kernel.readable_name)) continue;
      is_used = true;
      Allowance& allowance = allowances_[index];
      for (const FigureDescription& each : figure_descriptions) {
        const std::optional<double> limit = rule.limits[each.figure];
        if (limit) allowance.limits[each.figure] = Limit{*limit, LimitSource::budget, rule.position};
      }
      if (rule.block) allowance.launch.block = {*rule.block, 1, 1};
      if (rule.dynamic_shared_bytes) allowance.launch.dynamic_shared_bytes = *rule.dynamic_shared_bytes;
    }
    if (!is_used && !is_for_another_target(rule)) refuse_unused(rule);
  }

  /// A misspelt target is for none.
  [[nodiscard]] bool is_for_another_target(const BudgetRule& rule) const {
    if (request_.target.empty() || is_for_target(rule, request_.target)) return false;
    return find_related_chip(rule.target) != nullptr ||
           std::ranges::any_of(chips(), [&](const Chip& chip) { return is_for_target(rule, chip.name); });
  }

  [[noreturn]] void refuse_unused(const BudgetRule& rule) const {
    constexpr size_t most_listed = 12;
    std::set<std::string_view> names;
    for (const KernelReport& kernel : kernels_) names.insert(without_parameters(kernel.readable_name));
    const size_t listed = std::min(names.size(), most_listed);
    throw InputError(format_position(rule.position.file, rule.position.line, rule.position.column),
                     fmt::format("the pattern '{}' matches no kernel{}; the kernels are {}{}", rule.pattern,
                                 rule.target.empty() ? "" : fmt::format(" for '{}'", rule.target),
                                 fmt::join(names.begin(), std::next(names.begin(), listed), ", "),
                                 names.size() > listed ? fmt::format(" and {} more", names.size() - listed) : ""));
  }

  void apply(const Baseline& baseline) {
    std::map<std::pair<std::string_view, std::string_view>, Namesakes> groups;
    for (size_t index = 0; index < kernels_.size(); ++index) {
      groups[{kernels_[index].target->name, kernels_[index].readable_name}].kernels.push_back(index);
    }
    const auto is_covered = coverage_of(kernels_, request_.target);
    for (const BaselineEntry& entry : baseline) {
      if (is_covered(entry)) groups[{entry.target, entry.name}].entries.push_back(&entry);
    }
    size_t added = 0;
    size_t removed = 0;
    for (const auto& [name, group] : groups) {
      if (group.entries.empty()) {
        added += group.kernels.size();
      } else if (group.kernels.empty()) {
        removed += group.entries.size();
      } else {
        compare_assemblers(group);
        for (const Figure figure : recorded_figures) record_by_rank(group, figure);
      }
    }
    if (added != 0) warnings_.insert(fmt::format("the baseline lacks {} of the kernels; --update adds them", added));
    if (removed != 0) {
      warnings_.insert(fmt::format("{} of the baseline's kernels are gone; --update removes them", removed));
    }
  }

  void compare_assemblers(const Namesakes& group) {
    for (const size_t index : group.kernels) {
      const std::string& measured_by = kernels_[index].resources.measured_by;
      const std::string now = describe_assembler(measured_by, kernels_[index].ptxas_flags);
      auto then = [](const BaselineEntry* entry) { return describe_assembler(entry->measured_by, entry->ptxas_flags); };
      if (std::ranges::count(group.entries, now, then) != 0) continue;
      const std::string difference = fmt::format("the baseline's figures are from '{}', and these are from '{}'",
                                                 then(group.entries.front()), now);
      if ((measured_by == "estimate") != (group.entries.front()->measured_by == "estimate")) {
        throw UsageError(difference + "; check and update with the same ptxas, on PATH or named by --ptxas");
      }
      warnings_.insert(difference);
    }
  }

  void record_by_rank(const Namesakes& group, Figure figure) {
    std::vector<std::optional<double>> recorded;
    recorded.reserve(group.entries.size());
    for (const BaselineEntry* entry : group.entries) recorded.push_back(entry->figures[figure]);
    std::ranges::sort(recorded, std::greater());
    std::vector<size_t> ranked = group.kernels;
    std::ranges::sort(ranked, std::greater(), [&](size_t index) { return figures_of(kernels_[index], {})[figure]; });
    for (size_t rank = 0; rank < ranked.size(); ++rank) {
      std::optional<Figures>& figures = allowances_[ranked[rank]].recorded;
      if (!figures) figures.emplace();
      (*figures)[figure] = recorded[std::min(rank, recorded.size() - 1)];
    }
  }

  /// What the kernel's occupancy was, for the launch that it is judged by now.
  [[nodiscard]] double recorded_occupancy(size_t index) const {
    const Allowance& allowance = allowances_[index];
    KernelReport then = {.bounds = kernels_[index].bounds, .target = kernels_[index].target};
    then.resources.registers = static_cast<uint32_t>((*allowance.recorded)[Figure::registers].value_or(0));
    then.resources.shared_bytes = static_cast<uint64_t>((*allowance.recorded)[Figure::shared].value_or(0));
    return *figures_of(then, allowance.launch)[Figure::occupancy];
  }

  [[nodiscard]] std::optional<Limit> limit_for(size_t index, Figure figure) const {
    const Allowance& allowance = allowances_[index];
    const std::optional<Limit>& budget = allowance.limits[figure];
    if (!allowance.recorded) {
      const bool is_stack = figure == Figure::local || figure == Figure::spill_stores;
      return request_.baseline && !budget && is_stack ? Limit{.source = LimitSource::new_kernel} : budget;
    }
    const std::optional<double> recorded =
        budget && figure == Figure::occupancy ? recorded_occupancy(index) : (*allowance.recorded)[figure];
    if (!recorded || (budget && !is_worse(figure, *recorded, budget->value))) return budget;
    return Limit{*recorded, LimitSource::baseline, budget ? budget->rule : SourcePosition()};
  }

  KernelVerdict judge(size_t index) {
    KernelVerdict verdict = {.figures = figures_of(kernels_[index], allowances_[index].launch)};
    if (kernels_[index].resources.measured_by == "estimate") {
      warnings_.insert(
          fmt::format("the figures for {} are estimates, as there is no ptxas for it", kernels_[index].target->name));
    }
    for (const FigureDescription& each : figure_descriptions) {
      const std::optional<Limit> limit = limit_for(index, each.figure);
      const std::optional<double> value = verdict.figures[each.figure];
      if (!limit) continue;
      if (!value) warnings_.insert(fmt::format("{} is unknown for some kernels, and was not checked", each.key));
      if (value && is_worse(each.figure, *value, limit->value)) verdict.violations.push_back({each.figure, *limit});
    }
    return verdict;
  }

  std::span<const KernelReport> kernels_;
  const CheckRequest& request_;
  std::vector<Allowance> allowances_;  ///< By kernel.
  std::set<std::string> warnings_;
};

}  // namespace

std::vector<size_t> Check::failures() const {
  std::vector<size_t> indices;
  for (size_t index = 0; index < verdicts.size(); ++index) {
    if (!verdicts[index].violations.empty()) indices.push_back(index);
  }
  return indices;
}

Check check_kernels(std::span<const KernelReport> kernels, const CheckRequest& request) {
  return Checker(kernels, request).run();
}

void update_baseline(Baseline& baseline, std::span<const KernelReport> kernels, std::string_view target) {
  std::erase_if(baseline, coverage_of(kernels, target));
  for (const KernelReport& kernel : kernels) {
    BaselineEntry entry = {kernel.readable_name, std::string(kernel.target->name), kernel.resources.measured_by,
                           kernel.ptxas_flags};
    const Figures figures = figures_of(kernel, {});
    for (const Figure figure : recorded_figures) entry.figures[figure] = figures[figure];
    baseline.push_back(std::move(entry));
  }
}

std::vector<const Finding*> causes_of(const KernelReport& kernel, Figure figure) {
  std::vector<const Finding*> causes;
  for (const Finding& finding : kernel.findings) {
    if (bears_on(finding.kind, figure)) causes.push_back(&finding);
  }
  return causes;
}

}  // namespace heddle
