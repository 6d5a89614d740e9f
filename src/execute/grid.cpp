#include "execute/grid.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "execute/sanitizer.h"
#include "execute/schedule.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

constexpr size_t most_calls_shown = 10;

std::array<uint32_t, 3> place_of(uint64_t index, const Extent& extent) {
  return {static_cast<uint32_t>(index % extent.x), static_cast<uint32_t>(index / extent.x % extent.y),
          static_cast<uint32_t>(index / extent.x / extent.y)};
}

uint32_t first_value(const Warp& warp, const Group& group, size_t operand) {
  return warp.lanes<uint32_t>(group.step->operands[operand])[first_lane(group.lanes)];
}

void leave_barrier(Warp& warp) {
  for (const Group& group : warp.at_barrier) warp.make_ready({group.step + 1, group.lanes});
  warp.at_barrier.clear();
}

/// Gives each thread that waits at a `barrier_reduce` its result.
void reduce(std::span<Warp* const> warps) {
  unsigned threads = 0;
  unsigned agreeing = 0;
  for (const Warp* warp : warps) {
    for (const auto& [step, lanes] : warp->at_barrier) {
      if (step->form.op != Op::barrier_reduce) continue;
      threads += std::popcount(lanes);
      agreeing += std::popcount(lanes & warp->mask(step->operands[1]));
    }
  }
  if (threads == 0) return;
  for (const Warp* warp : warps) {
    for (const auto& [step, lanes] : warp->at_barrier) {
      if (step->form.op != Op::barrier_reduce) continue;
      const bool needs_all = static_cast<BarrierReduction>(step->form.immediate) == BarrierReduction::all;
      const unsigned result = needs_all && agreeing != threads ? 0 : agreeing;
      for (const unsigned lane : EachLane{lanes}) warp->set(step->result, bank_of(step->form.type), lane, result);
    }
  }
}

}  // namespace

Grid::Grid(Schedule& schedule, const Module& module, const Code& code, const Launch& launch,
           std::span<const uint64_t> arguments, AddressMap objects, const Watch& watch)
    : schedule(schedule),
      module(module),
      launch(launch),
      objects(std::move(objects)),
      recent_objects(code.sites.size()),
      reaches(code.sites.size()),
      watch(watch),
      code_(code),
      arguments_(arguments) {
  const Extent& block = launch.block;
  const auto warp_count = static_cast<uint32_t>(align_up(block.count(), warp_size) / warp_size);
  warps_.reserve(warp_count);
  for (uint32_t index = 0; index < warp_count; ++index) warps_.emplace_back(*this, code, index);
  for (auto& indices : thread_indices_) indices.resize(warp_count);
  for (uint32_t thread = 0; thread < block.count(); ++thread) {
    const std::array index = place_of(thread, block);
    for (size_t axis = 0; axis < 3; ++axis) thread_indices_[axis][thread / warp_size][thread % warp_size] = index[axis];
  }
  if (launch.sanitizing) sanitizer = std::make_unique<Sanitizer>(*this, code);
}

Grid::~Grid() = default;

void Grid::wait_for_earlier_blocks() {
  if (in_order_since_) return;
  if (schedule.is_parallel()) schedule.wait_for_blocks_before(block_);
  in_order_since_ = statistics.warp_instructions;
}

uint64_t Grid::work_in_order() const {
  return earlier_work_in_order_ + (in_order_since_ ? statistics.warp_instructions - *in_order_since_ : 0);
}

/// A warp starts only when its first turn comes, so a kernel that never waits keeps one warp's storage in the cache.
void Grid::run_block(uint64_t block) {
  block_ = block;
  block_index_ = place_of(block, launch.grid);
  earlier_work_in_order_ = work_in_order();
  in_order_since_.reset();
  if (sanitizer) sanitizer->start_block();
  for (Barrier& barrier : barriers_) barrier.passed.clear();
  unfinished_warps_ = warps_.size();
  for (bool is_first_round = true; unfinished_warps_ != 0; is_first_round = false) {
    bool any_ran = false;
    for (Warp& warp : warps_) {
      if (is_first_round) start(warp);
      if (!warp.can_run()) continue;
      any_ran = true;
      warp.take_turn();
      after_turn(warp);
      schedule.poll(*this);
    }
    if (!any_ran) report_deadlock();
  }
  if (sanitizer) sanitizer->values.throw_deferred_finding();
}

