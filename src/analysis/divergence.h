// Which values and branches may differ between the lanes of a warp that are running together.
#pragma once

#include "analysis/control_flow.h"

namespace heddle {

class Divergence {
 public:
  explicit Divergence(const Function& function);

  /// Whether a value may differ between the lanes that use it in a block. A value that is uniform inside a loop is
  /// divergent after it when lanes leave on different iterations.
  [[nodiscard]] bool is_divergent(Value value, BlockId user) const;
  [[nodiscard]] bool has_divergent_branch(BlockId block) const;
  [[nodiscard]] bool has_divergent_exit(LoopId loop) const { return divergent_exit_[loop] != 0; }
  [[nodiscard]] const Loops& loops() const { return loops_; }
  /// See `reconvergence_points`.
  [[nodiscard]] BlockId reconvergence_point(BlockId block) const { return reconvergence_[block]; }
  [[nodiscard]] const Dominators& dominators() const { return dominators_; }

 private:
  bool sweep();
  bool mark_parameters(BlockId block, bool joins_divergent_paths);
  void mark_instruction(Value instruction, BlockId block);
  bool mark_loops_left_by(BlockId branch);
  void assume_worst_of_loops();

  const Function& function_;
  Predecessors predecessors_;
  Dominators dominators_;
  Loops loops_;
  IdVector<BlockId, BlockId> reconvergence_;
  IdVector<Value, BlockId> homes_;
  IdVector<Value, uint8_t> divergent_;
  IdVector<LoopId, uint8_t> divergent_exit_;
};

}  // namespace heddle
