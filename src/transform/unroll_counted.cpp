// Unrolls counted loops by a factor, so that several iterations share one test and their loads can overlap.
//
//   guard:      if `factor` iterations are certain, go to the copies, and otherwise to the original
//   copies:     `factor` iterations with no test between them; again while as many more are certain
//   original:   whatever iterations are left
//
// Where the factor divides a known trip count, only the copies remain. Exits other than the counted one stay in every
// copy.
#include <algorithm>

#include "analysis/cost.h"
#include "analysis/liveness.h"
#include "analysis/memory_classes.h"
#include "transform/clone.h"
#include "transform/counted_loop.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/ssa.h"

namespace heddle {
namespace {

constexpr uint32_t largest_requested_factor = 256;

struct Plan {
  IdRange<BlockId> blocks;
  CountedLoop counted;
  uint32_t factor = 0;
  bool leaves_remainder = true;
  BlockId guard;
  Value again;  ///< In the last block of an iteration: whether the copies may run once more.
};

/// What is in an iteration.
struct Work {
  uint32_t cost = 0;  ///< Without what is invariant, and without most arithmetic on addresses.
  uint32_t loads = 0;
  uint32_t changeable_loads = 0;
  uint32_t writes = 0;
  uint32_t branches = 0;
  uint32_t pressure = 0;

