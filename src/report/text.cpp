// The report for people, within 80 columns.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "report/names.h"
#include "report/report.h"
#include "support/error.h"

namespace heddle {
namespace {

constexpr size_t line_width = 80;

/// Leaves out what is nested that deeply in angle brackets.
std::string without_nesting(std::string_view name, int limit) {
  std::string kept;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '>' && depth > 0) --depth;
    if (depth < limit) kept += letter;
    if (letter == '<' && ++depth == limit) kept += "...";
  }
  return kept;
}

std::string without_scopes(std::string_view name) {
  std::string kept;
  for (size_t end = name.find("::"); end != std::string_view::npos; end = name.find("::")) {
    const std::string_view before = name.substr(0, end);
    // A member of a template keeps its class.
    kept += before.ends_with('>') ? name.substr(0, end + 2) : before.substr(0, before.find_last_of("<(, ") + 1);
    name.remove_prefix(end + 2);
  }
  return kept += name;
}

/// Drops namespaces first, then the innermost template arguments, and then the middle.
std::string shortened(std::string name) {
  constexpr int deepest = 8;
  if (name.size() > line_width) name = without_scopes(name);
  for (int limit = deepest; limit > 1 && name.size() > line_width; --limit) name = without_nesting(name, limit);
  if (name.size() <= line_width) return name;
  constexpr std::string_view gap = " ... ";
  const size_t earliest = name.size() - line_width / 3;
  const size_t space = name.find(' ', earliest);
  const std::string tail = name.substr(space == std::string::npos ? earliest : space + 1);
  return fmt::format("{}{}{}", name.substr(0, line_width - tail.size() - gap.size()), gap, tail);
}

/// Of the kernels of one file and target. Parameters tell overloads apart, and a number those that still look alike.
std::vector<std::string> labels_of(std::span<const KernelReport> kernels) {
  const auto bare = [](const KernelReport& kernel) { return without_parameters(kernel.readable_name); };
  std::vector<std::string> names;
  for (const KernelReport& kernel : kernels) {
    const bool is_overloaded = std::ranges::count(kernels, bare(kernel), bare) > 1;
    names.push_back(shortened(is_overloaded ? kernel.readable_name : std::string(bare(kernel))));
  }
  std::vector<std::string> labels = names;
  for (size_t index = 0; index < names.size(); ++index) {
    if (std::ranges::count(names, names[index]) == 1) continue;
    const auto earlier = std::count(names.begin(), names.begin() + static_cast<ptrdiff_t>(index), names[index]);
    labels[index] = shortened(fmt::format("{} #{}", names[index], earlier + 1));
  }
  return labels;
}

struct Cell {
  std::string_view heading;
  size_t width = 0;
  std::string figure;
};

std::vector<Cell> cells_of(const KernelReport& kernel, const LaunchQuestion& launch) {
  const Resources& resources = kernel.resources;
  std::vector<Cell> cells;
  auto add = [&](std::string_view heading, size_t width, std::optional<uint64_t> figure) {
    cells.push_back({heading, width, figure ? std::to_string(*figure) : "?"});
  };
  if (kernel.target->is_amd()) {
    add("vector", 7, resources.registers);
    add("scalar", 6, resources.wave ? std::optional(resources.wave->scalar_registers) : std::nullopt);
  } else {
    add("registers", 10, resources.registers);
  }
  add("local", 6, resources.local_bytes);
  add("spilt", 6, resources.spill_store_bytes);
  add("shared", 6, resources.shared_bytes);
  add("constant", 8, resources.constant_bytes);
  add("max block", 9, max_threads(kernel, *kernel.target));
  const Occupancy occupancy = occupancy_of(*kernel.target, occupancy_needs(kernel, launch));
  cells.push_back({"occupancy", 9, fmt::format("{}%", percentage(occupancy.warps, occupancy.most_warps))});
  return cells;
}

template <typename Text>
std::string row(std::string_view name, size_t name_width, const std::vector<Cell>& cells, Text Cell::* content) {
  // A long name has a line to itself.
  std::string text = name.size() > name_width ? fmt::format("{}\n{:{}}", name, "", name_width)
                                              : fmt::format("{:{}}", name, name_width);
  for (const Cell& cell : cells) text += fmt::format(" {:>{}}", cell.*content, cell.width);
  return text + '\n';
}

std::string resource_table(std::span<const KernelReport> kernels, const std::vector<std::string>& labels,
                           const LaunchQuestion& launch) {
  const KernelReport& first = kernels.front();
  const std::string& source = first.resources.measured_by;
  std::string text = wrapped(fmt::format("{} on {}, {}", first.file, first.target->name,
                                         source == "estimate" ? "estimated without ptxas" : "measured by " + source),
                             0, 2);
  text += fmt::format("Memory is in bytes. Occupancy is for blocks of {}.\n",
                      launch.block ? std::to_string(thread_count(*launch.block))
                                   : fmt::format("{}, or as launch bounds allow", usual_block));
  const std::vector<Cell> headings = cells_of(first, launch);
  size_t room = line_width;
  for (const Cell& cell : headings) room -= 1 + cell.width;
  size_t width = std::string_view("kernel").size();
  for (const std::string& label : labels) {
    if (label.size() <= room) width = std::max(width, label.size());
  }
  text += '\n' + row("kernel", width, headings, &Cell::heading);
  for (size_t index = 0; index < kernels.size(); ++index) {
    text += row(labels[index], width, cells_of(kernels[index], launch), &Cell::figure);
  }
  return text;
}

