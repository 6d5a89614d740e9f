// The steps at which threads wait for each other: barriers, and PTX's `.sync` operations within a warp.
//
// The lanes that a `.sync` mask names may arrive at different times and even at different steps. They meet if the
// operation and the mask are the same.

#include <fmt/format.h>

#include "execute/grid.h"
#include "execute/sanitizer.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

struct ShuffleSource {
  unsigned lane;
  bool is_in_range;
};

/// `control` holds the clamp in its low byte, and in the next the bits of a lane's number that pick its segment.
ShuffleSource shuffle_source(ShuffleMode mode, int lane, uint32_t operand, uint32_t control) {
  const int distance = static_cast<int>(operand & 31);
  const int segment = static_cast<int>(control >> 8 & 31);
  const int bound = (lane & segment) | (static_cast<int>(control & 31) & ~segment);
  int source = 0;
  switch (mode) {
    case ShuffleMode::up: source = lane - distance; break;
    case ShuffleMode::down: source = lane + distance; break;
    case ShuffleMode::butterfly: source = lane ^ distance; break;
    case ShuffleMode::index: source = (lane & segment) | (distance & ~segment); break;
  }
  const bool is_in_range = mode == ShuffleMode::up ? source >= bound : source <= bound;
  return {static_cast<unsigned>(is_in_range ? source : lane), is_in_range};
}

void complete_shuffle(const Warp& warp, std::span<const Group> groups) {
  Lanes<uint32_t> offered = {};
  for (const auto& [step, lanes] : groups) {
    for (const unsigned lane : EachLane{lanes}) offered[lane] = warp.lanes<uint32_t>(step->operands[1])[lane];
  }
  for (const auto& [step, lanes] : groups) {
    const Lanes<uint32_t>& controls = warp.lanes<uint32_t>(warp.code.value_lists[step->extra]);
    const Register in_range = warp.code.value_lists[step->extra + 1];
    for (const unsigned lane : EachLane{lanes}) {
      const ShuffleSource source =
          shuffle_source(static_cast<ShuffleMode>(step->form.immediate), static_cast<int>(lane),
                         warp.lanes<uint32_t>(step->operands[2])[lane], controls[lane]);
      warp.lanes<uint32_t>(step->result)[lane] = offered[source.lane];
      if (in_range != no_register) warp.set(in_range, Bank::mask, lane, source.is_in_range ? 1 : 0);
    }
  }
}

uint64_t vote_result(VoteMode mode, LaneMask voters, LaneMask ayes) {
  if (mode == VoteMode::ballot || mode == VoteMode::any) return ayes;
  return ayes == voters || (mode == VoteMode::uniform && ayes == 0) ? 1 : 0;
}

void complete_vote(const Warp& warp, std::span<const Group> groups) {
  LaneMask present = 0;
  LaneMask ayes = 0;
  for (const auto& [step, lanes] : groups) {
    present |= lanes;
    ayes |= warp.mask(step->operands[1]) & lanes;
  }
  for (const auto& [step, lanes] : groups) {
    for (const unsigned lane : EachLane{lanes}) {
      const LaneMask voters = warp.lanes<uint32_t>(step->operands[0])[lane] & present;
      warp.set(step->result, bank_of(step->form.type), lane,
               vote_result(static_cast<VoteMode>(step->form.immediate), voters, ayes & voters));
    }
  }
}

/// The lanes may be at different instructions, each with its own registers.
void complete_exchange(const Warp& warp, std::span<const Group> groups) {
  Lanes<uint64_t> offered = {};
  LaneMask present = 0;
  for (const auto& [step, lanes] : groups) {
    present |= lanes;
    const Cell cell = warp.code.operations[step->extra].offered;
    for (const unsigned lane : EachLane{lanes}) offered[lane] = warp.get(cell, lane);
  }
  for (const auto& [step, lanes] : groups) {
    const Operation& operation = warp.code.operations[step->extra];
    if (!operation.exchange) continue;
    for (const unsigned lane : EachLane{lanes}) {
      const Exchanged got = operation.exchange(offered, warp.lanes<uint32_t>(step->operands[0])[lane] & present, lane);
      warp.set(operation.results[0], lane, got.value);
      if (operation.results.size() > 1) warp.set(operation.results[1], lane, got.holds ? 1 : 0);
    }
  }
}

