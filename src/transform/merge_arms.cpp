// Does once what every arm of a branch does: the same computations and loads before the branch, and a store to the same
// place after the join. A warp that diverges would otherwise run each copy, and what is left often becomes a select.
#include <algorithm>
#include <ranges>

#include "analysis/memory_classes.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// How far into an arm to look. What comes from further down would hold a register for long.
constexpr size_t window = 24;

class ArmMerging {
 public:
  explicit ArmMerging(Function& function)
      : function_(function),
        predecessors_(predecessors_of(function)),
        homes_(defining_blocks(function)),
        replacements_(function) {}

  /// Hoisting goes latest first, so that it climbs through a whole tree, and it shows which addresses are the same.
  bool run() {
    for (size_t index = function_.blocks.size(); index-- > 0;) hoist_into(BlockId(index));
    replacements_.apply(function_);
    bool changed = !replacements_.empty();
    for (const BlockId block : function_.blocks.ids()) {
      for (size_t count = 0; count < window && sink_store_into(block); ++count) changed = true;
    }
    return changed;
  }

 private:
  /// The first instructions of a block, up to the first that has an effect.
  std::span<Value> quiet_start(BlockId block) {
    const std::span<Value> body = function_.blocks[block].body;
    const std::span<Value> start = body.first(std::min(body.size(), window));
    return {start.begin(), std::ranges::find_if(start, [&](Value value) { return function_.has_side_effects(value); })};
  }

  [[nodiscard]] bool can_leave(Value value, BlockId arm) const {
    const Instruction& instruction = function_[value];
    const auto is_inside = [&](Value operand) { return homes_[operand] == arm; };
    return (has(instruction.op, trait::movable) || instruction.op == Op::load) && !is_carry_op(instruction.op) &&
           instruction.has_more_results == 0 && instruction.inline_count != Instruction::pooled &&
           std::ranges::none_of(function_.operands(value), is_inside);
  }

  void hoist_into(BlockId block) {
    const Terminator& branch = function_.blocks[block].terminator;
    if (branch.kind != Exit::branch) return;
    const BlockId left = branch.edge_storage[0].target;
    const BlockId right = branch.edge_storage[1].target;
    if (predecessors_[left].size() != 1 || predecessors_[right].size() != 1) return;
    const std::span<Value> others = quiet_start(right);
    for (Value& value : quiet_start(left)) {
      replacements_.apply(function_, value);
      if (!can_leave(value, left)) continue;
      const auto twin = std::ranges::find_if(others, [&](Value other) {
        if (!other || function_.op(other) != function_.op(value) || function_[other].has_more_results) return false;
        replacements_.apply(function_, other);
        return alike(function_[other], function_[value]);
      });
      if (twin == others.end()) continue;
      function_[value].flags &= function_[*twin].flags;
      replacements_.add(std::exchange(*twin, Value()), value);
      homes_[value] = block;
      function_.blocks[block].body.push_back(std::exchange(value, Value()));
    }
    std::erase(function_.blocks[left].body, Value());
    std::erase(function_.blocks[right].body, Value());
  }

  /// The plain store that is the last thing to touch memory before a jump, or an invalid value.
  [[nodiscard]] Value final_store(BlockId id) const {
    const Block& block = function_.blocks[id];
    if (block.terminator.kind != Exit::jump) return {};
    for (const Value value : block.body | std::views::reverse | std::views::take(window)) {
      if (!has(function_.op(value), trait::movable)) return is_plain(function_, value, Op::store) ? value : Value();
    }
    return {};
  }

  [[nodiscard]] bool store_alike(Value a, Value b) const {
    return function_.operand(a, 0) == function_.operand(b, 0) && function_[a].immediate() == function_[b].immediate() &&
           function_.operands(a).size() == function_.operands(b).size() &&
           function_.type(function_.operand(a, 1)) == function_.type(function_.operand(b, 1));
  }

  bool sink_store_into(BlockId join) {
    const auto incoming = predecessors_[join];
    if (incoming.size() < 2 || incoming.back().source >= join) return false;
    ValueList stores;
    for (const EdgeId edge : incoming) {
      stores.push_back(final_store(edge.source));
      if (!stores.back() || !store_alike(stores.front(), stores.back())) return false;
    }
    for (size_t arm = 0; arm < incoming.size(); ++arm) {
      ValueList& arguments = edge_at(function_, incoming[arm]).arguments;
      for (const Value value : function_.operands(stores[arm]).subspan(1)) arguments.push_back(value);
      std::erase(function_.blocks[incoming[arm].source].body, stores[arm]);
    }
    const Value kept = stores.front();
    for (size_t position = 1; position < function_.operands(kept).size(); ++position) {
      const Value parameter = function_.add_parameter(join, function_.type(function_.operand(kept, position)));
      function_.operands(kept)[position] = parameter;
    }
    function_.blocks[join].body.insert(function_.blocks[join].body.begin(), kept);
    return true;
  }

  Function& function_;
  Predecessors predecessors_;
  IdVector<Value, BlockId> homes_;
  Replacements replacements_;
};

}  // namespace

bool merge_arms(Module& /*module*/, Function& function) {
  return function.blocks.size() > 2 && ArmMerging(function).run();
}

}  // namespace heddle
