// Ranges and known bits of a whole function, in one forward sweep that learns from the branches that it passes.
#pragma once

#include "analysis/control_flow.h"
#include "analysis/facts.h"

namespace heddle {

/// The facts that hold at one block of a function, which may still be under construction.
class FactScope {
 public:
  FactScope(const Module& module, const Function& function) : module_(module), function_(function) {}

  /// Adds a block to the dominator tree. `condition`, if valid, has the value `holds` throughout the block's subtree.
  void add_block(BlockId block, BlockId dominator, Value condition, bool holds);
  /// The nearest common dominator of two added blocks.
  [[nodiscard]] BlockId common_dominator(BlockId a, BlockId b) const;
  void move_to(BlockId block);
  [[nodiscard]] bool dominates_here(BlockId block) const {
    const uint32_t depth = nodes_[block].depth;
    return depth < path_.size() && path_[depth].block == block;
  }

  [[nodiscard]] Facts derive(const Instruction& instruction) const {
    return derive_facts(module_, function_, instruction, facts);
  }
  /// Takes back whatever has been concluded about a value that `remaining` does not support.
  void weaken(Value value, const Facts& remaining);
  /// Forgets all that branches have taught, leaving what holds where each value is defined.
  void leave_all();

  FactTable facts;

 private:
  struct Node {
    BlockId dominator;
    uint32_t depth = 0;
    Value condition;
    bool holds = false;
  };
  struct Step {
    BlockId block;
    size_t log_size;
  };

  void assume(Value condition, bool holds, int budget);
  void assume_less(Value a, Value b, bool is_signed, bool or_equal);
  void assume_different(Value a, Value b);
  void refine(Value value, const Facts& more);
  void truncate_path(size_t depth);

  const Module& module_;
  const Function& function_;
  IdVector<BlockId, Node> nodes_;
  std::vector<Step> path_;  ///< From the entry down to the current block.
  std::vector<std::pair<Value, Facts>> log_;
  std::vector<BlockId> descent_;
};

/// What holds of a loop header's parameter on every iteration, given what holds on entry.
Facts loop_parameter_facts(const Function& function, std::span<const EdgeId> incoming, BlockId header, size_t position,
                           const Facts& on_entry);

/// What holds of a function's parameter.
Facts entry_parameter_facts(const Function& function, size_t position);

/// What holds of each value where it is defined.
FactTable compute_ranges(const Module& module, const Function& function);

}  // namespace heddle
