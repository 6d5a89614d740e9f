// Finds loops innermost first from a depth-first search (Havlak, 1997). A loop that can be entered at several blocks
// gets a new header, which dispatches on a guard parameter; no block is cloned, so no barrier is either.
#include "transform/normalise.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/control_flow.h"
#include "ir/builder.h"

namespace heddle {
namespace {

class Search {
 public:
  explicit Search(const Function& function) : entered_(function.blocks.size()), left_(function.blocks.size()) {
    uint32_t clock = 0;
    std::vector<BlockId> stack{entry_block};
    entered_[entry_block] = ++clock;
    while (!stack.empty()) {
      if (const BlockId next = unvisited_successor(function.blocks[stack.back()])) {
        entered_[next] = ++clock;
        stack.push_back(next);
        continue;
      }
      left_[stack.back()] = ++clock;
      postorder.push_back(stack.back());
      stack.pop_back();
    }
  }

  [[nodiscard]] bool reached(BlockId block) const { return entered_[block] != 0; }
  [[nodiscard]] bool descends(BlockId block, BlockId ancestor) const {
    return entered_[ancestor] <= entered_[block] && left_[block] <= left_[ancestor];
  }

  std::vector<BlockId> postorder;

 private:
  /// The later one first, so that blocks which are in order already stay so.
  [[nodiscard]] BlockId unvisited_successor(const Block& block) const {
    BlockId next;
    for (const Edge& edge : block.terminator.edges()) {
      if (!reached(edge.target) && (!next || edge.target > next)) next = edge.target;
    }
    return next;
  }

  IdVector<BlockId, uint32_t> entered_;
  IdVector<BlockId, uint32_t> left_;
};

class LoopForest {
 public:
  LoopForest(const Function& function, const Search& search)
      : search_(search),
        predecessors_(predecessors_of(function)),
        parent_(function.blocks.size()),
        outermost_(function.blocks.size()),
        size_(function.blocks.size(), 1),
        needs_repair_(function.blocks.size()) {
    for (const BlockId block : function.blocks.ids()) outermost_[block] = block;
    for (const BlockId header : search.postorder) {
      std::vector<EdgeId> entries = collect_loop(header);
      if (entries.empty() || std::exchange(needs_repair_[header], 1) != 0) continue;
      for (const EdgeId edge : predecessors_[header]) {
        if (search.reached(edge.source)) entries.push_back(edge);
      }
      irreducible_loops.push_back(std::move(entries));
    }
  }

  /// Each block's place in reverse post-order with contiguous loops; invalid for unreachable ones.
  [[nodiscard]] IdVector<BlockId, BlockId> positions() const {
    IdVector<BlockId, BlockId> positions(parent_.size());
    IdVector<BlockId, BlockId> next_inside(parent_.size());
    BlockId next_outside = entry_block;
    for (const BlockId block : search_.postorder | std::views::reverse) {
      BlockId& next = parent_[block] ? next_inside[parent_[block]] : next_outside;
      positions[block] = next;
      next_inside[block] = next.plus(1);
      next = next.plus(size_[block]);
    }
    return positions;
  }

  /// For each that holds no other: the edges to its header, and those that enter it elsewhere.
  std::vector<std::vector<EdgeId>> irreducible_loops;

 private:
  BlockId outermost(BlockId block) {
    while (outermost_[block] != block) block = outermost_[block] = outermost_[outermost_[block]];
    return block;
  }

  void add_to_loop(BlockId block, BlockId header) {
    block = outermost(block);
    if (block == header) return;
    parent_[block] = outermost_[block] = header;
    size_[header] += size_[block];
    needs_repair_[header] |= needs_repair_[block];
    pending_.push_back(block);
  }

  /// Returns the edges that enter it elsewhere than at the header.
  std::vector<EdgeId> collect_loop(BlockId header) {
    std::vector<EdgeId> entries;
    for (const EdgeId edge : predecessors_[header]) {
      if (search_.descends(edge.source, header)) add_to_loop(edge.source, header);
    }
    while (!pending_.empty()) {
      const BlockId block = pending_.back();
      pending_.pop_back();
      for (const EdgeId edge : predecessors_[block]) {
        if (search_.descends(edge.source, header)) {
          add_to_loop(edge.source, header);
        } else if (search_.reached(edge.source)) {
          entries.push_back(edge);
        }
      }
    }
    return entries;
  }

  const Search& search_;
  Predecessors predecessors_;
  IdVector<BlockId, BlockId> parent_;  ///< The header of the loop around a block; for a header, of the next loop out.
  IdVector<BlockId, BlockId> outermost_;
  IdVector<BlockId, uint32_t> size_;         ///< Of the loop that a block heads, else 1.
  IdVector<BlockId, uint8_t> needs_repair_;  ///< The loop that a block heads is irreducible, or holds one that is.
  std::vector<BlockId> pending_;
};

void renumber(Function& function, const IdVector<BlockId, BlockId>& positions, size_t count) {
  IdVector<BlockId, Block> ordered(count);
  for (const BlockId block : function.blocks.ids()) {
    if (!positions[block]) continue;
    for (Edge& edge : function.blocks[block].terminator.edges()) edge.target = positions[edge.target];
    ordered[positions[block]] = std::move(function.blocks[block]);
  }
  function.blocks = std::move(ordered);
}

}  // namespace

void route_through_guard(Function& function, const std::vector<EdgeId>& edges) {
  std::vector<BlockId> targets;
  targets.reserve(edges.size());
  for (const EdgeId edge : edges) targets.push_back(edge_at(function, edge).target);
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());

  const BlockId header = function.add_block();
  const Value guard = function.add_parameter(header, Type::b32);
  std::vector<Edge> onward;
  for (const BlockId target : targets) {
    onward.push_back({.target = target});
    for (const Value parameter : function.blocks[target].parameters) {
      onward.back().arguments.push_back(function.add_parameter(header, function.type(parameter)));
    }
  }

  for (const EdgeId id : edges) {
    Edge& edge = edge_at(function, id);
    ValueList arguments{function.constant(Type::b32, std::ranges::find(targets, edge.target) - targets.begin())};
    for (const Edge& next : onward) {
      for (size_t position = 0; position < next.arguments.size(); ++position) {
        const Type type = function.type(next.arguments[position]);
        arguments.push_back(next.target == edge.target ? edge.arguments[position] : function.undefined(type));
      }
    }
    edge = {.target = header, .arguments = std::move(arguments)};
  }

  Builder builder(function, header);
  builder.location = function.blocks[edges.front().source].terminator.location;
  for (size_t choice = 0; choice + 1 < onward.size(); ++choice) {
    const Edge rest = choice + 2 == onward.size() ? onward.back() : Edge{.target = function.add_block()};
    builder.branch(builder.with_constant(Op::eq, guard, choice), onward[choice], rest);
    builder.block = rest.target;
  }
}

void normalise_control_flow(Function& function) {
  if (function.blocks.size() <= 1) return;
  for (;;) {
    const Search search(function);
    const LoopForest forest(function, search);
    if (forest.irreducible_loops.empty()) {
      renumber(function, forest.positions(), search.postorder.size());
      return;
    }
    for (const std::vector<EdgeId>& entries : forest.irreducible_loops) route_through_guard(function, entries);
  }
}

}  // namespace heddle
