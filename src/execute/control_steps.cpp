// The steps that move lanes from one place in the code to another, or end them.

#include <fmt/format.h>

#include "execute/grid.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

void count_instructions(const Step* step, const Warp& warp) { warp.grid.count(step->extra, warp.active); }

[[noreturn]] void fault(const Step* step, const Warp& warp, std::string_view problem) {
  warp.grid.fault(warp, step, first_lane(warp.active), problem);
}

/// Returns the callee's first step.
const Step* open_call(const Step* step, Warp& warp, FunctionId callee, LaneMask lanes) {
  warp.grid.check_watch(warp, step, lanes);
  const Entry& entry = warp.code.entries[callee];
  const std::string& name = warp.grid.module.functions[callee].signature.name;
  if (!entry.is_reached) {
    warp.grid.fault(warp, step, first_lane(lanes), fmt::format("call to '{}', which the input does not define", name));
  }
  for (const unsigned lane : EachLane{lanes}) {
    std::vector<const Step*>& calls = warp.stacks[lane].calls;
    if (entry.is_recursive() && calls.size() >= entry.deepest) {
      warp.grid.fault(warp, step, lane,
                      fmt::format("stack overflow: '{}' is called more than {} calls deep", name, entry.deepest));
    }
    calls.push_back(step);
  }
  return warp.step_at(entry.step);
}

}  // namespace

const Step* jump(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  return warp.go_to(warp.step_at(step->operands[1]));
}

const Step* jump_back(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  warp.grid.check_watch(warp, step, warp.active);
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
  return warp.go_to(open_call(step, warp, FunctionId(step->form.immediate), warp.active));
}

const Step* call_indirect(const Step* step, Warp& warp) {
  const Module& module = warp.grid.module;
  const Lanes<uint64_t>& addresses = warp.lanes<uint64_t>(step->operands[0]);
  for (LaneMask rest = warp.active; rest != 0;) {
    const uint64_t address = addresses[first_lane(rest)];
    const uint64_t index = address - first_function_address;
    if (index >= module.functions.size()) {
      warp.grid.fault(warp, step, first_lane(rest),
                      fmt::format("call through the address {:#x}, where there is no function", address));
    }
    const FunctionId callee(static_cast<uint32_t>(index));
    const Signature& signature = module.functions[callee].signature;
    if (!pass_alike(signature, module.prototypes[PrototypeId(step->form.immediate)])) {
      warp.grid.fault(warp, step, first_lane(rest),
                      fmt::format("call to '{}' through a pointer of another type", signature.name));
    }
    const LaneMask alike = lanes_where(rest, [&](unsigned lane) { return addresses[lane] == address; });
    warp.make_ready({open_call(step, warp, callee, alike), alike});
    rest &= ~alike;
  }
  return warp.next_group();
}

const Step* enter(const Step* step, Warp& warp) {
  const Entry& entry = warp.code.entries[FunctionId(step->form.immediate)];
  if (!entry.is_recursive()) return step + 1;
  for (const unsigned lane : EachLane{warp.active}) {
    CallStack& stack = warp.stacks[lane];
    for (const Cell cell : entry.saved) stack.saved.push_back(warp.get(cell, lane));
    for (const MovingAddress& address : entry.addresses) {
      warp.set(address.place, Bank::wide, lane, address.first + (stack.calls.size() - 1) * address.stride);
    }
  }
  return step + 1;
}

/// Lanes that called from different places may have met in the callee.
const Step* return_to_caller(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  const Entry& entry = warp.code.entries[FunctionId(step->form.immediate)];
  for (const unsigned lane : EachLane{warp.active}) {
    CallStack& stack = warp.stacks[lane];
    for (size_t position = entry.saved.size(); position-- > 0; stack.saved.pop_back()) {
      warp.set(entry.saved[position], lane, stack.saved.back());
    }
    warp.make_ready({stack.calls.back() + 1, lane_bit(lane)});
    stack.calls.pop_back();
  }
  return warp.next_group();
}

const Step* end_thread(const Step* step, Warp& warp) {
  count_instructions(step, warp);
  if (FunctionId(step->form.immediate) != warp.code.kernel) {
    for (const unsigned lane : EachLane{warp.active}) warp.stacks[lane] = {};
  }
  warp.live &= ~warp.active;
  if (!warp.at_sync.empty()) release_synchronised_lanes(warp);
  return warp.next_group();
}

const Step* wait_for_earlier_blocks(const Step* step, Warp& warp) {
  warp.grid.wait_for_earlier_blocks();
  return step + 1;
}

const Step* trap(const Step* step, Warp& warp) { fault(step, warp, "trap"); }

const Step* reach_unreachable(const Step* step, Warp& warp) {
  fault(step, warp, "reached code that is marked unreachable");
}

/// Time is the number of instructions executed, so a run is repeatable.
const Step* read_clock(const Step* step, Warp& warp) {
  const uint64_t now = warp.grid.statistics.warp_instructions;
  for (const unsigned lane : EachLane{warp.active}) warp.set(step->result, bank_of(step->form.type), lane, now);
  return step + 1;
}

}  // namespace heddle::execute
