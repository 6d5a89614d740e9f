// A loop carries a mask for each of its divergent exits, through every join, so its code grows with their square. Where
// there are very many, lanes that leave go to the latch like the others, with a guard that says where they are bound.
//
// Exits often differ only in a *tail*: blocks that nothing else reaches, before they meet. Those move into the loop.
#include "backend/amdgpu/funnel_exits.h"

#include <algorithm>

#include "analysis/divergence.h"
#include "transform/clone.h"
#include "transform/dead_code.h"
#include "transform/normalise.h"
#include "transform/ssa.h"

namespace heddle::amdgpu {
namespace {

/// With more, the masks would be spilled.
constexpr size_t most_exits = 64;
/// The guard's block has the parameters of all these.
constexpr size_t most_targets = 16;

class Funnel {
 public:
  explicit Funnel(Function& function)
      : function_(function),
        predecessors_(predecessors_of(function)),
        loops_(function),
        exits_(loops_.size()),
        regions_(function.blocks.size()),
        edges_inside_(function.blocks.size()) {
    for (const BlockId block : function.blocks.ids()) {
      for (const EdgeId edge : predecessors_[block]) {
        if (const LoopId loop = outermost_left(edge.source, block)) exits_[loop].push_back(edge);
      }
    }
  }

  /// A loop inside one that changes is left for the next call.
  bool run() {
    if (std::ranges::none_of(exits_, [](const auto& edges) { return edges.size() > most_exits; })) return false;
    const Divergence divergence(function_);
    std::vector<std::vector<EdgeId>> funnels;
    for (const LoopId loop : loops_.ids()) {
      if (exits_[loop].size() <= most_exits || regions_[loops_[loop].header()] || !divergence.has_divergent_exit(loop))
        continue;
      if (std::vector<EdgeId> edges = claim(loop); !edges.empty()) funnels.push_back(std::move(edges));
    }
    if (funnels.empty()) return false;
    demote_escaping_values(function_, regions_);
    for (const std::vector<EdgeId>& edges : funnels) route_through_guard(function_, edges);
    normalise_control_flow(function_);
    construct_ssa(function_);
    remove_dead_code(function_);
    return true;
  }

 private:
  [[nodiscard]] LoopId outermost_left(BlockId source, BlockId target) const {
    LoopId left;
    for (LoopId loop = loops_.around(source); loop && !loops_[loop].blocks.contains(target); loop = loops_[loop].parent)
      left = loop;
    return left;
  }

  /// Inside the loop it would run with fewer lanes at a time.
  [[nodiscard]] bool can_move(BlockId block) const {
    const auto is_convergent = [&](Value value) { return has(function_.op(value), trait::convergent); };
    return function_.blocks[block].terminator.edge_count() != 0 &&
           std::ranges::none_of(function_.blocks[block].body, is_convergent);
  }

  /// Adds an exit's tail to `blocks`, and the edges that leave the tail to `edges`.
  void follow_tail(LoopId loop, EdgeId exit, std::vector<BlockId>& blocks, std::vector<EdgeId>& edges) {
    std::vector<EdgeId> met = {exit};
    const auto is_inside = [&](EdgeId edge) {
      const BlockId target = edge_at(function_, edge).target;
      return edges_inside_[target] == predecessors_[target].size() && loops_.around(target) == loops_[loop].parent &&
             can_move(target);
    };
    for (size_t next = 0; next < met.size(); ++next) {
      const BlockId target = edge_at(function_, met[next]).target;
      ++edges_inside_[target];
      if (!is_inside(met[next])) continue;
      blocks.push_back(target);
      for (uint32_t position = 0; position < function_.blocks[target].terminator.edge_count(); ++position)
        met.push_back({target, position});
    }
    std::ranges::remove_copy_if(met, std::back_inserter(edges), is_inside);
    for (const EdgeId edge : met) edges_inside_[edge_at(function_, edge).target] = 0;
  }

  /// The edges that are to go through the guard; none if they have too many targets. Marks their region.
  std::vector<EdgeId> claim(LoopId loop) {
    std::vector<BlockId> blocks;
    std::vector<EdgeId> edges;
    for (const EdgeId exit : exits_[loop]) follow_tail(loop, exit, blocks, edges);
    std::vector<BlockId> targets;
    for (const EdgeId edge : edges) {
      const BlockId target = edge_at(function_, edge).target;
      if (std::ranges::find(targets, target) == targets.end()) targets.push_back(target);
      if (targets.size() > most_targets) return {};
    }
    for (const EdgeId edge : predecessors_[loops_[loop].header()]) {
      if (loops_[loop].blocks.contains(edge.source)) edges.push_back(edge);
    }
    for (const BlockId block : loops_[loop].blocks) blocks.push_back(block);
    for (const BlockId block : blocks) regions_[block] = RegionId(loop.index);
    return edges;
  }

  Function& function_;
  Predecessors predecessors_;
  Loops loops_;
  IdVector<LoopId, std::vector<EdgeId>> exits_;  ///< Each under the outermost loop that it leaves.
  IdVector<BlockId, RegionId> regions_;
  IdVector<BlockId, uint32_t> edges_inside_;  ///< How many of those into a block come from the current tail.
};

}  // namespace

void funnel_exits(Function& function) {
  while (function.blocks.size() > most_exits && Funnel(function).run()) {
  }
}

}  // namespace heddle::amdgpu
