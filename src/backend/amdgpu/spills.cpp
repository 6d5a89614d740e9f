#include "backend/amdgpu/spills.h"

#include <algorithm>
#include <queue>
#include <ranges>

namespace heddle::amdgpu {

NextUses::NextUses(const Lives& lives) : lives_(lives) {
  Groups<Temp, uint32_t>::Entries entries;
  for (const Label block : lives.function.blocks.ids()) {
    lives.for_each_use(block, [&](Temp temp, uint32_t position) { entries.emplace_back(temp, position); });
  }
  uses_ = {lives.function.temps.size(), entries};
}

uint32_t NextUses::next(Temp temp, uint32_t position) const {
  const auto found = std::ranges::lower_bound(uses_[temp], position);
  return found == uses_[temp].end() ? UINT32_MAX : *found;
}

bool NextUses::is_used_in_loop(Temp temp, Label header) const {
  return next(temp, lives_.start(header)) < loop_end(header);
}

float NextUses::idleness(Temp temp, uint32_t position, std::span<const Label> loops) const {
  uint32_t use = next(temp, position);
  uint32_t distance = use - position;
  for (const Label header : loops | std::views::reverse) {
    if (use < loop_end(header) || lives_.definition(temp) >= lives_.start(header)) break;
    if (!is_used_in_loop(temp, header)) continue;
    use = next(temp, lives_.start(header));
    distance = (loop_end(header) - position) + (use - lives_.start(header));
    break;
  }
  if (use == UINT32_MAX) return static_cast<float>(distance);
  return static_cast<float>(distance + 1) / lives_.function.blocks[lives_.block_at(use)].frequency;
}

// A life is taken as all positions from its first to its last, which is safe because loops are contiguous.
uint32_t assign_slots(const Lives& lives, std::span<const Temp> spilled, IdVector<Temp, uint32_t>& slots) {
  const MachineFunction& function = lives.function;
  IdVector<Temp, std::pair<uint32_t, uint32_t>> spans(function.temps.size());
  for (const Temp temp : spilled)
    spans[temp] = {lives.definition(temp),
                   std::max({lives.definition(temp), lives.last_use(temp), lives.parked_until(temp)})};
  for (const Label label : function.blocks.ids()) {
    const Node& node = function.blocks[label].node(lives.bank);
    if (node.predecessors.empty()) continue;
    // The copies on the edges write parameters, and may store what is live.
    const auto [first, last] = std::ranges::minmax(node.predecessors);
    for (const Temp temp : lives.live_in(label)) spans[temp].second = std::max(spans[temp].second, lives.end(last));
    for (const Temp temp : node.parameters)
      spans[temp] = {lives.end(first), std::max(spans[temp].second, lives.end(last))};
  }

  std::vector<Temp> order(spilled.begin(), spilled.end());
  std::ranges::sort(order, {}, [&](Temp temp) { return std::pair(spans[temp].first, temp); });
  using Occupation = std::pair<uint32_t, uint32_t>;  // Its end, and its slot.
  std::priority_queue<Occupation, std::vector<Occupation>, std::greater<>> occupations;
  slots.resize(function.temps.size());
  for (const Temp temp : order) {
    slots[temp] = occupations.size();
    if (!occupations.empty() && occupations.top().first < spans[temp].first) {
      slots[temp] = occupations.top().second;
      occupations.pop();
    }
    occupations.emplace(spans[temp].second, slots[temp]);
  }
  return occupations.size();
}

}  // namespace heddle::amdgpu
