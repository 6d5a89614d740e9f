// The steps that move lanes from one place in the code to another, or end them.

#include <fmt/format.h>

#include "execute/grid.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

void count_instructions(const Step* step, const Warp& warp) {
  Statistics& statistics = warp.grid.statistics;
  statistics.warp_instructions += step->extra;
  statistics.thread_instructions +=
      uint64_t{step->extra} * (warp.active == all_lanes ? warp_size : std::popcount(warp.active));
}

[[noreturn]] void fault(const Step* step, const Warp& warp, std::string_view problem) {
  warp.grid.fault(warp, step, first_lane(warp.active), problem);
}

}  // namespace

const Step* jump(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  return warp.go_to(warp.step_at(step->operands[1]));
}

const Step* jump_back(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  const uint64_t limit = warp.grid.launch.instruction_limit;
  if (warp.grid.statistics.warp_instructions > limit) [[unlikely]] {
    fault(step, warp, fmt::format("still running after the limit of {} instructions", limit));
  }
  const Step* target = warp.step_at(step->operands[1]);
  return --warp.turn_left > 0 ? warp.go_to(target) : warp.yield(target);
}

const Step* branch(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  const LaneMask taken = warp.mask(step->operands[0]) & warp.active;
  if (taken == warp.active) return warp.go_to(warp.step_at(step->operands[1]));
  if (taken == 0) return warp.go_to(warp.step_at(step->operands[2]));
  warp.make_ready({warp.step_at(step->operands[1]), taken});
  warp.make_ready({warp.step_at(step->operands[2]), warp.active & ~taken});
  return warp.next_group();
}

const Step* call(const Step* step, Warp& warp) {
  Lanes<uint32_t> return_steps;
  return_steps.fill(static_cast<uint32_t>(step + 1 - warp.step_at(0)));
  warp.write(step->result, return_steps);
  return warp.go_to(warp.step_at(step->operands[1]));
}

/// Lanes that called from different places may have met in the callee.
const Step* return_to_caller(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  const Lanes<uint32_t>& targets = warp.lanes<uint32_t>(step->operands[0]);
  for (LaneMask rest = warp.active; rest != 0;) {
    const uint32_t target = targets[first_lane(rest)];
    const LaneMask alike = lanes_where(rest, [&](unsigned lane) { return targets[lane] == target; });
    warp.make_ready({warp.step_at(target), alike});
    rest &= ~alike;
  }
  return warp.next_group();
}

const Step* end_thread(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  warp.live &= ~warp.active;
  if (!warp.at_sync.empty()) release_synchronised_lanes(warp);
  return warp.next_group();
}

const Step* trap(const Step* step, Warp& warp) { fault(step, warp, "trap"); }

const Step* reach_unreachable(const Step* step, Warp& warp) {
  fault(step, warp, "reached code that is marked unreachable");
}

const Step* call_undefined(const Step* step, Warp& warp) {
  const Function& callee = warp.grid.module.functions[FunctionId(step->form.immediate)];
  fault(step, warp, fmt::format("call to '{}', which the input does not define", callee.signature.name));
}

/// Time is the number of instructions executed, so a run is repeatable.
const Step* read_clock(const Step* step, Warp& warp) {
  const uint64_t now = warp.grid.statistics.warp_instructions;
  for (const unsigned lane : EachLane{warp.active}) warp.set(step->result, bank_of(step->form.type), lane, now);
  return step + 1;
}

}  // namespace heddle::execute
