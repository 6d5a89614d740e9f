// Runs the first warp of a launch on paper, to see how addresses and conditions vary from lane to lane.
//
// Thread indices have their real values. What is uniform but unknown, such as an argument, is given a made-up value, so
// a pattern is a fact only if it shows in two trials with different ones. A loop is seen on its first iteration. What
// depends on memory that differs between lanes is unknown.
#pragma once

#include <optional>

#include "report/study.h"

namespace heddle {

using LaneValues = std::array<uint64_t, warp_size>;
using LaneMask = uint32_t;

/// Every made-up value is odd, and at least this.
inline constexpr uint64_t least_made_up_value = 1001;

class Trial {
 public:
  struct Setting {
    std::array<uint32_t, 3> block;
    uint32_t seed = 0;
    const Trial* caller = nullptr;    ///< Supplies the arguments.
    const Trial* previous = nullptr;  ///< If set, loops are seen one iteration later than there.
  };

  Trial(const Study& study, const Setting& setting);

  /// A value as a block sees it.
  [[nodiscard]] std::optional<LaneValues> values(Value value, BlockId user) const;
  /// The lanes that run a block, as far as the conditions on the way are known. Never none.
  [[nodiscard]] LaneMask active(BlockId block) const { return active_[block]; }
  /// The active lanes that take a branch's first edge.
  [[nodiscard]] std::optional<LaneMask> taking(BlockId branch) const;

 private:
  /// Where a value's lanes are in `cells_`. A uniform one has one cell.
  struct Row {
    uint32_t start = UINT32_MAX;
    uint32_t step = 0;

    [[nodiscard]] bool is_known() const { return start != UINT32_MAX; }
  };

  void sweep();
  bool mark_unsteady(bool gives_up);
  void enter(BlockId block);
  [[nodiscard]] LaneMask lanes_entering(BlockId block) const;
  [[nodiscard]] std::optional<LaneValues> incoming(BlockId block, size_t position) const;
  void execute(Value instruction, BlockId block);
  void compute(Value instruction, BlockId block);
  void read_special(Value instruction);
  void set(Value value, const LaneValues& lanes);
  void set_uniform(Value value, uint64_t bits);
  void make_up(Value instruction);
  [[nodiscard]] Row row(Value value, BlockId user) const;
  [[nodiscard]] uint64_t cell(Row row, unsigned lane) const { return cells_[row.start + lane * row.step]; }

  const Study& study_;
  const Function& function_;
  Setting setting_;
  IdVector<Value, Row> rows_;
  std::vector<uint64_t> cells_;
  IdVector<BlockId, LaneMask> active_;
  IdVector<Value, uint8_t> is_unsteady_;  ///< A loop's parameter that does not step by the same amount in all lanes.
  IdVector<LoopId, uint8_t> has_unknown_exit_;
  bool stacks_differ_ = false;  ///< The lanes have stored different things in local memory.
};

struct Lanes {
  Lanes(const Study& study, const std::array<uint32_t, 3>& block, const Lanes* caller);

  Trial first;
  Trial second;  ///< With other made-up values.
  Trial later;   ///< The first, one iteration on.
};

}  // namespace heddle
