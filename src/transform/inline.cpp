// Inlines every call whose callee is marked `Inlining::always`, by the source or by the cost model here.
// Callees have been optimised already, so their calls are the ones that stay.
#include <algorithm>

#include "analysis/cost.h"
#include "transform/clone.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// Returns the call's results, and leaves the rewriter where they are available.
ValueList inline_call(Rewriter& rewriter, const Function& callee, Value call) {
  Function& caller = rewriter.function();
  const ValueList arguments(caller.operands(call).begin(), caller.operands(call).end());
  Cloner cloner(callee, caller, caller.location(call));
  const Block& entry = callee.blocks[entry_block];
  if (entry.terminator.kind == Exit::ret) {
    for (size_t position = 0; position < arguments.size(); ++position)
      cloner.bind(entry.parameters[position], arguments[position]);
    cloner.append_body(entry_block, rewriter.block);
    return cloner(entry.terminator.returned);
  }

  const BlockId first = cloner.copy_blocks(callee.blocks.ids());
  rewriter.jump(first, arguments);
  rewriter.block = caller.add_block();
  for (const Value result : caller.results(call)) caller.add_parameter(rewriter.block, caller.type(result));
  for (const BlockId block : IdRange<BlockId>{first, rewriter.block}) {
    Terminator& end = caller.blocks[block].terminator;
    if (end.kind != Exit::ret) continue;
    end.kind = Exit::jump;
    end.edge_storage[0] = {.target = rewriter.block, .arguments = std::exchange(end.returned, {})};
  }
  return caller.blocks[rewriter.block].parameters;
}

}  // namespace

// A call costs more on a GPU than its instructions: the caller's live values must fit beside the callee's, and any slot
// that it is given stays in local memory. So the limits are on the copies' total size, and they are generous.
bool is_worth_inlining(const Function& function, uint32_t calls) {
  constexpr uint64_t always_worth = 100;
  constexpr uint64_t growth_limit = 20'000;
  constexpr uint64_t growth_limit_with_slots = 250'000;
  const bool may_take_slot = std::ranges::any_of(function.blocks[entry_block].parameters, [&](Value parameter) {
    return function.type(parameter) == Type::generic_address || function.type(parameter) == Type::local_address;
  });
  const uint64_t cost = function_cost(function);
  return cost <= always_worth || cost * (calls - 1) <= (may_take_slot ? growth_limit_with_slots : growth_limit);
}

bool inline_calls(Module& module, Function& function) {
  Rewriter rewriter(function);
  const bool changed = rewriter.run([&](Value call) {
    if (function.op(call) != Op::call) return false;
    const Function& callee = module.functions[FunctionId(function[call].immediate())];
    if (callee.signature.inlining != Inlining::always || callee.blocks.empty()) return false;
    const ValueList results = inline_call(rewriter, callee, call);
    for (size_t position = 0; position < results.size(); ++position)
      rewriter.replace(call.plus(position), results[position]);
    return true;
  });
  if (changed) normalise_control_flow(function);
  return changed;
}

}  // namespace heddle
