// Where the temporaries of one bank are live, along that bank's graph.
#pragma once

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

/// A set with constant-time changes, that is listed and cleared in the time of its size.
class TempSet {
 public:
  explicit TempSet(size_t temp_count) : places_(temp_count) {}

  [[nodiscard]] bool contains(Temp temp) const {
    return places_[temp] < members_.size() && members_[places_[temp]] == temp;
  }
  void insert(Temp temp) {
    if (contains(temp)) return;
    places_[temp] = members_.size();
    members_.push_back(temp);
  }
  void erase(Temp temp) {
    if (!contains(temp)) return;
    places_[members_.back()] = places_[temp];
    members_[places_[temp]] = members_.back();
    members_.pop_back();
  }
  void clear() { members_.clear(); }
  [[nodiscard]] uint32_t size() const { return members_.size(); }
  [[nodiscard]] auto begin() const { return members_.begin(); }
  [[nodiscard]] auto end() const { return members_.end(); }

 private:
  IdVector<Temp, uint32_t> places_;
  std::vector<Temp> members_;
};

/// Positions count through the function: each block has one for its start, one for each instruction and one for its
/// end.
class Lives {
 public:
  Lives(const MachineFunction& function, Bank bank);

  /// Whether a block is part of the bank's graph.
  [[nodiscard]] bool includes(Label block) const {
    return block.index == 0 || !function.blocks[block].node(bank).predecessors.empty();
  }
  /// Where very many temporaries cross blocks, the longest-lived do so in memory and count as live in none. Such a
  /// one is stored where it is defined. This is the last position at which it is needed, or 0 for any other.
  [[nodiscard]] uint32_t parked_until(Temp temp) const { return parked_until_.empty() ? 0 : parked_until_[temp]; }
  /// In order, and without the block's parameters.
  [[nodiscard]] std::span<const Temp> live_in(Label block) const {
    return std::span(live_temps_).subspan(live_in_[block].first, live_in_[block].count);
  }
  /// Makes `live` those that are needed after a block, its arguments included.
  void live_out(Label block, TempSet& live) const;
  [[nodiscard]] uint32_t start(Label block) const { return starts_[block]; }
  [[nodiscard]] uint32_t end(Label block) const { return starts_[block.plus(1)] - 1; }
  [[nodiscard]] Label block_at(uint32_t position) const;
  [[nodiscard]] uint32_t definition(Temp temp) const { return definitions_[temp]; }
  /// The position of the last instruction or argument that names a temporary; 0 if none does.
  [[nodiscard]] uint32_t last_use(Temp temp) const { return last_uses_[temp]; }

  /// Calls `visit` with each use and its position, in order.
  template <typename Visitor>
  void for_each_use(Label block, const Visitor& visit) const {
    uint32_t position = start(block);
    const auto at_position = [&](Temp temp) { visit(temp, position); };
    for (const Instruction& instruction : function.blocks[block].code) {
      ++position;
      for_each_temp(instruction.operands(), bank, at_position);
    }
    ++position;
    for_each_temp(function.blocks[block].node(bank).arguments, bank, at_position);
  }

  /// Takes `live` from after an instruction to before it. Returns the registers that the instruction needs meanwhile.
  uint32_t step_back(const Instruction& instruction, TempSet& live) const {
    for_each_temp(instruction.results(), bank, [&](Temp temp) { live.insert(temp); });
    const uint32_t after = live.size();
    for_each_temp(instruction.results(), bank, [&](Temp temp) { live.erase(temp); });
    for_each_temp(instruction.operands(), bank, [&](Temp temp) { live.insert(temp); });
    return std::max(after, live.size());
  }

  const MachineFunction& function;
  const Bank bank;

 private:
  struct Range {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  void park_longest(std::span<const std::pair<Temp, Label>> far_uses);
  void follow(std::span<const std::pair<Temp, Label>> far_uses);

  IdVector<Label, uint32_t> starts_;
  IdVector<Label, Range> live_in_;  ///< In `live_temps_`. A block shares its range with the one before if it can.
  std::vector<Temp> live_temps_;
  IdVector<Temp, uint32_t> definitions_;
  IdVector<Temp, uint32_t> last_uses_;
  IdVector<Temp, uint32_t> parked_until_;  ///< Empty if none is parked.
};

}  // namespace heddle::amdgpu