void Grid::set_special(const Warp& warp, Special first, std::span<const uint32_t> values) const {
  for (size_t axis = 0; axis < values.size(); ++axis) {
    const Register place = code_.specials[static_cast<size_t>(first) + axis];
    if (place != no_register) warp.lanes<uint32_t>(place).fill(values[axis]);
  }
}

void Grid::allocate_storage(Warp& warp) const {
  warp.storage = {Bytes(code_.register_bytes), Bytes(code_.frame_size * warp_size)};
  for (const Constant& constant : code_.constants) warp.fill(constant.place, constant.bank, constant.bits);
  const Signature& kernel = module.functions[code_.kernel].signature;
  for (size_t position = 0; position < arguments_.size(); ++position) {
    warp.fill(code_.kernel_parameters[position], bank_of(kernel.parameters[position].type), arguments_[position]);
  }
  set_special(warp, Special::block_size_x, std::array{launch.block.x, launch.block.y, launch.block.z});
  set_special(warp, Special::grid_size_x, std::array{launch.grid.x, launch.grid.y, launch.grid.z});
  set_special(warp, Special::dynamic_shared_size, std::array{static_cast<uint32_t>(launch.dynamic_shared_bytes)});
  set_special(warp, Special::offset_low_x, launch.launch_words());
  if (const Register place = code_.specials[static_cast<size_t>(Special::lane)]; place != no_register) {
    std::iota(warp.lanes<uint32_t>(place).begin(), warp.lanes<uint32_t>(place).end(), 0);
  }
}

void Grid::start(Warp& warp) {
  if (spare_storage_.empty()) {
    allocate_storage(warp);
  } else {
    warp.storage = std::move(spare_storage_.back());
    spare_storage_.pop_back();
  }
  set_special(warp, Special::block_x, block_index_);
  for (size_t axis = 0; axis < 3; ++axis) {
    const Register place = code_.specials[static_cast<size_t>(Special::thread_x) + axis];
    if (place != no_register) warp.lanes<uint32_t>(place) = thread_indices_[axis][warp.index];
  }
  warp.copies.clear();
  warp.is_in_step = code_.vectors.handlers != nullptr;
  warp.live = static_cast<LaneMask>(low_mask(launch.block.count() - uint64_t{warp.index} * warp_size));
  const Step* const entry = warp.step_at(code_.entries[code_.kernel].step);
  check_watch(warp, entry, warp.live);
  warp.make_ready({entry, warp.live});
}

void Grid::after_turn(Warp& warp) {
  if (warp.live != 0) {
    arrive_if_gathered(warp);
    return;
  }
  spare_storage_.push_back(std::move(warp.storage));
  --unfinished_warps_;
  for (Barrier& barrier : barriers_) {
    if (!barrier.arrived.empty()) release_if_complete(barrier);
  }
}

/// As in PTX, a warp arrives at a barrier once all its live lanes wait there, and then counts as 32 threads.
void Grid::arrive_if_gathered(Warp& warp) {
  if (warp.at_barrier.empty()) return;
  const Group& first = warp.at_barrier.front();
  const uint32_t number = first_value(warp, first, 0);
  LaneMask gathered = 0;
  for (const Group& group : warp.at_barrier) gathered |= first_value(warp, group, 0) == number ? group.lanes : 0;
  if (gathered != warp.live) return;

  const bool has_count = first.step->form.op != Op::barrier_reduce && first.step->operands[1] != no_register;
  Barrier& barrier = barriers_[number];
  barrier.threads = has_count ? first_value(warp, first, 1) : 0;
  if (first.step->form.op == Op::opaque) {
    barrier.passed.push_back({warp.index, warp.live});
    leave_barrier(warp);
  } else {
    barrier.arrived.push_back(&warp);
  }
  release_if_complete(barrier);
}

