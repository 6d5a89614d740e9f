// Unrolls loops with a known trip count completely, and others by the factor that the source asks for.
//
// Complete unrolling peels as many iterations as are predicted and leaves the loop behind them, where simplification
// finds it unreachable. So a wrong prediction costs size but never correctness.
#include <algorithm>
#include <cmath>

#include "analysis/cost.h"
#include "analysis/memory_classes.h"
#include "analysis/trip_count.h"
#include "transform/clone.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/ssa.h"

namespace heddle {
namespace {

// The most that a loop may cost once it is unrolled.
constexpr uint64_t ordinary_budget = 480;
constexpr uint64_t tile_budget = 1200;       ///< When its indices into shared memory become offsets.
constexpr uint64_t promotion_budget = 4000;  ///< When that may take a slot out of local memory.
constexpr uint64_t table_budget = 100000;    ///< When all of it folds to the constants of a table.
constexpr uint64_t requested_budget = 1 << 20;
constexpr uint64_t growth_budget = 1 << 21;  ///< For all of a function's loops at once.

struct Plan {
  IdRange<BlockId> blocks;
  uint32_t copies = 0;
  bool is_complete = false;
};

void redirect(Function& function, IdRange<BlockId> sources, BlockId from, BlockId to) {
  for (const BlockId block : sources) {
    for (Edge& edge : function.blocks[block].terminator.edges()) {
      if (edge.target == from) edge.target = to;
    }
  }
}

/// The copies run first, one after the other, and then the original.
void copy_iterations(Function& function, Cloner& cloner, const Plan& plan, std::span<const EdgeId> incoming) {
  const BlockId header = plan.blocks.first;
  function.blocks[header].unroll = unroll::never;
  const BlockId first(function.blocks.size());
  for (uint32_t count = 1; count <= plan.copies; ++count) {
    const BlockId copy = cloner.copy_blocks(plan.blocks);
    const BlockId after = copy.plus(plan.blocks.size());
    redirect(function, {copy, after}, copy, count == plan.copies ? header : after);
  }
  for (const EdgeId edge : incoming) {
    if (!plan.is_complete || !plan.blocks.contains(edge.source)) edge_at(function, edge).target = first;
  }
}

bool carry_out(Function& function, const std::vector<Plan>& plans) {
  if (plans.empty()) return false;
  IdVector<BlockId, RegionId> regions(function.blocks.size());
  for (const Plan& plan : plans) {
    for (const BlockId block : plan.blocks) regions[block] = RegionId(plan.blocks.first.index);
  }
  demote_escaping_values(function, regions);
  const Predecessors predecessors = predecessors_of(function);
  Cloner cloner(function);
  // Plans are latest first: a loop's exits may enter a later one, and are copied after they have been redirected.
  for (const Plan& plan : plans) copy_iterations(function, cloner, plan, predecessors[plan.blocks.first]);
  normalise_control_flow(function);
  construct_ssa(function);
  return true;
}

uint64_t loop_cost(const Function& function, const Loop& loop) {
  uint64_t cost = 1;
  for (const BlockId block : loop.blocks) cost += block_cost(function, block);
  return cost;
}

/// What an iteration comes to when the counters are constants.
struct Forecast {
  uint64_t cost = 1;
  bool indexes_slot = false;  ///< At an address that only counters move.
  bool indexes_tile = false;  ///< In shared memory, at an address that counters and invariants make.
};

class Planner {
 public:
  Planner(const Module& module, const Function& function, const Loops& loops)
      : function_(function),
        loops_(loops),
        counter_(function, loops),
        provenance_(module, function),
        predecessors_(predecessors_of(function)),
        homes_(defining_blocks(function)),
        follows_counter_(function.value_count()),
        is_foreseen_(function.value_count()) {}

  /// Inner loops go first; a loop around one that is unrolled is judged in the next round.
  std::vector<Plan> run() {
    std::vector<Plan> plans;
    for (size_t index = loops_.size(); index-- > 0;) {
      const LoopId id(index);
      const Loop& loop = loops_[id];
      if (loop.depth > deepest_loop_to_optimise || (!plans.empty() && loop.blocks.contains(plans.back().blocks.first)))
        continue;
      if (const auto trips = trips_worth_unrolling(id))
        plans.push_back({.blocks = loop.blocks, .copies = *trips, .is_complete = true});
    }
    return plans;
  }

