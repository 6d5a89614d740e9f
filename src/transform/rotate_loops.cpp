// Turns a loop that tests at its top into a guarded loop that tests at its bottom, by copying the header in front of
// it. An iteration then takes one branch instead of two, and the body is certain to run, so loads can be hoisted from
// it.
#include <algorithm>

#include "analysis/control_flow.h"
#include "analysis/cost.h"
#include "transform/clone.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/ssa.h"

namespace heddle {
namespace {

constexpr uint32_t header_cost_limit = 12;
/// Values that are updated under a condition join at the latch. If the exit is there too, each is copied on every
/// iteration, which soon costs more than the branch saves.
constexpr size_t joined_value_limit = 5;

/// The block that starts the body of a loop that is worth rotating; otherwise invalid.
BlockId body_to_rotate_to(const Function& function, const Loop& loop, const Predecessors& predecessors) {
  const auto stays = [&](const Edge& edge) { return loop.blocks.contains(edge.target); };
  const Block& header = function.blocks[loop.header()];
  const auto edges = header.terminator.edges();
  if (std::ranges::all_of(edges, stays) || block_cost(function, loop.header()) > header_cost_limit) return {};
  if (std::ranges::any_of(header.body, [&](Value value) { return has(function.op(value), trait::convergent); }))
    return {};
  const BlockId latch = predecessors[loop.header()].back().source;
  if (!std::ranges::all_of(function.blocks[latch].terminator.edges(), stays)) return {};
  if (function.blocks[latch].parameters.size() > joined_value_limit) return {};
  return std::ranges::find_if(edges, stays)->target;
}

/// A loop whose body starts with another loop has to wait until that has a guard, and sets `is_waiting`.
bool rotate_once(Function& function, bool& is_waiting) {
  const Loops loops(function);
  if (loops.size() == 0) return false;
  const Predecessors predecessors = predecessors_of(function);
  IdVector<BlockId, RegionId> regions(function.blocks.size());
  std::vector<BlockId> headers;
  // Latest first: a header's exit may enter a later loop, and is copied after it has been redirected.
  for (size_t index = loops.size(); index-- > 0;) {
    const Loop& loop = loops[LoopId(index)];
    const BlockId body = body_to_rotate_to(function, loop, predecessors);
    is_waiting |= body && loops.is_header(body);
    if (!body || loops.is_header(body)) continue;
    function.blocks[body].unroll = std::exchange(function.blocks[loop.header()].unroll, unroll::unspecified);
    regions[loop.header()] = RegionId(index);
    headers.push_back(loop.header());
  }
  if (headers.empty()) return false;

  demote_escaping_values(function, regions);
  Cloner cloner(function);
  for (const BlockId header : headers) {
    const BlockId guard = cloner.copy_blocks({header, header.plus(1)});
    for (const EdgeId edge : predecessors[header]) {
      if (edge.source < header) edge_at(function, edge).target = guard;
    }
  }
  normalise_control_flow(function);
  construct_ssa(function);
  return true;
}

}  // namespace

bool rotate_loops(Module& /*module*/, Function& function) {
  constexpr int deepest_nest = 3;
  int sweeps = 0;
  for (bool is_waiting = true; sweeps < deepest_nest && std::exchange(is_waiting, false); ++sweeps) {
    if (!rotate_once(function, is_waiting)) break;
  }
  return sweeps != 0;
}

}  // namespace heddle
