// Computes a cheap value again in the blocks that use it, so that it holds no register on the way there. Its operands
// must be live there anyway. Only where registers limit occupancy is that worth an instruction.
#include <algorithm>

#include "analysis/control_flow.h"
#include "analysis/cost.h"
#include "analysis/liveness.h"
#include "transform/dead_code.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// Estimated pressure that leaves AMD's chips room for all their waves.
constexpr uint32_t free_registers = 88;

class Recomputation {
 public:
  Recomputation(Function& function, const Liveness& liveness)
      : function_(function),
        liveness_(liveness),
        loops_(function),
        homes_(defining_blocks(function)),
        live_in_(function.value_count()),
        copies_(function.value_count()),
        rewriter_(function) {}

  bool run() {
    const size_t count = function_.value_count();
    BlockId entered;
    rewriter_.run([&](Value user) {
      if (std::exchange(entered, rewriter_.block) != rewriter_.block) enter(entered);
      for (size_t position = 0; position < function_.operands(user).size(); ++position) {
        const Value nearby = copy_here(function_.operand(user, position));
        function_.operands(user)[position] = nearby;
      }
      return false;
    });
    if (function_.value_count() == count) return false;
    remove_dead_code(function_);
    return true;
  }

 private:
  void enter(BlockId block) {
    for (const Value value : liveness_.live_in(block)) {
      live_in_[value] = block;
      copies_[value] = {};
    }
  }

  /// Whether a value would be held through a crowded block, and costs little more here than where it was.
  [[nodiscard]] bool is_worth_it(Value value) const {
    constexpr uint32_t search_limit = 64;
    const BlockId block = rewriter_.block;
    const Op op = function_.op(value);
    const auto is_at_hand = [&](Value operand) { return function_.is_leaf(operand) || live_in_[operand] == block; };
    if (live_in_[value] != block || !has(op, trait::evaluable) || is_carry_op(op) ||
        instruction_cost(function_, value) > registers_for(function_.type(value)) ||
        !std::ranges::all_of(function_.operands(value), is_at_hand))
      return false;
    const bool enters_loop = loops_.depth(block) > loops_.depth(homes_[value]);
    const uint32_t first = std::max(homes_[value].index, block.index - std::min(block.index, search_limit));
    for (const BlockId passed : IdRange<BlockId>{enters_loop ? block : BlockId(first), block.plus(1)}) {
      if (liveness_.pressure(passed) > free_registers) return true;
    }
    return false;
  }

  Value copy_here(Value value) {
    if (value.index >= copies_.size() || !is_worth_it(value)) return value;
    if (!copies_[value]) {
      copies_[value] = function_.clone(function_, value, function_.location(value));
      rewriter_.place(copies_[value]);
    }
    return copies_[value];
  }

  Function& function_;
  const Liveness& liveness_;
  Loops loops_;
  IdVector<Value, BlockId> homes_;
  IdVector<Value, BlockId> live_in_;  ///< The latest block that each value was live into.
  IdVector<Value, Value> copies_;     ///< In that block.
  Rewriter rewriter_;
};

}  // namespace

bool recompute_values(Module& /*module*/, Function& function) {
  if (function.blocks.size() == 1 || function.value_count() <= free_registers) return false;
  const Liveness liveness(function, Liveness::enough_to_optimise);
  return liveness.peak_pressure() > free_registers && Recomputation(function, liveness).run();
}

}  // namespace heddle