 private:
  std::optional<uint32_t> trips_worth_unrolling(LoopId id) {
    const Loop& loop = loops_[id];
    const uint32_t request = function_.blocks[loop.header()].unroll;
    if (request == unroll::never) return {};
    const uint64_t cost = loop_cost(function_, loop);
    uint64_t limit = std::min(requested_budget, growth_left_) / cost;
    if (request == unroll::unspecified) limit = std::min(limit, affordable_trips(id, cost));
    // The last run of a header that tests first is not an iteration.
    limit = std::max<uint64_t>(limit, 1) + (tests_first(loop) ? 1 : 0);
    if (request != unroll::unspecified) limit = std::min<uint64_t>(limit, uint64_t{request} + 1);
    const auto trips = counter_.predict(loop, limit);
    if (trips) growth_left_ -= std::min(growth_left_, *trips * cost);
    return trips;
  }

  [[nodiscard]] bool tests_first(const Loop& loop) const {
    return loop.blocks.size() > 1 &&
           std::ranges::any_of(function_.blocks[loop.header()].terminator.edges(),
                               [&](const Edge& edge) { return !loop.blocks.contains(edge.target); });
  }

  /// Marks the values that become constant when a loop and those in and around it are unrolled. An inner loop's
  /// counters may start from outer ones.
  void mark_counters(LoopId id) {
    for (LoopId outer = id; outer; outer = loops_[outer].parent) {
      for (const Value parameter : function_.blocks[loops_[outer].header()].parameters) {
        if (counter_.starts_fixed(loops_[outer], parameter)) follows_counter_[parameter] = id;
      }
    }
    for (LoopId inner = id.plus(1); inner.index < loops_.size() && loops_[id].blocks.contains(loops_[inner].header());
         inner = inner.plus(1)) {
      for (const Value parameter : function_.blocks[loops_[inner].header()].parameters)
        follows_counter_[parameter] = id;
    }
  }

  uint64_t affordable_trips(LoopId id, uint64_t cost) {
    mark_counters(id);
    Forecast forecast;
    for (const BlockId block : loops_[id].blocks) {
      for (const Value value : function_.blocks[block].body) add_to_forecast(forecast, id, value);
    }
    if (forecast.indexes_slot) return (builds_table(id) ? table_budget : promotion_budget) / cost;
    const uint64_t budget = forecast.indexes_tile ? tile_budget : ordinary_budget;
    // What folds away still takes time to compile.
    if (loops_[id].is_innermost) return budget / std::max(forecast.cost, cost / 4);
    // The inner loops of a triangle run half as often as the outer one.
    return is_triangular(id) ? static_cast<uint64_t>(std::sqrt(2 * budget / std::max(forecast.cost, cost / 2))) : 0;
  }

  /// Whether the loops in a loop lack only its counter for their trip counts to be known. Needs its forecast.
  [[nodiscard]] bool is_triangular(LoopId id) const {
    const IdRange<BlockId> blocks = loops_[id].blocks;
    for (LoopId inner = id.plus(1); inner.index < loops_.size() && blocks.contains(loops_[inner].header());
         inner = inner.plus(1)) {
      const Loop& loop = loops_[inner];
      const Terminator& test = function_.blocks[loop.header()].terminator;
      if (!tests_first(loop) || follows_counter_[test.condition] != id) return false;
      const auto follows_outer = [&](Value value) {
        return follows_counter_[value] == id && !loop.blocks.contains(homes_[value]);
      };
      const Edge& entry = edge_at(function_, predecessors_[loop.header()].front());
      if (std::ranges::none_of(function_.operands(test.condition), follows_outer) &&
          std::ranges::none_of(entry.arguments, follows_outer))
        return false;
    }
    return true;
  }

  /// Whether a store is the only write at a run-time offset into its slot.
  bool fills_slot_alone(Value store) {
    const auto slot_of = [&](Value write) {
      const Value address = function_.operand(write, 0);
      const bool is_indexed = !function_.is_leaf(split_address(function_, address).base);
      return is_indexed && provenance_.is_private(address) ? provenance_.slot(address) : SlotId();
    };
    if (indexed_stores_.empty()) {
      indexed_stores_.resize(function_.slots.size());
      for (const Block& block : function_.blocks) {
        for (const Value value : block.body) {
          if (function_.op(value) == Op::store && slot_of(value)) ++indexed_stores_[slot_of(value)];
        }
      }
    }
    return is_plain(function_, store, Op::store) && slot_of(store) && indexed_stores_[slot_of(store)] == 1;
  }

