#include "analysis/trip_count.h"

#include <algorithm>

#include "analysis/provenance.h"

namespace heddle {

TripCounter::TripCounter(const Function& function, const Loops& loops)
    : function_(function),
      loops_(loops),
      predecessors_(predecessors_of(function)),
      dominators_(function, predecessors_),
      homes_(defining_blocks(function)),
      state_(function.value_count()) {}

/// The blocks that can leave the loop and run exactly once in each iteration.
std::vector<BlockId> TripCounter::exit_tests(const Loop& loop) const {
  BlockId block = predecessors_[loop.header()].back().source;
  for (const EdgeId edge : predecessors_[loop.header()]) {
    if (loop.blocks.contains(edge.source)) block = dominators_.common(block, edge.source);
  }
  std::vector<BlockId> tests;
  for (; loop.blocks.contains(block); block = dominators_.parent(block)) {
    const auto leaves = [&](const Edge& edge) { return !loop.blocks.contains(edge.target); };
    if (loops_.depth(block) == loop.depth && std::ranges::any_of(function_.blocks[block].terminator.edges(), leaves)) {
      tests.push_back(block);
    }
  }
  return tests;
}

/// For a parameter of the header that has one initial and one next value.
std::optional<TripCounter::Carried> TripCounter::carried(const Loop& loop, Value parameter) const {
  if (function_.op(parameter) != Op::parameter || homes_[parameter] != loop.header()) return {};
  const ValueList& parameters = function_.blocks[loop.header()].parameters;
  const size_t position = std::ranges::find(parameters, parameter) - parameters.begin();
  Carried result{.parameter = parameter};
  for (const EdgeId edge : predecessors_[loop.header()]) {
    Value& known = loop.blocks.contains(edge.source) ? result.next : result.initial;
    const Value argument = edge_at(function_, edge).arguments[position];
    if (known && known != argument) return {};
    known = argument;
  }
  return result;
}

bool TripCounter::is_invariant(const Loop& loop, Value value) const { return !loop.blocks.contains(homes_[value]); }

bool TripCounter::collect_slice(const Loop& loop, Value condition) {
  constexpr size_t slice_limit = 32;
  slice_.clear();
  carried_.clear();
  ValueList seen;
  for (ValueList pending{condition}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (function_.is_leaf(value) || std::ranges::find(seen, value) != seen.end()) continue;
    seen.push_back(value);
    if (const auto parameter = carried(loop, value)) {
      carried_.push_back(*parameter);
      pending.insert(pending.end(), {parameter->initial, parameter->next});
    } else if (has(function_.op(value), trait::evaluable) && seen.size() <= slice_limit) {
      slice_.push_back(value);
      pending.insert(pending.end(), function_.operands(value).begin(), function_.operands(value).end());
    } else {
      return false;
    }
  }
  // Within a block, a freshly simplified function numbers its values in order.
  std::ranges::sort(slice_, {}, [&](Value value) { return std::pair(homes_[value], value); });
  return true;
}

uint64_t TripCounter::bits(Value value) const {
  if (function_.is_constant(value)) return function_.bits(value);
  return function_.is_leaf(value) ? uint64_t{value.index + 1} << 32 : state_[value];
}

std::optional<uint32_t> TripCounter::simulate(const Loop& loop, BlockId test, uint32_t limit) {
  const auto execute = [&] {
    for (const Value value : slice_) {
      std::array<uint64_t, 3> operands = {};
      std::ranges::transform(function_.operands(value), operands.begin(), [&](Value operand) { return bits(operand); });
      state_[value] = evaluate(function_.form(value), operands[0], operands[1], operands[2]);
    }
  };
  execute();  // For the initial values that are computed before the loop.
  const Terminator& branch = function_.blocks[test].terminator;
  std::vector<uint64_t> incoming(carried_.size());
  for (uint32_t trip = 1; trip <= limit; ++trip) {
    std::ranges::transform(carried_, incoming.begin(),
                           [&](const Carried& c) { return bits(trip == 1 ? c.initial : c.next); });
    for (size_t position = 0; position < carried_.size(); ++position)
      state_[carried_[position].parameter] = incoming[position];
    execute();
    if (!loop.blocks.contains(branch.edge_storage[bits(branch.condition) != 0 ? 0 : 1].target)) return trip;
  }
  return {};
}

std::optional<uint32_t> TripCounter::predict(const Loop& loop, uint32_t limit) {
  std::optional<uint32_t> least;
  for (const BlockId test : exit_tests(loop)) {
    if (!collect_slice(loop, function_.blocks[test].terminator.condition)) continue;
    if (const auto trips = simulate(loop, test, least.value_or(limit))) least = trips;
  }
  return least;
}

bool TripCounter::starts_fixed(const Loop& loop, Value parameter) const {
  const auto counter = carried(loop, parameter);
  if (!counter || !function_.is_leaf(split_address(function_, counter->initial).base)) return false;
  const Instruction& update = function_[counter->next];
  return has(update.op, trait::evaluable) && update.inline_count == 2 && update.words[0] == parameter &&
         function_.is_constant(update.words[1]);
}

/// Whether a value is a counter with that step, before or after the step.
bool TripCounter::counts_by_one(const Loop& loop, Value value, uint64_t step) const {
  const auto counter = carried(loop, function_.op(value) == Op::add ? function_.operand(value, 0) : value);
  if (!counter || (value != counter->parameter && value != counter->next)) return false;
  const Instruction& update = function_[counter->next];
  return update.op == Op::add && update.words[0] == counter->parameter &&
         function_.is_constant(update.words[1], step & low_mask(width_of(update.type)));
}

// Such a counter takes every value in turn, and one of them equals the bound, which ends all of these tests.
bool TripCounter::is_finite(const Loop& loop) const {
  return std::ranges::any_of(exit_tests(loop), [&](BlockId block) {
    const Terminator& branch = function_.blocks[block].terminator;
    const Instruction& test = function_[branch.condition];
    const bool stays_if_true = loop.blocks.contains(branch.edge_storage[0].target);
    if (stays_if_true ? test.op != Op::lt_s && test.op != Op::lt_u : test.op != Op::eq) return false;
    const auto counts = [&](size_t side) {
      return is_invariant(loop, test.words[1 - side]) &&
             (counts_by_one(loop, test.words[side], 1) || counts_by_one(loop, test.words[side], UINT64_MAX));
    };
    return counts(0) || counts(1);
  });
}

}  // namespace heddle
