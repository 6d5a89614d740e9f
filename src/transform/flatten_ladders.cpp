// Turns a ladder of tests, each of which may leave for the same place, into selects. Unrolling makes one of a loop that
// searches or inserts.
//
// Converting its branches one by one would select every value at every rung. Here a value is selected only at the rungs
// where it changes, by whether that rung is reached. The first test stays a branch, as it often skips all the rest.
#include <algorithm>

#include "analysis/cost.h"
#include "analysis/divergence.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr size_t fewest_rungs = 3;
constexpr size_t rung_limit = 32;
constexpr uint32_t branch_cost = 4;

/// The edges by which consecutive blocks leave. The last is a jump.
using Ladder = std::vector<EdgeId>;

/// The ladder that ends with an edge, less the test at its top.
Ladder ladder_ending_with(const Function& function, const Predecessors& predecessors, EdgeId last) {
  const BlockId join = edge_at(function, last).target;
  const auto is_movable = [&](Value value) { return has(function.op(value), trait::movable); };
  Ladder ladder;
  for (EdgeId exit = last; ladder.size() < rung_limit;) {
    const Block& block = function.blocks[exit.source];
    if (predecessors[exit.source].size() != 1 || !block.parameters.empty() ||
        !std::ranges::all_of(block.body, is_movable))
      break;
    const EdgeId onward = predecessors[exit.source][0];
    const EdgeId above{.source = onward.source, .position = 1 - onward.position};
    if (function.blocks[above.source].terminator.kind != Exit::branch || edge_at(function, above).target != join) break;
    ladder.push_back(std::exchange(exit, above));
  }
  std::ranges::reverse(ladder);
  return ladder;
}

/// Nothing if a parameter's address would have to be selected.
std::optional<uint32_t> changes(const Function& function, EdgeId from, EdgeId to) {
  const ValueList& before = edge_at(function, from).arguments;
  const ValueList& after = edge_at(function, to).arguments;
  uint32_t count = 0;
  for (size_t position = 0; position < before.size(); ++position) {
    if (before[position] == after[position]) continue;
    if (function.type(before[position]) == Type::parameter_address) return {};
    count += width_of(function.type(before[position])) == 64 ? 2 : 1;
  }
  return count;
}

/// With branches, each exit copies all that has changed since the first. Either way, about half of the rungs run.
bool pays(const Function& function, const Ladder& ladder) {
  uint32_t flat = 0;
  uint32_t branching = 0;
  for (size_t rung = 1; rung < ladder.size(); ++rung) {
    const auto selects = changes(function, ladder[rung - 1], ladder[rung]);
    if (!selects) return false;
    flat += *selects + block_cost(function, ladder[rung].source) / 2;
    branching += branch_cost + changes(function, ladder[0], ladder[rung]).value_or(0) / 2;
  }
  return flat <= branching;
}

void flatten(Function& function, const Ladder& ladder) {
  Builder builder(function, ladder[0].source);
  Edge previous = edge_at(function, ladder[0]);
  ValueList results = previous.arguments;
  Value is_reached = function.constant(Type::pred, 1);
  for (size_t rung = 1; rung < ladder.size(); ++rung) {
    const Terminator& test = function.blocks[ladder[rung - 1].source].terminator;
    builder.location = test.location;
    const Value goes_on = ladder[rung - 1].position == 1 ? test.condition : builder.invert(test.condition);
    is_reached = builder.select(is_reached, goes_on, function.constant(Type::pred, 0));
    for (const Value value : std::exchange(function.blocks[ladder[rung].source].body, {})) builder.place(value);
    const Edge& exit = edge_at(function, ladder[rung]);
    for (size_t position = 0; position < results.size(); ++position) {
      if (exit.arguments[position] != previous.arguments[position])
        results[position] = builder.select(is_reached, exit.arguments[position], results[position]);
    }
    previous = exit;
  }
  builder.jump(previous.target, results);
}

}  // namespace

bool flatten_ladders(Module& /*module*/, Function& function) {
  const Predecessors predecessors = predecessors_of(function);
  std::optional<Divergence> divergence;
  std::vector<Ladder> ladders;
  for (const BlockId block : function.blocks.ids()) {
    const Terminator& end = function.blocks[block].terminator;
    if (end.kind != Exit::jump || end.edge_storage[0].target <= block) continue;
    Ladder ladder = ladder_ending_with(function, predecessors, {.source = block});
    if (ladder.size() < fewest_rungs || !pays(function, ladder)) continue;
    if (!divergence) divergence.emplace(function);
    if (divergence->has_divergent_branch(ladder[0].source)) ladders.push_back(std::move(ladder));
  }
  for (const Ladder& ladder : ladders) flatten(function, ladder);
  if (!ladders.empty()) normalise_control_flow(function);
  return !ladders.empty();
}

}  // namespace heddle
