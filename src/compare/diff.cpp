#include "compare/diff.h"

#include <algorithm>
#include <map>

#include "report/names.h"

namespace heddle {
namespace {

bool has_one_name(const Build& build) {
  return std::ranges::all_of(build.kernels, [&](const KernelReport& kernel) {
    return kernel.readable_name == build.kernels[0].readable_name;
  });
}

/// Those that might be the same kernel. Two builds of one kernel each pair whatever its name, and if they have one
/// target each, whatever that is.
std::vector<Ambiguity> group_kernels(const Build& before, const Build& after) {
  const bool ignores_names = has_one_name(before) && has_one_name(after);
  const bool ignores_targets = before.kernels.size() == 1 && after.kernels.size() == 1;
  std::vector<Ambiguity> groups;
  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  auto group_of = [&](const KernelReport& kernel) -> Ambiguity& {
    const auto [place, is_new] = places.try_emplace(
        {ignores_targets ? "" : kernel.target->name, ignores_names ? "" : std::string_view(kernel.readable_name)},
        groups.size());
    return is_new ? groups.emplace_back() : groups[place->second];
  };
  for (size_t index = 0; index < after.kernels.size(); ++index) group_of(after.kernels[index]).after.push_back(index);
  for (size_t index = 0; index < before.kernels.size(); ++index)
    group_of(before.kernels[index]).before.push_back(index);
  return groups;
}

/// Takes out of a group the pairs that alone have some mark.
template <typename Mark>
void pair_by(const Mark& mark, Ambiguity& group, const Build& before, const Build& after, Matching& matching) {
  std::map<std::string_view, Ambiguity> marked;
  for (const size_t index : group.before) marked[mark(before.kernels[index].name)].before.push_back(index);
  for (const size_t index : group.after) marked[mark(after.kernels[index].name)].after.push_back(index);
  group = {};
  for (const auto& [ignored, alike] : marked) {
    if (alike.before.size() == 1 && alike.after.size() == 1) {
      matching.pairs.push_back({alike.before.front(), alike.after.front()});
    } else {
      group.before.insert(group.before.end(), alike.before.begin(), alike.before.end());
      group.after.insert(group.after.end(), alike.after.begin(), alike.after.end());
    }
  }
}

bool is_chosen(const Build& build, const std::vector<size_t>& indices, const std::vector<std::string>& globs) {
  for (const size_t index : indices) {
    const KernelReport& kernel = build.kernels[index];
    auto is_match = [&](const std::string& glob) { return name_matches(glob, kernel.name, kernel.readable_name); };
    if (globs.empty() || std::ranges::any_of(globs, is_match)) return true;
  }
  return false;
}

/// Pairs findings by key, and then by kind: keys differ if only one build has line information.
std::vector<FindingChange> pair_findings(const std::vector<Finding>& before, const std::vector<Finding>& after) {
  std::vector<FindingChange> pairs;
  pairs.reserve(after.size());
  for (const Finding& finding : after) pairs.push_back({.after = &finding});
  std::vector<const Finding*> unpaired;
  unpaired.reserve(before.size());
  for (const Finding& finding : before) unpaired.push_back(&finding);
  for (const bool by_key : {true, false}) {
    std::erase_if(unpaired, [&](const Finding* old) {
      const auto partner = std::ranges::find_if(pairs, [&](const FindingChange& pair) {
        return pair.before == nullptr && pair.after->kind == old->kind && (!by_key || pair.after->key == old->key);
      });
      if (partner != pairs.end()) partner->before = old;
      return partner != pairs.end();
    });
  }
  for (const Finding* old : unpaired) pairs.push_back({.before = old});
  return pairs;
}

bool is_worth_showing(const FindingChange& finding, const KernelChange& change) {
  if (finding.before != nullptr && finding.after != nullptr) {
    if (is_part_of_stack(finding.after->kind) && finding.after->kind != FindingKind::spills) {
      return finding.before->bytes != finding.after->bytes;
    }
    return finding.explains && finding.before->message != finding.after->message;
  }
  const bool is_new = finding.before == nullptr;
  if ((is_new ? change.before : change.after)->blocks) return true;
  // Heddle could not look into the build that seems to lack it, so only a figure can show that it does.
  return std::ranges::any_of(change.changed, [&](Figure figure) {
    return bears_on(finding.latest().kind, figure) &&
           is_worse(figure, *change.figures_after[figure], *change.figures_before[figure]) == is_new;
  });
}

}  // namespace

Matching match_kernels(const Build& before, const Build& after, const std::vector<std::string>& globs) {
  Matching matching;
  for (Ambiguity& group : group_kernels(before, after)) {
    if (!is_chosen(before, group.before, globs) && !is_chosen(after, group.after, globs)) continue;
    pair_by([](std::string_view symbol) { return symbol; }, group, before, after, matching);
    pair_by(private_source, group, before, after, matching);
    pair_by([](std::string_view) { return ""; }, group, before, after, matching);
    if (group.before.empty()) {
      matching.added.insert(matching.added.end(), group.after.begin(), group.after.end());
    } else if (group.after.empty()) {
      matching.removed.insert(matching.removed.end(), group.before.begin(), group.before.end());
    } else {
      matching.ambiguous.push_back(std::move(group));
    }
  }
  return matching;
}

KernelChange compare_kernels(const KernelReport& before, const KernelReport& after, const LaunchQuestion& launch) {
  KernelChange change = {.before = &before,
                         .after = &after,
                         .figures_before = figures_of(before, launch),
                         .figures_after = figures_of(after, launch)};
  for (const FigureDescription& each : figure_descriptions) {
    const std::optional<double> old_value = change.figures_before[each.figure];
    const std::optional<double> new_value = change.figures_after[each.figure];
    if (old_value && new_value && *old_value != *new_value) change.changed.push_back(each.figure);
  }
  for (FindingChange finding : pair_findings(before.findings, after.findings)) {
    finding.explains =
        std::ranges::any_of(change.changed, [&](Figure figure) { return bears_on(finding.latest().kind, figure); });
    if (is_worth_showing(finding, change)) change.findings.push_back(finding);
  }
  std::ranges::sort(change.findings, std::greater(), [](const FindingChange& finding) {
    return std::tie(finding.explains, finding.latest().cost, finding.latest().key);
  });
  return change;
}

}  // namespace heddle
