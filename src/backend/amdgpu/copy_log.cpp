#include "backend/amdgpu/copy_log.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "backend/amdgpu/spills.h"

namespace heddle::amdgpu {

Operand CopyLog::operand(Temp temp, Place place) const {
  return {temp.index, register_at(lives_.bank, place),
          lives_.bank == Bank::vector ? Operand::Kind::vector : Operand::Kind::scalar};
}

/// Returns the temporaries that are ever in memory.
std::vector<Temp> CopyLog::place_stores() {
  const auto frequency_at = [&](uint32_t position) {
    return lives_.function.blocks[lives_.block_at(position)].frequency;
  };
  absl::flat_hash_map<Temp, float> eviction_costs;
  std::vector<Temp> spilled;
  for (const Copy& copy : copies_) {
    for (const Operand& end : {copy.result, copy.source}) {
      if (end.reg == reg::in_memory && eviction_costs.try_emplace(end.temp(), 0).second) spilled.push_back(end.temp());
    }
    if (copy.evicts()) eviction_costs[copy.result.temp()] += frequency_at(copy.position);
  }
  const auto is_stored_at_once = [&](Temp temp) {
    return origins_[temp] == in_memory || lives_.parked_until(temp) != 0 ||
           frequency_at(lives_.definition(temp)) <= eviction_costs[temp];
  };
  std::erase_if(copies_, [&](const Copy& copy) { return copy.evicts() && is_stored_at_once(copy.result.temp()); });
  for (const Temp temp : spilled) {
    if (origins_[temp] != in_memory && is_stored_at_once(temp))
      move_after(lives_.definition(temp), temp, in_memory, origins_[temp]);
  }
  return spilled;
}

/// A definition is moved before it is stored.
void CopyLog::insert(MachineFunction& function) {
  std::ranges::sort(copies_, {}, [](const Copy& copy) {
    return std::tuple(copy.position, copy.is_parallel, copy.result.reg >= reg::in_memory, copy.result.value);
  });
  for (auto next = copies_.begin(); next != copies_.end();) {
    const Label label = lives_.block_at(next->position);
    const std::vector<Instruction> old = std::move(function.blocks[label].code);
    std::vector<Instruction>& code = function.blocks[label].code = {};
    auto rest = old.begin();
    for (; next != copies_.end() && next->position <= lives_.end(label); ++next) {
      const auto before = old.begin() + (next->position - lives_.start(label) - 1);
      code.insert(code.end(), rest, before);
      rest = before;
      code.push_back(Instruction(Opcode::p_copy, {next->result}, {next->source}));
      code.back().joins_next = next->is_parallel && next + 1 != copies_.end() && next[1].position == next->position;
    }
    code.insert(code.end(), rest, old.end());
  }
}

void CopyLog::apply(MachineFunction& function, Allocation& allocation) {
  const std::vector<Temp> spilled = place_stores();
  if (!spilled.empty()) {
    IdVector<Temp, uint32_t> slots;
    allocation.slots = assign_slots(lives_, spilled, slots);
    allocation.spilled = spilled.size();
    for (Copy& copy : copies_) {
      for (Operand* end : {&copy.result, &copy.source}) {
        if (end->reg == reg::in_memory) end->reg += slots[end->temp()];
      }
    }
  }
  insert(function);
}

}  // namespace heddle::amdgpu
