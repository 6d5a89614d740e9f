// Each value is followed back from its uses to its definition, so the cost is the total length of the live ranges.
#include "analysis/liveness.h"

#include <algorithm>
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

}  // namespace

Liveness::Liveness(const Function& function, size_t most_values)
    : live_in_(function.blocks.size()), pressure_(function.blocks.size()) {
  const auto homes = defining_blocks(function);
  const auto users = foreign_users(function, homes);
  const Predecessors predecessors = predecessors_of(function);
  std::vector<BlockId> pending;
  for (const Value value : homes.ids()) {
    pending.assign(users[value].begin(), users[value].end());
    while (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      ValueList& live = live_in_[block];
      if (block == homes[value] || live.size() == most_values || (!live.empty() && live.back() == value)) continue;
      live.push_back(value);
      for (const EdgeId edge : predecessors[block]) pending.push_back(edge.source);
    }
  }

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