  /// Whether a loop does nothing but compute from constants, and fill slots that nothing else changes much.
  bool builds_table(LoopId id) {
    const Loop& loop = loops_[id];
    const auto is_known = [&](Value value) { return function_.is_leaf(value) || loop.blocks.contains(homes_[value]); };
    const auto folds = [&](Value value) {
      return std::ranges::all_of(function_.operands(value), is_known) &&
             (has(function_.op(value), trait::evaluable) || fills_slot_alone(value));
    };
    for (const BlockId block : loop.blocks) {
      if (!std::ranges::all_of(function_.blocks[block].body, folds)) return false;
    }
    // The way in is nearly always from the block before.
    return loop.is_innermost &&
           std::ranges::any_of(function_.blocks[BlockId(loop.header().index - 1)].terminator.edges(),
                               [&](const Edge& edge) {
                                 return edge.target == loop.header() && std::ranges::all_of(edge.arguments, is_known);
                               });
  }

  void add_to_forecast(Forecast& forecast, LoopId id, Value value) {
    const auto is_fixed = [&](Value operand) { return function_.is_leaf(operand) || follows_counter_[operand] == id; };
    const auto is_foreseen = [&](Value operand) {
      return is_fixed(operand) || is_foreseen_[operand] == id || !loops_[id].blocks.contains(homes_[operand]);
    };
    const Op op = function_.op(value);
    const auto operands = function_.operands(value);
    if (has(op, trait::evaluable) && std::ranges::all_of(operands, is_fixed)) {
      follows_counter_[value] = id;
      return;
    }
    if (has(op, trait::evaluable) && std::ranges::all_of(operands, is_foreseen)) is_foreseen_[value] = id;
    // The constants in a wide index end up in the offsets of accesses, and a fixed divisor makes a division cheap.
    const bool indexes = op == Op::shl || op == Op::sext || op == Op::zext || op == Op::offset;
    const bool divides = op >= Op::div_u && op <= Op::rem_s;
    if (divides && is_fixed(operands[1])) {
      forecast.cost += 4;
    } else if (!indexes || is_foreseen_[value] != id || width_of(function_.type(value)) != 64) {
      forecast.cost += instruction_cost(function_, value);
    }
    if (!is_simple_access(op)) return;
    const Value base = split_address(function_, operands[0]).base;
    forecast.indexes_slot |= provenance_.is_private(base) && follows_counter_[base] == id;
    forecast.indexes_tile |=
        function_.type(base) == Type::shared_address && (is_foreseen_[base] == id || follows_counter_[base] == id);
  }

  const Function& function_;
  const Loops& loops_;
  TripCounter counter_;
  Provenance provenance_;
  Predecessors predecessors_;
  IdVector<Value, BlockId> homes_;
  IdVector<Value, LoopId> follows_counter_;
  IdVector<Value, LoopId> is_foreseen_;        ///< Computed from counters and invariants alone.
  IdVector<SlotId, uint32_t> indexed_stores_;  ///< Counted when first needed.
  uint64_t growth_left_ = growth_budget;
};

}  // namespace

bool unroll_loops(Module& module, Function& function) {
  const Loops loops(function);
  return loops.size() != 0 && carry_out(function, Planner(module, function, loops).run());
}

bool unroll_loops_by_factor(Module& /*module*/, Function& function) {
  const Loops loops(function);
  std::vector<Plan> plans;
  uint64_t growth_left = growth_budget;
  for (size_t index = loops.size(); index-- > 0;) {
    const Loop& loop = loops[LoopId(index)];
    const uint32_t factor = function.blocks[loop.header()].unroll;
    if (factor <= unroll::never || factor == unroll::fully || !loop.is_innermost) continue;
    const uint64_t growth = factor * loop_cost(function, loop);
    if (growth > std::min(requested_budget, growth_left)) continue;
    growth_left -= growth;
    plans.push_back({.blocks = loop.blocks, .copies = factor - 1});
  }
  return carry_out(function, plans);
}

}  // namespace heddle
