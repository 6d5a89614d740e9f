// Replaces branches around a little pure code by selects, and two branches to one place by a single one.
//
// Running an arm regardless wastes its cost whenever the warp would have skipped it, which block frequencies estimate.
// That waste and the selects are weighed against the branch, which costs more when it diverges.
#include <algorithm>

#include "analysis/block_depths.h"
#include "analysis/cost.h"
#include "analysis/divergence.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr double uniform_branch_cost = 3;
constexpr double divergent_branch_cost = 5;
constexpr uint32_t never = 1000;

class IfConversion {
 public:
  IfConversion(Function& function, bool knows_divergence)
      : function_(function),
        entries_(function.blocks.size()),
        is_divergent_(function.blocks.size()),
        replacements_(function) {
    for (const Block& block : function.blocks) {
      for (const Edge& edge : block.terminator.edges()) ++entries_[edge.target];
    }
    if (!knows_divergence) return;
    const Divergence divergence(function);
    for (const BlockId block : function.blocks.ids())
      is_divergent_[block] = divergence.has_divergent_branch(block) ? 1 : 0;
  }

  bool run() {
    bool changed = false;
    // Latest first, so that inner branches are gone when the outer ones are judged.
    for (size_t index = function_.blocks.size(); index-- > 0;) {
      const BlockId block(index);
      if (end_of(block).kind != Exit::branch) continue;
      changed |= convert_diamond(block) || merge_branches(block, 0) || merge_branches(block, 1);
    }
    if (!changed) return false;
    replacements_.apply(function_);
    normalise_control_flow(function_);
    return true;
  }

 private:
  Terminator& end_of(BlockId block) { return function_.blocks[block].terminator; }

  /// The cost of running the block behind an edge unconditionally; `never` if that is not possible.
  [[nodiscard]] uint32_t speculation_cost(const Edge& edge) const {
    const ValueList& body = function_.blocks[edge.target].body;
    if (entries_[edge.target] != 1 || body.size() >= never) return never;
    uint32_t cost = 0;
    for (const Value instruction : body) {
      if (!has(function_.op(instruction), trait::movable)) return never;
      cost += instruction_cost(function_, instruction);
    }
    return std::min(cost, never);
  }

  [[nodiscard]] uint32_t select_cost(const Edge& a, const Edge& b) const {
    uint32_t cost = 0;
    for (size_t position = 0; position < a.arguments.size(); ++position) {
      const Value first = a.arguments[position];
      const Value second = b.arguments[position];
      if (first == second || function_.op(first) == Op::undefined || function_.op(second) == Op::undefined) continue;
      if (function_.type(first) == Type::parameter_address) return never;
      cost += width_of(function_.type(first)) == 64 ? 2 : 1;
    }
    return cost;
  }

  [[nodiscard]] bool pays(BlockId block, uint32_t speculated, uint32_t selects) const {
    const bool diverges = is_divergent_[block] != 0;
    const double skipped = 1 - BlockDepth{.divergent = diverges ? 1U : 0U, .uniform = diverges ? 0U : 1U}.frequency();
    return skipped * speculated + selects <= (diverges ? divergent_branch_cost : uniform_branch_cost);
  }

  /// Moves the contents of the block that `edge` alone enters to the end of `block`, and returns its terminator.
  Terminator absorb(BlockId block, const Edge& edge) {
    Block& absorbed = function_.blocks[edge.target];
    for (size_t position = 0; position < edge.arguments.size(); ++position)
      replacements_.add(absorbed.parameters[position], edge.arguments[position]);
    ValueList& body = function_.blocks[block].body;
    body.insert(body.end(), absorbed.body.begin(), absorbed.body.end());
    return std::exchange(absorbed, {}).terminator;
  }

  Edge select_edge(Builder& builder, Value condition, Edge yes, const Edge& no) {
    for (size_t position = 0; position < yes.arguments.size(); ++position) {
      Value& argument = yes.arguments[position];
      if (argument != no.arguments[position]) argument = builder.select(condition, argument, no.arguments[position]);
    }
    --entries_[yes.target];
    return yes;
  }

  bool convert_diamond(BlockId block) {
    std::array<const Edge*, 2> onward = {};
    uint32_t speculated = 0;
    for (size_t side = 0; side < 2; ++side) {
      const Edge& edge = end_of(block).edge_storage[side];
      const uint32_t cost = end_of(edge.target).kind == Exit::jump ? speculation_cost(edge) : never;
      onward[side] = cost == never ? &edge : end_of(edge.target).edge_storage.data();
      if (cost != never) speculated += cost;
    }
    if (onward[0]->target != onward[1]->target || !pays(block, speculated, select_cost(*onward[0], *onward[1])))
      return false;

    const BlockId join = onward[0]->target;
    Terminator old = end_of(block);
    for (Edge& edge : old.edges()) {
      if (edge.target != join) edge = absorb(block, edge).edge_storage[0];
    }
    Builder builder(function_, block);
    builder.location = old.location;
    const Edge merged = select_edge(builder, old.condition, old.edge_storage[0], old.edge_storage[1]);
    builder.jump(join, merged.arguments);
    constexpr size_t small_body = 32;
    if (entries_[join] == 1 && function_.blocks[join].body.size() <= small_body) {
      end_of(block) = absorb(block, merged);
      is_divergent_[block] = is_divergent_[join];
    }
    return true;
  }

  /// For a block behind edge `side` that branches to where the other edge leads.
  bool merge_branches(BlockId block, size_t side) {
    const Edge& inward = end_of(block).edge_storage[side];
    const Edge& outward = end_of(block).edge_storage[1 - side];
    const Terminator& inner = end_of(inward.target);
    if (inner.kind != Exit::branch || inward.target <= block) return false;
    const size_t shared = inner.edge_storage[0].target == outward.target ? 0 : 1;
    if (inner.edge_storage[shared].target != outward.target) return false;
    if (!pays(block, speculation_cost(inward), 1 + select_cost(outward, inner.edge_storage[shared]))) return false;
    // Folding a loop's own test into another would hide its trip count.
    if (loops_.is_header(block)) return false;

    is_divergent_[block] |= is_divergent_[inward.target];
    const Terminator first = end_of(block);
    const Terminator second = absorb(block, first.edge_storage[side]);
    Builder builder(function_, block);
    builder.location = first.location;
    const Value enters = side == 0 ? first.condition : builder.invert(first.condition);
    const Value goes_on = shared == 1 ? second.condition : builder.invert(second.condition);
    Edge out = select_edge(builder, enters, second.edge_storage[shared], first.edge_storage[1 - side]);
    builder.branch(builder.binary(Op::bit_and, enters, goes_on), second.edge_storage[1 - shared], std::move(out));
    return true;
  }

  Function& function_;
  Loops loops_{function_};
  IdVector<BlockId, uint32_t> entries_;
  IdVector<BlockId, uint8_t> is_divergent_;
  Replacements replacements_;
};

}  // namespace

bool convert_ifs(Module& /*module*/, Function& function) {
  return function.blocks.size() > 1 && IfConversion(function, false).run();
}

bool convert_divergent_ifs(Module& /*module*/, Function& function) {
  return function.blocks.size() > 1 && IfConversion(function, true).run();
}

}  // namespace heddle