void complete(const Warp& warp, std::span<const Group> groups) {
  if (warp.grid.sanitizer) warp.grid.sanitizer->meet(warp, groups);
  const Op op = groups.front().step->form.op;
  if (op == Op::shuffle) complete_shuffle(warp, groups);
  if (op == Op::vote) complete_vote(warp, groups);
  if (op == Op::opaque) complete_exchange(warp, groups);
}

/// The parked lanes that wait for the same operation as one lane at `step`, if no live lane of its mask is missing.
std::vector<Group> complete_meeting(const Warp& warp, const Step* step, unsigned lane) {
  const LaneMask members = warp.lanes<uint32_t>(step->operands[0])[lane];
  std::vector<Group> meeting;
  LaneMask present = 0;
  for (const Group& group : warp.at_sync) {
    if (group.step->form.op != step->form.op || group.step->form.immediate != step->form.immediate) continue;
    const Lanes<uint32_t>& masks = warp.lanes<uint32_t>(group.step->operands[0]);
    const LaneMask alike = lanes_where(group.lanes, [&](unsigned other) { return masks[other] == members; });
    if (alike != 0) meeting.push_back({group.step, alike});
    present |= alike;
  }
  if (present != (members & warp.live)) meeting.clear();
  return meeting;
}

}  // namespace

unsigned shuffled_lane(const Step* step, const Warp& warp, unsigned lane) {
  const uint32_t operand = warp.lanes<uint32_t>(step->operands[2])[lane];
  const uint32_t control = warp.lanes<uint32_t>(warp.code.value_lists[step->extra])[lane];
  return shuffle_source(static_cast<ShuffleMode>(step->form.immediate), static_cast<int>(lane), operand, control).lane;
}

void release_synchronised_lanes(Warp& warp) {
  for (const Group& group : warp.at_sync) {
    for (const unsigned lane : EachLane{group.lanes}) {
      if ((group.lanes & lane_bit(lane)) == 0) continue;  // It left with an earlier lane.
      const std::vector<Group> meeting = complete_meeting(warp, group.step, lane);
      if (meeting.empty()) continue;
      complete(warp, meeting);
      for (const Group& leaving : meeting) {
        warp.make_ready({leaving.step + 1, leaving.lanes});
        for (Group& parked : warp.at_sync) parked.lanes &= ~leaving.lanes;
      }
    }
  }
  std::erase_if(warp.at_sync, [](const Group& group) { return group.lanes == 0; });
}

const Step* synchronise_lanes(const Step* step, Warp& warp) {
  const Lanes<uint32_t>& masks = warp.lanes<uint32_t>(step->operands[0]);
  LaneMask needed = 0;
  for (const unsigned lane : EachLane{warp.active}) {
    needed |= masks[lane];
    if ((masks[lane] & lane_bit(lane)) != 0) continue;
    warp.grid.fault(warp, step, lane,
                    fmt::format("lane {} is not in the mask {:#010x} of its own {}", lane, masks[lane],
                                name_of(step, warp.grid.module)));
  }
  const Group group{step, warp.active};
  if ((needed & warp.live) == warp.active) {
    complete(warp, {&group, 1});
    return warp.go_to(step + 1);
  }
  warp.fall_out_of_step();
  warp.at_sync.push_back(group);
  release_synchronised_lanes(warp);
  return warp.next_group();
}

const Step* active_mask(const Step* step, Warp& warp) {
  Lanes<uint32_t> masks;
  masks.fill(warp.active);
  warp.write(step->result, masks);
  return step + 1;
}

const Step* barrier(const Step* step, Warp& warp) {
  const unsigned lane = first_lane(warp.active);
  const uint32_t number = warp.lanes<uint32_t>(step->operands[0])[lane];
  if (number >= barrier_count) {
    warp.grid.fault(warp, step, lane,
                    fmt::format("there is no barrier {}: they run from 0 to {}", number, barrier_count - 1));
  }
  if (step->form.op != Op::barrier_reduce && step->operands[1] != no_register) {
    const uint32_t threads = warp.lanes<uint32_t>(step->operands[1])[lane];
    if (threads % warp_size != 0) {
      warp.grid.fault(warp, step, lane,
                      fmt::format("a barrier's thread count, {}, is not a multiple of {}", threads, warp_size));
    }
  }
  return warp.park(step, warp.at_barrier);
}

}  // namespace heddle::execute
