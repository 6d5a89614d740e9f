// What `diff` and `check` print for people.

#include <fmt/format.h>

#include <algorithm>

#include "compare/check.h"
#include "compare/diff.h"
#include "report/names.h"
#include "report/study.h"
#include "support/error.h"

namespace heddle {
namespace {

std::string position_text(const SourcePosition& position) {
  return format_position(position.file, position.line, position.column);
}

std::string title_of(const KernelReport& kernel) {
  return fmt::format("{} on {}", kernel.readable_name, kernel.target->name);
}

std::string assembler_of(const KernelReport& kernel) {
  return describe_assembler(kernel.resources.measured_by, kernel.ptxas_flags);
}

std::string figure_line(const KernelChange& change, Figure figure) {
  const double before = *change.figures_before[figure];
  const double after = *change.figures_after[figure];
  return fmt::format("  {:24} {:>7} -> {:7} {}\n", describe(figure).label, format_figure(figure, before),
                     format_figure(figure, after), is_worse(figure, after, before) ? "worse" : "better");
}

std::string finding_lines(const FindingChange& change) {
  constexpr size_t indent = 4;
  const Finding& finding = change.latest();
  std::string text =
      fmt::format("  {}: {}: {}\n", change.status(), position_text(finding.position), describe(finding.kind).title);
  text += wrapped(finding.message, indent, indent);
  if (change.after == nullptr) return text;
  if (change.before != nullptr) text += wrapped("Before: " + change.before->message, indent, indent);
  return finding.advice.empty() ? text : text + wrapped("Fix: " + finding.advice, indent, indent);
}

std::string change_lines(const KernelChange& change) {
  const KernelReport& before = *change.before;
  const KernelReport& after = *change.after;
  std::string text = title_of(after) + '\n';
  if (title_of(before) != title_of(after)) text += fmt::format("  was {}\n", title_of(before));
  for (const Figure figure : change.changed) text += figure_line(change, figure);
  if (assembler_of(before) != assembler_of(after)) {
    text += fmt::format("  measured by '{}', and before by '{}'\n", assembler_of(after), assembler_of(before));
  } else if (after.resources.measured_by == "estimate") {
    text += "  These are estimates, made without ptxas.\n";
  }
  for (const FindingChange& finding : change.findings) text += finding_lines(finding);
  for (const KernelReport* kernel : {&before, &after}) {
    if (!kernel->blocks) text += fmt::format("  {} has no PTX of it that Heddle can explain.\n", kernel->file);
  }
  return text + '\n';
}

/// Its registers, and what memory it has.
std::string summary_of(const KernelReport& kernel) {
  const Figures figures = figures_of(kernel, {});
  std::vector<std::string> parts;
  for (const Figure figure : {Figure::registers, Figure::local, Figure::spill_stores, Figure::shared}) {
    if (figures[figure] > 0) parts.push_back(fmt::format("{:.0f} {}", *figures[figure], describe(figure).label));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string unpaired_lines(const Diff& diff) {
  std::string text;
  auto list = [&](std::string_view status, const Build& build, const std::vector<size_t>& indices) {
    for (const size_t index : indices) {
      text += fmt::format("{}: {}\n  {}\n", status, title_of(build.kernels[index]), summary_of(build.kernels[index]));
    }
  };
  list("added", diff.after, diff.matching.added);
  list("removed", diff.before, diff.matching.removed);
  for (const Ambiguity& group : diff.matching.ambiguous) {
    text += fmt::format("ambiguous: {}\n", title_of(diff.after.kernels[group.after.front()]));
    for (const size_t index : group.before) text += fmt::format("  old: {}\n", summary_of(diff.before.kernels[index]));
    for (const size_t index : group.after) text += fmt::format("  new: {}\n", summary_of(diff.after.kernels[index]));
  }
  return text.empty() ? text : text + '\n';
}

/// A name too long for its column has a line to itself.
std::string check_row(std::string_view name, const std::array<std::string, 7>& cells) {
  constexpr size_t name_width = 22;
  constexpr std::array<size_t, 7> widths = {9, 6, 6, 6, 6, 9, 6};
  std::string row = name.size() > name_width ? fmt::format("{}\n{:{}}", name, "", name_width)
                                             : fmt::format("{:{}}", name, name_width);
  for (size_t index = 0; index < cells.size(); ++index) row += fmt::format(" {:>{}}", cells[index], widths[index]);
  return row + '\n';
}

std::string check_row(const KernelReport& kernel, const KernelVerdict& verdict) {
  auto cell = [&](Figure figure) { return format_figure(figure, verdict.figures[figure]); };
  return check_row(kernel.readable_name,
                   {cell(Figure::registers), cell(Figure::local), cell(Figure::spill_stores), cell(Figure::spill_loads),
                    cell(Figure::shared), cell(Figure::occupancy), verdict.violations.empty() ? "ok" : "FAILS"});
}

}  // namespace

std::string format_text(const Diff& diff) {
  const Matching& matching = diff.matching;
  std::string text;
  size_t changed = 0;
  for (const KernelPair& pair : matching.pairs) {
    const KernelChange change =
        compare_kernels(diff.before.kernels[pair.before], diff.after.kernels[pair.after], diff.launch);
    if (!change.is_change()) continue;
    ++changed;
    text += change_lines(change);
  }
  text += unpaired_lines(diff);
  text += fmt::format("{} changed, {} unchanged", counted(changed, "kernel"), matching.pairs.size() - changed);
  if (!matching.added.empty()) text += fmt::format(", {} added", matching.added.size());
  if (!matching.removed.empty()) text += fmt::format(", {} removed", matching.removed.size());
  if (!matching.ambiguous.empty()) text += ", " + counted(matching.ambiguous.size(), "ambiguous name");
  return text + ".\n";
}

std::string format_text(const Check& check) {
  std::vector<std::string> headings;
  std::vector<std::string> tables;
  for (size_t index = 0; index < check.kernels.size(); ++index) {
    const KernelReport& kernel = check.kernels[index];
    const std::string heading = fmt::format("{} on {}, by {}", kernel.file, kernel.target->name, assembler_of(kernel));
    const size_t place = std::ranges::find(headings, heading) - headings.begin();
    if (place == headings.size()) {
      headings.push_back(heading);
      tables.push_back(fmt::format("{}\n\n{:>46}{:>7}\n", heading, "spill", "spill") +
                       check_row("kernel", {"registers", "stack", "stores", "loads", "shared", "occupancy", "result"}));
    }
    tables[place] += check_row(kernel, check.verdicts[index]);
  }
  return fmt::format("{}\n{} checked, {} failing.\n", fmt::join(tables, "\n"), counted(check.kernels.size(), "kernel"),
                     check.failures().size());
}

std::string describe_violation(const KernelReport& kernel, const Figures& figures, const Violation& violation) {
  const Figure figure = violation.figure;
  const std::string start =
      fmt::format("{} has {} {}", title_of(kernel), format_figure(figure, figures[figure]), describe(figure).label);
  if (violation.limit.source == LimitSource::new_kernel) return start + ", and is not in the baseline";
  return fmt::format("{}; the {} is {}", start, violation.limit.source == LimitSource::budget ? "budget" : "baseline",
                     format_figure(figure, violation.limit.value));
}

std::string format_diagnostics(const Check& check) {
  std::string text;
  for (const size_t index : check.failures()) {
    const KernelReport& kernel = check.kernels[index];
    std::vector<const Finding*> shown;
    for (const Violation& violation : check.verdicts[index].violations) {
      const SourcePosition& rule = violation.limit.rule;
      text += fmt::format("{}: error: {}\n", rule.file.empty() ? kernel.file : position_text(rule),
                          describe_violation(kernel, check.verdicts[index].figures, violation));
      for (const Finding* cause : causes_of(kernel, violation.figure)) {
        if (std::ranges::count(shown, cause) != 0) continue;
        shown.push_back(cause);
        text += fmt::format("{}: note: {} {}\n", position_text(cause->position), cause->message, cause->advice);
      }
    }
  }
  return text;
}

}  // namespace heddle
