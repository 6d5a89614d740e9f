// Register pressure at each instruction, its peak, and the values that are live there.
#include "report/pressure.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/liveness.h"
#include "analysis/provenance.h"
#include "report/finders.h"

namespace heddle {
namespace {

using Widths = IdVector<Value, uint8_t>;

/// Keeps the set of live values while it walks blocks from their ends.
class LiveSet {
 public:
  LiveSet(const Function& function, const Widths& widths)
      : function_(function), widths_(widths), liveness_(function), live_during_(function.value_count()) {}

  /// Calls `visit(instruction, registers)` with the set as it is just before each instruction, until it returns false.
  void walk(BlockId block, const auto& visit) {
    ++walk_;
    uint32_t registers = 0;
    const auto use = [&](Value value) {
      if (std::exchange(live_during_[value], walk_) != walk_) registers += widths_[value];
    };
    const Terminator& end = function_.blocks[block].terminator;
    for (const Edge& edge : end.edges()) std::ranges::for_each(liveness_.live_in(edge.target), use);
    for_each_use(end, use);
    for (const Value instruction : function_.blocks[block].body | std::views::reverse) {
      for (const Value result : function_.results(instruction)) {
        if (std::exchange(live_during_[result], 0) == walk_) registers -= widths_[result];
      }
      std::ranges::for_each(function_.operands(instruction), use);
      if (!visit(instruction, registers)) return;
    }
  }

  [[nodiscard]] ValueList values() const {
    ValueList live;
    for (const Value value : live_during_.ids()) {
      if (live_during_[value] == walk_ && widths_[value] != 0) live.push_back(value);
    }
    return live;
  }

