// The report for people, within 80 columns.

#include <fmt/core.h>

#include <algorithm>

#include "report/report.h"

namespace heddle {
namespace {

constexpr size_t widest_name = 24;

template <typename Figure>
std::string row(std::string_view name, size_t name_width, const std::array<Figure, 6>& figures) {
  // A long name has a line to itself.
  const std::string label = name.size() > name_width ? fmt::format("{}\n{:{}}", name, "", name_width)
                                                     : fmt::format("{:{}}", name, name_width);
  return fmt::format("{} {:>10} {:>7} {:>7} {:>7} {:>9} {:>9}\n", label, figures[0], figures[1], figures[2], figures[3],
                     figures[4], figures[5]);
}

std::string resource_table(const Report& report) {
  size_t width = std::string_view("kernel").size();
  for (const KernelReport& kernel : report.kernels) {
    if (kernel.name.size() <= widest_name) width = std::max(width, kernel.name.size());
  }
  std::string text;
  const KernelReport* previous = nullptr;
  for (const KernelReport& kernel : report.kernels) {
    const Resources& resources = kernel.resources;
    if (previous == nullptr || previous->file != kernel.file) {
      const std::string source =
          resources.spill_store_bytes ? "measured by " + resources.measured_by : "estimated without ptxas";
      text += fmt::format("{}{} on {}, {}; memory in bytes\n\n", previous == nullptr ? "" : "\n", kernel.file,
                          report.chip->name, source);
      text +=
          row<std::string_view>("kernel", width, {"registers", "local", "spilt", "shared", "constant", "max block"});
    }
    previous = &kernel;
    text += row<std::string>(kernel.name, width,
                             {std::to_string(resources.registers), std::to_string(resources.local_bytes),
                              resources.spill_store_bytes ? std::to_string(*resources.spill_store_bytes) : "?",
                              std::to_string(resources.shared_bytes), std::to_string(resources.constant_bytes),
                              std::to_string(max_threads(kernel, *report.chip))});
  }
  return text;
}

std::string launch_answers(const Report& report) {
  std::string text = "\n";
  for (const KernelReport& kernel : report.kernels) {
    const std::optional<std::string> obstacle = launch_obstacle(kernel, *report.chip, *report.launch);
    text += fmt::format("{}: the launch {}\n", kernel.name, obstacle ? "does not fit: " + *obstacle : "fits");
  }
  return text;
}

bool is_alike(const BlockDepth& a, const BlockDepth& b) {
  return a.loops == b.loops && a.divergent == b.divergent && a.uniform == b.uniform;
}

/// Consecutive blocks with the same depths share a line.
std::string block_table(const KernelReport& kernel) {
  const IdVector<BlockId, BlockDepth>& blocks = *kernel.blocks;
  std::string text = fmt::format("\nblocks of {}\n  {:14} loops  divergent  uniform\n", kernel.name, "");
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

}  // namespace

std::string format_text(const Report& report) {
  if (report.kernels.empty()) return "There are no kernels.\n";
  std::string text = resource_table(report);
  if (report.launch) text += launch_answers(report);
  for (const KernelReport& kernel : report.kernels) {
    if (kernel.blocks) text += block_table(kernel);
  }
  return text;
}

}  // namespace heddle
