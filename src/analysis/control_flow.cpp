#include "analysis/control_flow.h"

#include <algorithm>
#include <ranges>

namespace heddle {

Predecessors predecessors_of(const Function& function) {
  Predecessors::Entries entries;
  entries.reserve(2 * function.blocks.size());
  for (const BlockId block : function.blocks.ids()) {
    uint32_t position = 0;
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      entries.emplace_back(edge.target, EdgeId{.source = block, .position = position++});
    }
  }
  return {function.blocks.size(), entries};
}

IdVector<Value, BlockId> defining_blocks(const Function& function) {
  IdVector<Value, BlockId> homes(function.value_count());
  for (const BlockId block : function.blocks.ids()) {
    for (const Value parameter : function.blocks[block].parameters) homes[parameter] = block;
    for (const Value instruction : function.blocks[block].body) {
      homes[instruction] = block;
      if (!function[instruction].has_more_results) continue;
      for (const Value result : function.results(instruction)) homes[result] = block;
    }
  }
  return homes;
}

IdVector<Value, uint32_t> count_uses(const Function& function) {
  IdVector<Value, uint32_t> uses(function.value_count());
  for (const Block& block : function.blocks) {
    for (const Value instruction : block.body) {
      for (const Value operand : function.operands(instruction)) ++uses[operand];
    }
    for_each_use(block.terminator, [&](Value value) { ++uses[value]; });
  }
  return uses;
}

Dominators::Dominators(const Function& function, const Predecessors& predecessors)
    : nodes_(function.blocks.size()), preorder_(function.blocks.size()) {
  // The join that each block was last climbed for. It is below the candidate then, which keeps a wide join linear.
  IdVector<BlockId, BlockId> climbed_for(function.blocks.size());
  for (const BlockId block : function.blocks.ids()) {
    BlockId parent;
    for (const EdgeId edge : predecessors[block]) {
      if (edge.source >= block) continue;
      if (!parent) parent = edge.source;
      for (BlockId other = edge.source; other != parent && climbed_for[other] != block;) {
        BlockId& later = parent > other ? parent : other;
        climbed_for[later] = block;
        later = nodes_[later].parent;
      }
    }
    if (parent) nodes_[block] = {.parent = parent, .depth = nodes_[parent].depth + 1};
  }
  for (size_t index = nodes_.size(); index-- > 1;) nodes_[parent(BlockId(index))].size += nodes_[BlockId(index)].size;

  IdVector<BlockId, uint32_t> next_child(nodes_.size());
  for (const BlockId block : function.blocks.ids()) {
    Node& node = nodes_[block];
    if (node.parent) {
      node.position = next_child[node.parent];
      next_child[node.parent] += node.size;
    }
    next_child[block] = node.position + 1;
    preorder_[node.position] = block;
  }
}

BlockId Dominators::common(BlockId a, BlockId b) const {
  // Both climb, so the cost is that of the shorter way.
  for (;; a = parent(a), b = parent(b)) {
    if (dominates(a, b)) return a;
    if (dominates(b, a)) return b;
  }
}

Loops::Loops(const Function& function) : around_(function.blocks.size()) {
  IdVector<BlockId, BlockId> last_latch(function.blocks.size());
  for (const BlockId block : function.blocks.ids()) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      if (edge.target <= block) last_latch[edge.target] = block;
    }
  }
  // A loop ends after its last latch, or after an inner loop that holds that latch.
  LoopId open;
  for (const BlockId block : function.blocks.ids()) {
    while (open && loops_[open].blocks.last <= block) open = loops_[open].parent;
    if (last_latch[block]) {
      const BlockId end = last_latch[block].plus(1);
      for (LoopId outer = open; outer && loops_[outer].blocks.last < end; outer = loops_[outer].parent) {
        loops_[outer].blocks.last = end;
      }
      if (open) loops_[open].is_innermost = false;
      open = loops_.add({.blocks = {block, end}, .parent = open, .depth = open ? loops_[open].depth + 1 : 1});
    }
    around_[block] = open;
  }
}

namespace {

/// Blocks from which every path traps or is never taken.
IdVector<BlockId, uint8_t> doomed_blocks(const Function& function) {
  IdVector<BlockId, uint8_t> doomed(function.blocks.size());
  for (size_t index = function.blocks.size(); index-- > 0;) {
    const Terminator& end = function.blocks[BlockId(index)].terminator;
    const bool returns = end.kind == Exit::ret || end.kind == Exit::end_thread;
    const auto is_doomed = [&](const Edge& edge) { return doomed[edge.target] != 0; };
    doomed[BlockId(index)] = !returns && std::ranges::all_of(end.edges(), is_doomed) ? 1 : 0;
  }
  return doomed;
}

/// The blocks at which each loop is left.
Groups<LoopId, BlockId> exit_targets(const Function& function, const Loops& loops) {
  Groups<LoopId, BlockId>::Entries entries;
  for (const BlockId block : function.blocks.ids()) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      for (LoopId loop = loops.around(block); loop && !loops[loop].blocks.contains(edge.target);
           loop = loops[loop].parent) {
        entries.emplace_back(loop, edge.target);
      }
    }
  }
  return {loops.size(), entries};
}

}  // namespace

// These are the post-dominators of an acyclic graph, in which a back edge leads to all its loop's exits instead.
IdVector<BlockId, BlockId> reconvergence_points(const Function& function) {
  const Loops loops(function);
  const auto doomed = doomed_blocks(function);
  const auto exits = exit_targets(function, loops);
  const BlockId end(function.blocks.size());
  IdVector<BlockId, BlockId> points(function.blocks.size() + 1, end);
  const auto meet = [&](BlockId a, BlockId b) {
    if (!a || !b) return a ? a : b;
    while (a != b) {
      BlockId& earlier = a < b ? a : b;
      earlier = points[earlier];
    }
    return a;
  };

  IdVector<LoopId, BlockId> after_loop(loops.size());
  std::vector<LoopId> ending;
  for (size_t index = function.blocks.size(); index-- > 0;) {
    const BlockId block(index);
    const auto destination = [&](BlockId target) {
      if (target <= block) return after_loop[loops.around(target)];
      return doomed[target] != 0 ? BlockId() : target;
    };
    ending.clear();
    for (LoopId loop = loops.around(block); loop && loops[loop].blocks.last == block.plus(1);
         loop = loops[loop].parent) {
      ending.push_back(loop);
    }
    for (const LoopId loop : ending | std::views::reverse) {
      for (const BlockId target : exits[loop]) after_loop[loop] = meet(after_loop[loop], destination(target));
    }
    BlockId point;
    for (const Edge& edge : function.blocks[block].terminator.edges()) point = meet(point, destination(edge.target));
    points[block] = point ? point : end;
  }
  points.resize(function.blocks.size());
  std::ranges::replace(points, end, BlockId());
  return points;
}

}  // namespace heddle