 private:
  const Function& function_;
  const Widths& widths_;
  Liveness liveness_;
  IdVector<Value, uint32_t> live_during_;
  uint32_t walk_ = 0;
};

Widths widths_of(const Function& function) {
  Widths widths(function.value_count());
  for (const Value value : widths.ids())
    widths[value] = function.is_leaf(value) ? 0 : registers_for(function.type(value));
  return widths;
}

/// An access adds a constant offset itself. NVIDIA's instructions read a kernel's arguments in place, and AMD keeps all
/// that is uniform in scalar registers.
Widths widths_on(const Study& study, const Chip& chip) {
  const Function& function = study.function;
  Widths widths = widths_of(function);
  for (const Value value : widths.ids()) {
    const BlockId home = study.homes[value];
    if (function.op(value) == Op::offset && function.is_constant(function.operand(value, 1))) widths[value] = 0;
    if (!home || study.divergence.is_divergent(value, home)) continue;
    const Op op = function.op(value);
    const bool is_converted = op == Op::to_address || op == Op::to_integer || op == Op::cast_space;
    const bool is_argument = (op == Op::parameter && home == entry_block) ||
                             (op == Op::load && function.type(function.operand(value, 0)) == Type::parameter_address) ||
                             (is_converted && widths[function.operand(value, 0)] == 0);
    if (is_argument || chip.is_amd()) widths[value] = 0;
  }
  return widths;
}

/// Live values of one sort from one line.
struct LiveGroup {
  SourcePosition position;
  std::string_view noun;
  std::string_view verb;
  uint32_t count = 0;
  uint32_t registers = 0;
};

LiveGroup group_of(const Study& study, Value value) {
  const Function& function = study.function;
  LiveGroup group = {.noun = is_address(function.type(value)) ? "address" : "value",
                     .verb = "computed",
                     .count = 1,
                     .registers = registers_for(function.type(value))};
  const BlockId home = study.homes[value];
  if (function.op(value) == Op::parameter && home != entry_block) {
    const ValueList& parameters = function.blocks[home].parameters;
    const size_t position = std::ranges::find(parameters, value) - parameters.begin();
    const Value latest = edge_at(function, study.predecessors[home].back()).arguments[position];
    if (study.divergence.loops().is_header(home)) group.verb = "carried round a loop and set";
    if (!function.is_leaf(latest)) value = latest;
  } else if (function.op(value) == Op::parameter) {
    group.verb = "received";
  } else if (function.op(value) == Op::load ||
             (function.op(value) == Op::result && function.op(function.operand(value, 0)) == Op::load)) {
    group.verb = "loaded";
  }
  group.position = study.position(value);
  group.position.column = 0;
  return group;
}

std::vector<LiveGroup> live_groups(const PressurePeak& peak) {
  std::vector<LiveGroup> singles;
  for (const Value value : peak.live) singles.push_back(group_of(*peak.study, value));
  const auto key = [](const LiveGroup& group) {
    return std::tie(group.position.file, group.position.line, group.noun, group.verb);
  };
  std::ranges::sort(singles, {}, key);
  std::vector<LiveGroup> groups;
  for (LiveGroup& single : singles) {
    if (groups.empty() || key(groups.back()) != key(single)) {
      groups.push_back(std::move(single));
    } else {
      ++groups.back().count;
      groups.back().registers += single.registers;
    }
  }
  std::ranges::sort(groups, {},
                    [&](const LiveGroup& group) { return std::pair(-int64_t{group.registers}, key(group)); });
  return groups;
}

std::string_view advice_for(const LiveGroup& largest) {
  if (largest.noun == "address") {
    return "Keep fewer addresses alive: share one 32-bit index between the arrays, and add it where it is used.";
  }
  if (largest.verb == "loaded") return "Load values nearer to their use, or unroll less, so that fewer wait at once.";
  if (largest.verb.starts_with("carried")) {
    return "Carry less round the loop: give each thread a smaller tile, split the loop, or keep a part in shared "
           "memory.";
  }
  return "Compute values nearer to their use, recompute cheap ones, and use 32-bit types where they are enough.";
}

}  // namespace

IdVector<Value, uint32_t> pressure_at_instructions(const Study& study, const Chip& chip) {
  const Function& function = study.function;
  IdVector<Value, uint32_t> pressures(function.value_count());
  const Widths widths = widths_on(study, chip);
  LiveSet live(function, widths);
  for (const BlockId block : function.blocks.ids()) {
    live.walk(block, [&](Value instruction, uint32_t registers) {
      pressures[instruction] = registers;
      return true;
    });
  }
  return pressures;
}

PressurePeak find_pressure_peak(const Studies& studies, const Chip& chip) {
  PressurePeak peak;
  for (const Study& study : studies) {
    const Widths widths = widths_on(study, chip);
    LiveSet live(study.function, widths);
    for (const BlockId block : study.function.blocks.ids()) {
      live.walk(block, [&](Value instruction, uint32_t registers) {
        // Of equal peaks, the one that runs most often.
        const bool is_higher =
            registers == peak.registers
                ? peak.instruction && study.frequency(block) > peak.study->frequency(peak.instruction)
                : registers > peak.registers;
        if (is_higher) peak = {.study = &study, .instruction = instruction, .registers = registers};
        return true;
      });
    }
    if (peak.study != &study) continue;
    live.walk(study.homes[peak.instruction],
              [&](Value instruction, uint32_t) { return instruction != peak.instruction; });
    peak.live = live.values();
  }
  return peak;
}

Finding describe_pressure(const PressurePeak& peak, const KernelReport& kernel) {
  constexpr size_t most_worded = 3;
  Finding finding = peak.study->finding_at(FindingKind::register_pressure, peak.instruction);
  finding.message =
      fmt::format("Register pressure is highest here: {} live at once, in about {}. The kernel is given {}.",
                  counted(peak.live.size(), "value") + (peak.live.size() == 1 ? " is" : " are"),
                  counted(peak.registers, "register"), kernel.resources.registers);
  const std::vector<LiveGroup> groups = live_groups(peak);
  const size_t worded = std::min(groups.size(), most_worded);
  for (size_t index = 0; index < groups.size(); ++index) {
    const LiveGroup& group = groups[index];
    const std::string what = fmt::format("{} {}", counted(group.count, group.noun), group.verb);
    finding.related.push_back(
        {group.position, fmt::format("{} here, in {}", what, counted(group.registers, "register"))});
    if (index >= worded) continue;
    const std::string_view opening = groups.size() > worded ? " Among them are " : " They are ";
    finding.message += fmt::format("{}{} at {}{}",
                                   index == 0            ? opening
                                   : index + 1 == worded ? " and "
                                                         : ", ",
                                   what, place_from(group.position, finding.position), index + 1 == worded ? "." : "");
  }
  finding.advice = advice_for(groups.front());
  if (!peak.fills(kernel.resources.registers)) {
    finding.message += " The other registers go to scheduling, unrolling and calls.";
    finding.advice = "Set launch bounds or a limit on registers, which these few values can meet without spills.";
  }
  return finding;
}

}  // namespace heddle