  /// 1 if unrolling would neither let loads overlap nor save a good part of the accesses and branches.
  [[nodiscard]] uint32_t best_factor() const {
    const bool loads_overlap = branches == 1 && loads != 0 && (writes == 0 || changeable_loads == 0);
    if (!loads_overlap && loads + writes + branches > 3) return 1;
    if (cost <= 8 && loads + writes == 0) return 8;
    return cost <= 18 ? 4 : cost <= 34 ? 2 : 1;
  }
};

/// The largest factor up to `wanted` whose loads in flight do not take a loop past its next step of occupancy. Two
/// copies are always allowed: their overlap is worth the few registers.
uint32_t within_occupancy_step(uint32_t wanted, uint32_t loads, uint32_t pressure) {
  constexpr uint32_t first_step = 32;
  const uint32_t step = std::max(first_step, std::bit_ceil(pressure + 1));
  while (wanted > 2 && pressure + loads * (wanted - 1) > step) wanted /= 2;
  return wanted;
}

/// Empty for a loop that lanes have to go through together. What is invariant loses its home.
std::optional<Work> work_in(const Function& function, const Loop& loop, IdVector<Value, BlockId>& homes) {
  const auto varies = [&](Value value) { return loop.blocks.contains(homes[value]); };
  Work work;
  for (const BlockId block : loop.blocks) {
    work.branches += function.blocks[block].terminator.kind == Exit::branch ? 1 : 0;
    for (const Value value : function.blocks[block].body) {
      const Op op = function.op(value);
      if (has(op, trait::convergent) || op == Op::fence) return {};
      if (has(op, trait::movable) && std::ranges::none_of(function.operands(value), varies)) homes[value] = {};
      if (!varies(value) || op == Op::offset || op == Op::sext || op == Op::zext) continue;
      work.cost += op == Op::shl ? 1 : instruction_cost(function, value);
      work.writes += function.has_side_effects(value) ? 1 : 0;
      if (!is_plain(function, value, Op::load)) continue;
      ++work.loads;
      work.changeable_loads += is_invariant_load(function, value) ? 0 : 1;
    }
  }
  return work;
}

/// A counter that rises to a constant is taken to start at 0 or above.
uint64_t likely_most_trips(const Function& function, const CountedLoop& counted) {
  const bool is_known = counted.step > 0 && function.is_constant(counted.bound) && function.bits(counted.bound) != 0;
  return is_known ? function.bits(counted.bound) / counted.step : UINT64_MAX;
}

/// Sets the factor, which is 1 if unrolling does not pay. `trips` is 0 if it is unknown.
void choose_factor(Plan& plan, uint32_t request, const Work& work, uint64_t trips, uint64_t most_trips) {
  const auto divides = [&](uint32_t factor) { return trips != 0 && trips % factor == 0; };
  if (request != unroll::unspecified && request != unroll::fully) {
    plan.factor = request <= largest_requested_factor ? request : 1;
  } else {
    plan.factor = work.best_factor();
    // That is little more code than two copies and a remainder.
    if (plan.factor == 2 && divides(4)) plan.factor = 4;
    plan.factor = within_occupancy_step(plan.factor, work.loads, work.pressure);
    while (plan.factor > 1 && 2 * plan.factor > most_trips) plan.factor /= 2;
    // One that leaves no remainder may be a little smaller or larger.
    for (const uint32_t other : {plan.factor, plan.factor + 1, plan.factor - 1, plan.factor - 2, plan.factor / 2}) {
      if (plan.factor == 1 || other < 2 || !divides(other)) continue;
      plan.factor = other;
      break;
    }
  }
  plan.leaves_remainder = !divides(plan.factor);
}

std::vector<Plan> plan_loops(const Function& function, const Loops& loops, const Predecessors& predecessors) {
  auto homes = defining_blocks(function);
  std::optional<Liveness> liveness;
  std::vector<Plan> plans;
  for (const LoopId id : loops.ids()) {
    const Loop& loop = loops[id];
    const uint32_t request = function.blocks[loop.header()].unroll;
    if (!loop.is_innermost || request == unroll::never) continue;
    const auto counted = as_counted_loop(function, loop, predecessors, homes);
    auto work = counted ? work_in(function, loop, homes) : std::nullopt;
    if (!work) continue;
    if (work->loads != 0 && work->best_factor() > 1) {
      if (!liveness) liveness.emplace(function);
      for (const BlockId block : loop.blocks) work->pressure = std::max(work->pressure, liveness->pressure(block));
    }
    const auto incoming = predecessors[loop.header()];
    const Value start = edge_at(function, incoming.front()).arguments[counted->position];
    Plan plan{.blocks = loop.blocks, .counted = *counted};
    choose_factor(plan, request, *work, incoming.size() == 2 ? counted->exact_trips(function, start) : 0,
                  likely_most_trips(function, *counted));
    if (plan.factor > 1) plans.push_back(plan);
  }
  return plans;
}

/// Both edges of the guard lead to the original for now.
void add_tests(Function& function, Plan& plan, std::span<const EdgeId> incoming) {
  const BlockId header = plan.blocks.first;
  const CountedLoop& counted = plan.counted;
  plan.guard = function.add_block();
  for (const Value parameter : function.blocks[header].parameters)
    function.add_parameter(plan.guard, function.type(parameter));
  for (const EdgeId edge : incoming.first(incoming.size() - 1)) edge_at(function, edge).target = plan.guard;

  Builder builder(function, plan.guard);
  builder.location = function.blocks[counted.back_edge.source].terminator.location;
  const Edge entry{header, function.blocks[plan.guard].parameters};
  if (!plan.leaves_remainder) {
    builder.jump(header, entry.arguments);
    return;
  }
  const Value limit = counted.limit(builder, plan.factor);
  builder.branch(counted.goes_on(builder, entry.arguments[counted.position], limit, plan.factor), entry, entry);
  builder.block = counted.back_edge.source;
  const Value next = edge_at(function, counted.back_edge).arguments[counted.position];
  plan.again = counted.goes_on(builder, next, limit, plan.factor);
}

/// An iteration that is certain to be followed by another steps without wrapping, which lets offsets leave indices.
void continue_without_test(Function& function, const CountedLoop& counted, Terminator& end, BlockId next) {
  Edge edge{next, std::move(end.edge_storage[counted.back_edge.position].arguments)};
  Instruction& step = function[edge.arguments[counted.position]];
  if (step.op == Op::add && (counted.test == Op::lt_s || counted.test == Op::le_s)) step.flags |= flag::no_signed_wrap;
  if (step.op == Op::add && (counted.test == Op::lt_u || counted.test == Op::le_u) && counted.step > 0)
    step.flags |= flag::no_unsigned_wrap;
  end = {.kind = Exit::jump, .edge_storage = {std::move(edge)}, .location = end.location};
}

void copy_iterations(Function& function, Cloner& cloner, const Plan& plan) {
  const BlockId header = plan.blocks.first;
  const EdgeId back_edge = plan.counted.back_edge;
  function.blocks[header].unroll = unroll::never;
  const BlockId first(function.blocks.size());
  function.blocks[plan.guard].terminator.edge_storage[0].target = first;
  BlockId latch;
  for (uint32_t count = 1; count <= plan.factor; ++count) {
    const BlockId copy = cloner.copy_blocks(plan.blocks);
    latch = copy.plus(back_edge.source.index - header.index);
    if (count < plan.factor)
      continue_without_test(function, plan.counted, function.blocks[latch].terminator, copy.plus(plan.blocks.size()));
  }
  Edge& repeat = edge_at(function, {latch, back_edge.position});
  repeat.target = plan.leaves_remainder ? header : first;
  if (!plan.leaves_remainder) return;
  Edge to_copies{first, repeat.arguments};
  const BlockId after = function.add_block();
  function.blocks[after].terminator = std::exchange(function.blocks[latch].terminator, {});
  Builder builder(function, latch);
  builder.location = function.blocks[after].terminator.location;
  builder.branch(cloner(plan.again), std::move(to_copies), {after});
}

}  // namespace

bool unroll_counted_loops(Module& /*module*/, Function& function) {
  const Loops loops(function);
  if (loops.size() == 0) return false;
  const Predecessors predecessors = predecessors_of(function);
  std::vector<Plan> plans = plan_loops(function, loops, predecessors);
  if (plans.empty()) return false;
  for (Plan& plan : plans) add_tests(function, plan, predecessors[plan.blocks.first]);
  IdVector<BlockId, RegionId> regions(function.blocks.size());
  for (const Plan& plan : plans) {
    for (const BlockId block : plan.blocks) regions[block] = RegionId(plan.blocks.first.index);
  }
  demote_escaping_values(function, regions);
  Cloner cloner(function);
  for (const Plan& plan : plans) copy_iterations(function, cloner, plan);
  normalise_control_flow(function);
  construct_ssa(function);
  return true;
}

}  // namespace heddle
