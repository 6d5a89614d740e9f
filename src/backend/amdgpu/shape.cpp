#include "backend/amdgpu/shape.h"

#include <algorithm>
#include <ranges>

#include "analysis/control_flow.h"
#include "backend/amdgpu/funnel_exits.h"
#include "ir/builder.h"
#include "support/error.h"
#include "transform/normalise.h"

namespace heddle::amdgpu {
namespace {

/// It was added last.
FunctionId trap_of(const Module& module) { return FunctionId(module.functions.size() - 1); }

bool is_never_reached(const Block& block) { return block.body.empty() && block.terminator.kind == Exit::unreachable; }

void drop_impossible_edges(Function& function) {
  for (Block& block : function.blocks) {
    Terminator& end = block.terminator;
    if (end.kind != Exit::branch) continue;
    if (is_never_reached(function.blocks[end.edge_storage[0].target]))
      std::swap(end.edge_storage[0], end.edge_storage[1]);
    else if (!is_never_reached(function.blocks[end.edge_storage[1].target]))
      continue;
    end.kind = Exit::jump;
  }
}

/// Lanes that finish early wait for the others at the one return.
void unify_exits(const Module& module, Function& function) {
  std::vector<BlockId> exits;
  const Terminator* example = nullptr;
  for (const BlockId block : function.blocks.ids()) {
    const Terminator& end = function.blocks[block].terminator;
    if (end.kind == Exit::end_thread && !function.signature.is_kernel) {
      throw InputError(module.position(end.location),
                       "ending the thread in a function that is not inlined is not supported on AMD");
    }
    if (end.edge_count() == 0) exits.push_back(block);
    if (end.kind == Exit::ret) example = &end;
  }
  if (exits.empty() || (exits.size() == 1 && example != nullptr)) return;

  ValueList undefined = example != nullptr ? example->returned : ValueList();
  const BlockId last = function.add_block();
  for (Value& value : undefined) {
    function.add_parameter(last, function.type(value));
    value = function.undefined(function.type(value));
  }
  Builder(function, last).ret(function.blocks[last].parameters);
  for (const BlockId block : exits) {
    const Terminator end = function.blocks[block].terminator;
    Builder builder(function, block);
    builder.location = end.location;
    if (end.kind == Exit::trap || end.kind == Exit::unreachable)
      builder.emit(Op::call, Type::none, {}, 0, trap_of(module).index);
    function.blocks[block].terminator = {};
    builder.jump(last, end.kind == Exit::ret ? end.returned : undefined);
  }
}

/// Sends edges that have one target through a new block.
void merge_edges(Function& function, std::span<const EdgeId> edges) {
  const BlockId target = edge_at(function, edges.front()).target;
  const BlockId merged = function.add_block();
  for (const Value parameter : function.blocks[target].parameters)
    function.add_parameter(merged, function.type(parameter));
  Builder(function, merged).jump(target, function.blocks[merged].parameters);
  for (const EdgeId edge : edges) edge_at(function, edge).target = merged;
}

void give_loops_single_edges(Function& function) {
  const Predecessors predecessors = predecessors_of(function);
  for (const BlockId block : function.blocks.ids()) {
    const auto edges = predecessors[block];
    const auto forward =
        static_cast<size_t>(std::ranges::count_if(edges, [&](EdgeId edge) { return edge.source < block; }));
    if (forward == edges.size()) continue;
    if (forward > 1) merge_edges(function, edges.first(forward));
    if (edges.size() - forward > 1) merge_edges(function, edges.subspan(forward));
  }
}

void split_branch_edges(Function& function) {
  const Predecessors predecessors = predecessors_of(function);
  for (const BlockId block : function.blocks.ids()) {
    if (function.blocks[block].terminator.kind != Exit::branch) continue;
    for (const uint32_t position : {0, 1}) {
      Edge edge = edge_at(function, {block, position});
      if (edge.arguments.empty() && predecessors[edge.target].size() == 1) continue;
      const BlockId between = function.add_block();
      Builder(function, between).jump(edge.target, std::move(edge.arguments));
      edge_at(function, {block, position}) = {.target = between};
    }
  }
}

/// Orders the blocks by a walk of the dominator tree, in which the blocks after a loop hang from its header.
void order_by_dominance(Function& function) {
  const Predecessors predecessors = predecessors_of(function);
  const Dominators dominators(function, predecessors);
  const Loops loops(function);
  // An arm that only passes arguments goes first, so that its lanes wait at the join and the condition dies early.
  const auto goes_first = [&](BlockId block) {
    const Block& arm = function.blocks[block];
    if (predecessors[block].size() != 1 || !arm.body.empty() || arm.terminator.kind != Exit::jump) return false;
    return arm.terminator.edge_storage[0].target > block &&
           loops.around(predecessors[block][0].source) == loops.around(block);
  };
  Groups<BlockId, BlockId>::Entries entries;
  for (const bool first : {true, false}) {
    for (const BlockId block : function.blocks.ids()) {
      if (block == entry_block || goes_first(block) != first) continue;
      BlockId parent = dominators.parent(block);
      for (LoopId loop = loops.around(parent); loop && !loops[loop].blocks.contains(block); loop = loops[loop].parent) {
        parent = loops[loop].header();
      }
      entries.emplace_back(parent, block);
    }
  }
  const Groups<BlockId, BlockId> children(function.blocks.size(), entries);

  IdVector<BlockId, BlockId> positions(function.blocks.size());
  IdVector<BlockId, Block> ordered;
  ordered.reserve(function.blocks.size());
  for (std::vector<BlockId> stack{entry_block}; !stack.empty();) {
    const BlockId block = stack.back();
    stack.pop_back();
    positions[block] = ordered.add(std::move(function.blocks[block]));
    stack.insert(stack.end(), children[block].rbegin(), children[block].rend());
  }
  for (Block& block : ordered) {
    for (Edge& edge : block.terminator.edges()) edge.target = positions[edge.target];
  }
  function.blocks = std::move(ordered);
}

}  // namespace

void shape_control_flow(Module& module, Function& function) {
  drop_impossible_edges(function);
  normalise_control_flow(function);
  unify_exits(module, function);
  if (function.blocks.size() == 1) return;
  funnel_exits(function);
  give_loops_single_edges(function);
  split_branch_edges(function);
  normalise_control_flow(function);
  order_by_dominance(function);
}

}  // namespace heddle::amdgpu
