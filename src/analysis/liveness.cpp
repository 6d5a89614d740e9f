// Each value is followed back from its uses to its definition, so the cost is the total length of the live ranges.
#include "analysis/liveness.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "analysis/control_flow.h"

namespace heddle {
namespace {

/// The blocks, other than its own, that use each value.
Groups<Value, BlockId> foreign_users(const Function& function, const IdVector<Value, BlockId>& homes) {
  Groups<Value, BlockId>::Entries entries;
  for (const BlockId block : function.blocks.ids()) {
    const auto note = [&](Value value) {
      if (homes[value] && homes[value] != block) entries.emplace_back(value, block);
    };
    for (const Value instruction : function.blocks[block].body)
      std::ranges::for_each(function.operands(instruction), note);
    for_each_use(function.blocks[block].terminator, note);
  }
  return {function.value_count(), entries};
}

/// Adds values to the blocks' lists 64 at a time. One at a time, each addition would miss the cache in a large
/// function.
class Gatherer {
 public:
  Gatherer(IdVector<BlockId, ValueList>& lists, size_t most_values)
      : lists_(lists), most_values_(most_values), states_(lists.size()) {}

  void start(Value value) {
    if (values_.size() == 64) flush();
    values_.push_back(value);
  }

  /// Adds the latest value, unless the block has it or is full.
  bool add_to(BlockId block) {
    const uint64_t bit = uint64_t{1} << (values_.size() - 1);
    State& state = states_[block];
    if (state.count == most_values_ || (state.bits & bit) != 0) return false;
    if (state.bits == 0) touched_.push_back(block);
    state.bits |= bit;
    ++state.count;
    return true;
  }

  void flush() {
    for (const BlockId block : touched_) {
      if (lists_[block].empty()) lists_[block].reserve(states_[block].count);
      for (uint64_t& bits = states_[block].bits; bits != 0; bits &= bits - 1)
        lists_[block].push_back(values_[std::countr_zero(bits)]);
    }
    touched_.clear();
    values_.clear();
  }

 private:
  struct State {
    uint64_t bits = 0;
    size_t count = 0;
  };

  IdVector<BlockId, ValueList>& lists_;
  size_t most_values_;
  IdVector<BlockId, State> states_;
  std::vector<Value> values_;
  std::vector<BlockId> touched_;
};

void find_live_in(const Function& function, const IdVector<Value, BlockId>& homes, Gatherer gatherer) {
  const auto users = foreign_users(function, homes);
  const Predecessors predecessors = predecessors_of(function);
  std::vector<BlockId> pending;
  for (const Value value : homes.ids()) {
    if (users[value].empty()) continue;
    gatherer.start(value);
    pending.assign(users[value].begin(), users[value].end());
    while (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (block == homes[value] || !gatherer.add_to(block)) continue;
      for (const EdgeId edge : predecessors[block]) pending.push_back(edge.source);
    }
  }
  gatherer.flush();
}

}  // namespace

Liveness::Liveness(const Function& function, size_t most_values)
    : live_in_(function.blocks.size()), pressure_(function.blocks.size()) {
  const auto homes = defining_blocks(function);
  find_live_in(function, homes, Gatherer(live_in_, most_values));

  IdVector<Value, BlockId> live_during(function.value_count());
  for (const BlockId block : function.blocks.ids()) {
    uint32_t live = 0;
    const auto use = [&](Value value) {
      if (homes[value] && std::exchange(live_during[value], block) != block)
        live += registers_for(function.type(value));
    };
    const Terminator& end = function.blocks[block].terminator;
    for (const Edge& edge : end.edges()) std::ranges::for_each(live_in_[edge.target], use);
    for_each_use(end, use);
    pressure_[block] = live;
    for (const Value instruction : function.blocks[block].body | std::views::reverse) {
      for (const Value result : function.results(instruction)) {
        if (live_during[result] == block) live -= registers_for(function.type(result));
      }
      std::ranges::for_each(function.operands(instruction), use);
      pressure_[block] = std::max(pressure_[block], live);
    }
  }
}

uint32_t Liveness::peak_pressure() const {
  uint32_t peak = 0;
  for (const uint32_t pressure : pressure_) peak = std::max(peak, pressure);
  return peak;
}

}  // namespace heddle
