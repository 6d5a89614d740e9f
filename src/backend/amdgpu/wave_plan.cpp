// Partial control-flow linearisation (Moll and Hack, 2018). The wave visits blocks in order, and carries the set of
// later blocks at which lanes may be waiting. It always goes to the earliest of those and of its own targets, so a
// uniform branch stays a branch, no block is cloned, and no lane needs a guard variable.
//
// Unlike the paper, this keeps loops with divergent exits: their exits count as waiting from the header on.
#include "backend/amdgpu/wave_plan.h"

#include <algorithm>
#include <ranges>

#include "support/error.h"

namespace heddle::amdgpu {
namespace {

using BlockSet = Id<struct BlockSetTag>;  // Invalid when empty.

/// Sets as ordered lists that share their tails. In a nest they differ only in their first few blocks.
class BlockSets {
 public:
  [[nodiscard]] BlockId first(BlockSet set) const { return nodes_[set].first; }
  [[nodiscard]] BlockSet rest(BlockSet set) const { return nodes_[set].rest; }
  BlockSet with(BlockSet set, BlockId block) { return joined(set, nodes_.add({.first = block})); }

  BlockSet joined(BlockSet a, BlockSet b) {
    heads_.clear();
    while (a && b && a != b) {
      heads_.push_back(std::min(first(a), first(b)));
      if (first(a) == heads_.back()) a = rest(a);
      if (first(b) == heads_.back()) b = rest(b);
    }
    BlockSet set = a ? a : b;
    for (const BlockId block : heads_ | std::views::reverse) set = nodes_.add({block, set});
    return set;
  }

 private:
  struct Node {
    BlockId first;
    BlockSet rest;
  };

  IdVector<BlockSet, Node> nodes_;
  std::vector<BlockId> heads_;
};

Groups<LoopId, BlockId> divergent_exits(const Function& function, const Divergence& divergence) {
  const Loops& loops = divergence.loops();
  Groups<LoopId, BlockId>::Entries entries;
  for (const BlockId block : function.blocks.ids()) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      for (LoopId loop = loops.around(block); loop && !loops[loop].blocks.contains(edge.target);
           loop = loops[loop].parent) {
        if (divergence.has_divergent_exit(loop)) entries.emplace_back(loop, edge.target);
      }
    }
  }
  return {loops.size(), entries};
}

class Planner {
 public:
  Planner(const Function& function, const Divergence& divergence)
      : function_(function),
        divergence_(divergence),
        loops_(divergence.loops()),
        predecessors_(predecessors_of(function)),
        waiting_(function.blocks.size()),
        is_gated_(function.blocks.size()),
        after_loop_(loops_.size()) {
    plan_.blocks.resize(function.blocks.size());
    plan_.exits = divergent_exits(function, divergence);
    for (const LoopId loop : loops_.ids()) {
      BlockId point = loops_[loop].header();
      while (point && loops_[loop].blocks.contains(point)) point = divergence.reconvergence_point(point);
      after_loop_[loop] = point;
    }
  }

  WavePlan run() {
    for (const BlockId block : function_.blocks.ids()) {
      BlockSet waiting = waiting_[block];
      if (is_gated_[block] != 0) plan_gate(block, waiting);
      if (loops_.is_header(block)) {
        for (const BlockId exit : plan_.exits[loops_.around(block)] | std::views::reverse) defer(waiting, exit);
      }
      plan_edges(block, waiting);
    }
    return std::move(plan_);
  }

 private:
  void defer(BlockSet& waiting, BlockId block) {
    waiting = sets_.with(waiting, block);
    is_gated_[block] = 1;
  }

  /// The earliest of the blocks, which takes over the others.
  BlockId go_to_first(BlockSet blocks) {
    const BlockId first = sets_.first(blocks);
    waiting_[first] = sets_.joined(waiting_[first], sets_.rest(blocks));
    return first;
  }

  /// The block, in the same loop, all of whose lanes come to this one. Invalid if there is none.
  [[nodiscard]] BlockId equivalent_above(BlockId block) const {
    const BlockId above = divergence_.dominators().parent(block);
    LoopId left;
    for (LoopId loop = loops_.around(above); loop && !loops_[loop].blocks.contains(block); loop = loops_[loop].parent) {
      left = loop;
    }
    if (!left) return divergence_.reconvergence_point(above) == block ? above : BlockId();
    return after_loop_[left] == block ? divergence_.dominators().parent(loops_[left].header()) : BlockId();
  }

  /// Whether a block does nothing but hand arguments to a join, which is harmless with no lane active.
  [[nodiscard]] bool only_passes_arguments(BlockId block) const {
    const Terminator& end = function_.blocks[block].terminator;
    if (!function_.blocks[block].body.empty() || end.kind != Exit::jump) return false;
    const BlockId target = end.edge_storage[0].target;
    return predecessors_[target].size() > 1 && !loops_.is_header(target);
  }

  void plan_gate(BlockId block, BlockSet waiting) {
    BlockPlan& plan = plan_.blocks[block];
    const BlockId first = predecessors_[block].front().source;
    plan.source = equivalent_above(block);
    if (plan.source) {
      plan.gate = Gate::restore;
    } else if (predecessors_[block].size() == 1 && divergence_.has_divergent_branch(first) &&
               loops_.around(first) == loops_.around(block)) {
      plan.gate = Gate::branch;
      plan.source = first;
    } else {
      plan.gate = Gate::gather;
    }
    if (plan.source) plan_.blocks[plan.source].is_source = true;
    if (plan.gate == Gate::restore || !waiting) return;
    if (only_passes_arguments(block)) {
      is_gated_[function_.blocks[block].terminator.edge_storage[0].target] = 1;
    } else {
      plan.skip = go_to_first(waiting);
    }
  }

  void plan_edges(BlockId block, BlockSet waiting) {
    const auto edges = function_.blocks[block].terminator.edges();
    auto& next = plan_.blocks[block].next;
    if (divergence_.has_divergent_branch(block)) {
      for (const Edge& edge : edges) defer(waiting, edge.target);
      next[0] = go_to_first(waiting);
      return;
    }
    if (edges.empty() && waiting) throw InternalError("a wave returns while some of its lanes are waiting");
    for (size_t position = 0; position < edges.size(); ++position) {
      const BlockId target = edges[position].target;
      if (target <= block) {
        next[position] = target;
        continue;
      }
      next[position] = go_to_first(sets_.with(waiting, target));
      if (next[position] != target) is_gated_[target] = 1;
    }
  }

  const Function& function_;
  const Divergence& divergence_;
  const Loops& loops_;
  Predecessors predecessors_;
  BlockSets sets_;
  IdVector<BlockId, BlockSet> waiting_;
  IdVector<BlockId, uint8_t> is_gated_;
  IdVector<LoopId, BlockId> after_loop_;  ///< Where all lanes that enter a loop meet again.
  WavePlan plan_;
};

}  // namespace

WavePlan plan_wave(const Function& function, const Divergence& divergence) {
  return Planner(function, divergence).run();
}

}  // namespace heddle::amdgpu