std::string launch_answer(const KernelReport& kernel, const std::string& label, const LaunchQuestion& launch) {
  const Chip& chip = *kernel.target;
  const std::optional<std::string> obstacle = launch_obstacle(kernel, chip, launch);
  const std::string answer =
      obstacle ? "does not fit: " + *obstacle
               : "fits, and " + occupancy_in_words(occupancy_of(chip, occupancy_needs(kernel, launch)), chip);
  return wrapped(fmt::format("{}: the launch {}", label, answer), 0, 2);
}

std::string finding_text(const Finding& finding) {
  const SourcePosition& position = finding.position;
  const std::string_view file = std::string_view(position.file).substr(position.file.starts_with("./") ? 2 : 0);
  std::string text =
      '\n' + wrapped(fmt::format("{}: {} ({})", format_position(file, position.line, position.column),
                                 describe(finding.kind).id, finding.is_measured ? "measured" : "estimated"),
                     2, 4);
  text += wrapped(finding.message, 4, 4) + wrapped("Fix: " + finding.advice, 4, 4);
  if (finding.is_removed_by_heddle) {
    text +=
        fmt::format("    Heddle's optimiser {} this.\n", *finding.is_removed_by_heddle ? "removes" : "does not remove");
  }
  return text;
}

/// The stack is always accounted for. Of the rest, a few of each kind make the point.
std::string findings_text(const KernelReport& kernel, bool lists_all) {
  constexpr size_t most_of_a_kind = 3;
  std::array<size_t, finding_descriptions.size()> counts = {};
  size_t omitted = 0;
  std::string text;
  for (const Finding& finding : kernel.findings) {
    if (lists_all || is_part_of_stack(finding.kind) || ++counts[static_cast<size_t>(finding.kind)] <= most_of_a_kind) {
      text += finding_text(finding);
    } else {
      ++omitted;
    }
  }
  if (omitted != 0) text += fmt::format("\n  --all shows {} more of these kinds.\n", omitted);
  return text;
}

bool is_alike(const BlockDepth& a, const BlockDepth& b) {
  return a.loops == b.loops && a.divergent == b.divergent && a.uniform == b.uniform;
}

/// Consecutive blocks with the same depths share a line.
std::string block_table(const KernelReport& kernel) {
  const IdVector<BlockId, BlockDepth>& blocks = *kernel.blocks;
  std::string text = fmt::format("\n  {:14} loops  divergent  uniform\n", "blocks");
  for (BlockId first(0); first.index < blocks.size();) {
    BlockId last = first;
    while (last.index + 1 < blocks.size() && is_alike(blocks[last.plus(1)], blocks[first])) last = last.plus(1);
    const std::string names =
        last == first ? fmt::format("b{}", first.index) : fmt::format("b{}-b{}", first.index, last.index);
    const BlockDepth& depth = blocks[first];
    text += fmt::format("  {:14} {:5}  {:9}  {:7}\n", names, depth.loops, depth.divergent, depth.uniform);
    first = last.plus(1);
  }
  return text;
}

std::string section(std::span<const KernelReport> kernels, const Report& report, const TextOptions& options) {
  const std::vector<std::string> labels = labels_of(kernels);
  std::string text = resource_table(kernels, labels, report.launch.value_or(LaunchQuestion()));
  if (report.launch) {
    text += '\n';
    for (size_t index = 0; index < kernels.size(); ++index)
      text += launch_answer(kernels[index], labels[index], *report.launch);
  }
  for (size_t index = 0; index < kernels.size(); ++index) {
    const KernelReport& kernel = kernels[index];
    std::string details = findings_text(kernel, options.lists_all_findings);
    if (options.lists_blocks && kernel.blocks) details += block_table(kernel);
    if (!details.empty()) text += fmt::format("\n{}\n{}", labels[index], details);
  }
  return text;
}

}  // namespace

std::string wrapped(std::string_view text, size_t indent, size_t later_indent) {
  std::string lines;
  for (; !text.empty(); indent = later_indent) {
    size_t end = text.size() <= line_width - indent ? text.size() : text.rfind(' ', line_width - indent);
    if (end == std::string_view::npos) end = std::min(text.find(' '), text.size());
    lines += fmt::format("{:{}}{}\n", "", indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string format_text(const Report& report, const TextOptions& options) {
  if (report.kernels.empty()) return "There are no kernels.\n";
  std::string text;
  for (auto first = report.kernels.begin(); first != report.kernels.end();) {
    const auto last = std::find_if(first, report.kernels.end(), [&](const KernelReport& kernel) {
      return kernel.file != first->file || kernel.target != first->target;
    });
    text += (text.empty() ? "" : "\n") + section({first, last}, report, options);
    first = last;
  }
  return text;
}

}  // namespace heddle