void Grid::release_if_complete(Barrier& barrier) const {
  const size_t warps = barrier.arrived.size() + barrier.passed.size();
  const bool count_is_reached = barrier.threads != 0 && warps * warp_size >= barrier.threads;
  const bool rest_have_exited =
      barrier.arrived.size() == unfinished_warps_ && barrier.threads <= warps_.size() * warp_size;
  if (!count_is_reached && !rest_have_exited) return;
  if (sanitizer) sanitizer->pass_barrier(barrier.arrived, barrier.passed, barrier.arrived.size() == unfinished_warps_);
  reduce(barrier.arrived);
  for (Warp* warp : barrier.arrived) leave_barrier(*warp);
  barrier.arrived.clear();
  barrier.passed.clear();
}

void Grid::report_deadlock() const {
  // Lanes that are stuck at a `.sync` operation are the likelier cause, as they hold up every barrier too.
  for (const Warp& warp : warps_) {
    if (warp.at_sync.empty()) continue;
    const Group& group = warp.at_sync.front();
    fault(warp, group.step, first_lane(group.lanes),
          fmt::format("deadlock: not all lanes of the mask {:#010x} reach this {}", first_value(warp, group, 0),
                      name_of(group.step, module)));
  }
  const Warp& warp = *std::ranges::find_if(warps_, [](const Warp& each) { return !each.at_barrier.empty(); });
  const Group& group = warp.at_barrier.front();
  fault(warp, group.step, first_lane(group.lanes),
        fmt::format("deadlock: barrier {} waits for threads that never reach it", first_value(warp, group, 0)));
}

std::string Grid::describe_thread(uint32_t thread) const {
  const auto along = [&](size_t axis) { return thread_indices_[axis][thread / warp_size][thread % warp_size]; };
  return fmt::format("thread ({}, {}, {})", along(0), along(1), along(2));
}

std::string Grid::describe_thread(uint64_t block, uint32_t thread) const {
  return fmt::format("block ({}), {}", fmt::join(place_of(block, launch.grid), ", "), describe_thread(thread));
}

std::string Grid::note(const Step* step, std::string_view text) const {
  const Origin& origin = code_.origins[static_cast<size_t>(step - code_.steps.data())];
  return fmt::format("\n{}: note: {}", module.position(origin.location), text);
}

void Grid::fault(const Warp& warp, const Step* step, unsigned lane, std::string_view problem,
                 std::string_view notes) const {
  if (sanitizer) sanitizer->values.throw_deferred_finding();
  throw diagnose(warp, step, lane, problem, notes);
}

InputError Grid::diagnose(const Warp& warp, const Step* step, unsigned lane, std::string_view problem,
                          std::string_view notes) const {
  std::string text =
      fmt::format("{}, in kernel '{}', block ({}), {}", problem, module.functions[code_.kernel].signature.name,
                  fmt::join(block_index_, ", "), describe_thread(warp.index * warp_size + lane));
  const Origin& innermost = code_.origins[static_cast<size_t>(step - code_.steps.data())];
  const std::vector<const Step*>& calls = warp.stacks[lane].calls;
  size_t depth = calls.size();
  for (Origin origin = innermost;;) {
    for (Location location = origin.location; location.inlined_at != 0;) {
      location = module.functions[origin.function].call_sites[location.inlined_at - 1];
      text += fmt::format("\n{}: note: inlined here", module.position(location));
    }
    if (depth == 0) break;
    if (calls.size() - depth == most_calls_shown && depth > 1) {
      text += fmt::format("\n{}: note: {} more calls are not shown", module.position(origin.location), depth - 1);
      depth = 1;
    }
    origin = code_.origins[warp.position_of(calls[--depth])];
    text += fmt::format("\n{}: note: called here", module.position(origin.location));
  }
  return InputError(module.position(innermost.location), text.append(notes));
}

}  // namespace heddle::execute
