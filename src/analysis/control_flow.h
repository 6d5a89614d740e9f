// Predecessors, dominators and loops. Normal form lets each be found in one sweep over the blocks.
#pragma once

#include "ir/function.h"
#include "support/groups.h"

namespace heddle {

/// One of a block's outgoing edges.
struct EdgeId {
  BlockId source;
  uint32_t position = 0;
};

inline Edge& edge_at(Function& function, EdgeId id) {
  return function.blocks[id.source].terminator.edge_storage[id.position];
}
inline const Edge& edge_at(const Function& function, EdgeId id) {
  return function.blocks[id.source].terminator.edge_storage[id.position];
}

/// The edges into each block, ordered by their source, so back edges come last.
using Predecessors = Groups<BlockId, EdgeId>;
Predecessors predecessors_of(const Function& function);

/// The block that defines each value; invalid for leaves and for values that no block lists.
IdVector<Value, BlockId> defining_blocks(const Function& function);

/// How often each value is used.
IdVector<Value, uint32_t> count_uses(const Function& function);

class Dominators {
 public:
  Dominators(const Function& function, const Predecessors& predecessors);

  /// The immediate dominator; invalid for the entry.
  [[nodiscard]] BlockId parent(BlockId block) const { return nodes_[block].parent; }
  [[nodiscard]] uint32_t depth(BlockId block) const { return nodes_[block].depth; }
  /// A block dominates itself.
  [[nodiscard]] bool dominates(BlockId upper, BlockId lower) const {
    return nodes_[lower].position - nodes_[upper].position < nodes_[upper].size;
  }
  [[nodiscard]] BlockId common(BlockId a, BlockId b) const;
  /// A depth-first walk of the tree, in which every block also follows all its forward predecessors.
  [[nodiscard]] const std::vector<BlockId>& preorder() const { return preorder_; }

 private:
  struct Node {
    BlockId parent;
    uint32_t depth = 0;
    uint32_t position = 0;
    uint32_t size = 1;
  };

  IdVector<BlockId, Node> nodes_;
  std::vector<BlockId> preorder_;
};

/// The nearest later block that every path from each block reaches, ignoring paths that trap; invalid where paths end
/// apart. A back edge counts as leading out of its loop.
IdVector<BlockId, BlockId> reconvergence_points(const Function& function);

using LoopId = Id<struct LoopTag>;

struct Loop {
  IdRange<BlockId> blocks;  ///< The header is the first.
  LoopId parent;
  uint32_t depth = 1;
  bool is_innermost = true;

  [[nodiscard]] BlockId header() const { return blocks.first; }
};

class Loops {
 public:
  explicit Loops(const Function& function);

  /// Ordered by header, so outer loops come before the loops in them.
  [[nodiscard]] IdRange<LoopId> ids() const { return loops_.ids(); }
  [[nodiscard]] size_t size() const { return loops_.size(); }
  const Loop& operator[](LoopId loop) const { return loops_[loop]; }
  /// The innermost loop around a block, or an invalid id.
  [[nodiscard]] LoopId around(BlockId block) const { return around_[block]; }
  [[nodiscard]] uint32_t depth(BlockId block) const { return around_[block] ? loops_[around_[block]].depth : 0; }
  [[nodiscard]] bool is_header(BlockId block) const {
    return around_[block] && loops_[around_[block]].header() == block;
  }

 private:
  IdVector<LoopId, Loop> loops_;
  IdVector<BlockId, LoopId> around_;
};

}  // namespace heddle
