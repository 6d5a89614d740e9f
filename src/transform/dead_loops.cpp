// Removes innermost loops that are certain to end, have no effect, and compute nothing that is used after them.
#include <algorithm>

#include "analysis/trip_count.h"
#include "transform/normalise.h"
#include "transform/passes.h"

namespace heddle {
namespace {

/// The loops that have an inner loop, an effect or a value that is used outside.
IdVector<LoopId, uint8_t> needed_loops(const Function& function, const Loops& loops) {
  const auto homes = defining_blocks(function);
  IdVector<LoopId, uint8_t> needed(loops.size());
  for (const LoopId loop : loops.ids()) needed[loop] = loops[loop].is_innermost ? 0 : 1;
  const auto note_use = [&](Value value, BlockId user) {
    const LoopId loop = homes[value] ? loops.around(homes[value]) : LoopId();
    if (loop && !loops[loop].blocks.contains(user)) needed[loop] = 1;
  };
  for (const BlockId id : function.blocks.ids()) {
    const Block& block = function.blocks[id];
    for (const Value instruction : block.body) {
      if (loops.around(id) && function.has_side_effects(instruction)) needed[loops.around(id)] = 1;
      for (const Value operand : function.operands(instruction)) note_use(operand, id);
    }
    for_each_use(block.terminator, [&](Value value) { note_use(value, id); });
    for (const Edge& edge : block.terminator.edges()) {
      for (const Value argument : edge.arguments) note_use(argument, edge.target);
    }
  }
  return needed;
}

/// Null unless all the loop's exits are alike.
const Edge* only_exit(const Function& function, const Loop& loop) {
  const Edge* exit = nullptr;
  for (const BlockId block : loop.blocks) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      if (loop.blocks.contains(edge.target)) continue;
      if (exit != nullptr && (exit->target != edge.target || exit->arguments != edge.arguments)) return nullptr;
      exit = &edge;
    }
  }
  return exit;
}

}  // namespace

bool remove_dead_loops(Module& /*module*/, Function& function) {
  const Loops loops(function);
  if (loops.size() == 0) return false;
  const auto needed = needed_loops(function, loops);
  if (std::ranges::find(needed, 0) == needed.end()) return false;

  const TripCounter counter(function, loops);
  std::vector<std::pair<BlockId, Edge>> shortcuts;
  for (const LoopId id : loops.ids()) {
    if (needed[id] != 0 || !counter.is_finite(loops[id])) continue;
    if (const Edge* exit = only_exit(function, loops[id])) shortcuts.emplace_back(loops[id].header(), *exit);
  }
  for (auto& [header, exit] : shortcuts) {
    function.blocks[header].terminator = {.kind = Exit::jump, .edge_storage = {std::move(exit)}};
  }
  if (!shortcuts.empty()) normalise_control_flow(function);
  return !shortcuts.empty();
}

}  // namespace heddle
