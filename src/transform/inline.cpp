// Inlines every call whose callee is marked `Inlining::always`, by the source or by the cost model here.
// Callees have been optimised already, so their calls are the ones that stay.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/liveness.h"
#include "support/error.h"
#include "transform/call_graph.h"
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
  std::vector<Type> result_types;
  for (const Value result : caller.results(call)) result_types.push_back(caller.type(result));
  return Cloner(callee, caller, caller.location(call)).splice(rewriter, arguments, result_types);
}

bool is_to_be_inlined(const Function& callee) {
  return callee.signature.inlining == Inlining::always && !callee.blocks.empty();
}

/// The cost model stays far below this, but a source can force calls that double the code at every level.
void check_growth(const Module& module, const Function& function) {
  constexpr uint64_t limit = 1'000'000;
  uint64_t total = 0;
  uint64_t largest = 0;  // One copy of that callee only moves code.
  for (const Value call : calls_in(function)) {
    const Function& callee = module.functions[FunctionId(function[call].immediate())];
    if (!is_to_be_inlined(callee)) continue;
    uint64_t size = 0;
    for (const Block& block : callee.blocks) size += block.body.size() + 1;
    total += size;
    largest = std::max(largest, size);
    if (total - largest <= limit) continue;
    throw InputError(module.position(function.location(call)),
                     fmt::format("inlining adds too many instructions to '{}': the limit is {}; let '{}' be called "
                                 "rather than inlined, or use -O0",
                                 function.signature.name, limit, callee.signature.name));
  }
}

/// Whether a parameter may point into the caller's local memory. PTX passes such an address as an integer.
bool may_take_slot(const Function& function) {
  const ValueList& parameters = function.blocks[entry_block].parameters;
  const auto may_be_local = [&](Value value) {
    return function.type(value) == Type::generic_address || function.type(value) == Type::local_address;
  };
  const auto converts_parameter = [&](Value value) {
    return function.op(value) == Op::to_address && may_be_local(value) &&
           std::ranges::find(parameters, function.operand(value, 0)) != parameters.end();
  };
  return std::ranges::any_of(parameters, may_be_local) || std::ranges::any_of(function.blocks, [&](const Block& block) {
           return std::ranges::any_of(block.body, converts_parameter);
         });
}

}  // namespace

// A call costs more on a GPU than its instructions: the caller's live values must fit beside the callee's, and any slot
// that it is given stays in local memory. So the limits are on the copies' total size, and they are generous.
bool is_worth_inlining(const Function& function, uint32_t calls) {
  constexpr uint64_t always_worth = 100;
  constexpr uint64_t growth_limit = 20'000;
  constexpr uint64_t growth_limit_with_storage = 250'000;

  // A callee that needs this many registers leaves its callers little room for what they hold across the call.
  constexpr uint32_t crowded = 96;

  const uint64_t cost = function_cost(function);
  const uint64_t growth = cost * (calls - 1);
  if (cost <= always_worth || growth <= growth_limit) return true;
  return growth <= growth_limit_with_storage &&
         (may_take_slot(function) || Liveness(function, Liveness::enough_to_optimise).peak_pressure() > crowded);
}

bool resolve_indirect_calls(Module& module, Function& function) {
  if (module.prototypes.empty()) return false;
  Rewriter rewriter(function);
  return rewriter.run([&](Value call) {
    if (function.op(call) != Op::call_indirect || function.op(function.operand(call, 0)) != Op::function_address)
      return false;
    const FunctionId callee(function[function.operand(call, 0)].immediate());
    const Signature& signature = module.functions[callee].signature;
    if (!pass_alike(signature, module.callee(function[call]))) return false;
    const ValueList arguments(function.operands(call).begin() + 1, function.operands(call).end());
    const Value direct = rewriter.call(callee, signature, arguments);
    for (const Value result : function.results(call)) rewriter.replace(result, direct.plus(result.index - call.index));
    return true;
  });
}

bool inline_calls(Module& module, Function& function) {
  check_growth(module, function);
  Rewriter rewriter(function);
  const bool changed = rewriter.run([&](Value call) {
    if (function.op(call) != Op::call) return false;
    const Function& callee = module.functions[FunctionId(function[call].immediate())];
    if (!is_to_be_inlined(callee)) return false;
    const ValueList results = inline_call(rewriter, callee, call);
    for (size_t position = 0; position < results.size(); ++position)
      rewriter.replace(call.plus(position), results[position]);
    return true;
  });
  if (changed) normalise_control_flow(function);
  return changed;
}

}  // namespace heddle
