// A code object's functions can be called only from within it, so every target of an indirect call is known. Comparing
// the address with each leaves direct calls, whose registers and frames are known, and lets lanes take different ones.
#include "backend/amdgpu/expansions.h"
#include "transform/call_graph.h"
#include "transform/normalise.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

/// An address that is none of the targets traps.
void dispatch(const Module& module, Rewriter& rewriter, Value call, const IdVector<FunctionId, uint8_t>& is_taken) {
  Function& function = rewriter.function();
  const Signature& prototype = module.callee(function[call]);
  const Value address = function.operand(call, 0);
  const ValueList arguments(function.operands(call).begin() + 1, function.operands(call).end());
  const BlockId after = function.add_block();
  for (const FunctionId id : module.functions.ids()) {
    const Function& target = module.functions[id];
    if (is_taken[id] == 0 || target.blocks.empty() || !pass_alike(target.signature, prototype)) continue;
    const BlockId chosen = function.add_block();
    const BlockId otherwise = function.add_block();
    rewriter.branch(rewriter.binary(Op::eq, address, function.function_address(id)), {chosen}, {otherwise});
    rewriter.block = chosen;
    ValueList results;
    for (const Value result : function.results(rewriter.call(id, target.signature, arguments)))
      results.push_back(result);
    rewriter.jump(after, std::move(results));
    rewriter.block = otherwise;
  }
  rewriter.stop(Exit::trap);
  rewriter.block = after;
  for (const Value result : function.results(call))
    rewriter.replace(result, function.add_parameter(after, function.type(result)));
}

}  // namespace

void expand_indirect_calls(Module& module) {
  std::optional<IdVector<FunctionId, uint8_t>> is_taken;
  for (Function& function : module.functions) {
    const auto is_indirect = [&](Value value) { return function.op(value) == Op::call_indirect; };
    if (!any_instruction(function, is_indirect)) continue;
    if (!is_taken) is_taken = addresses_taken(module);
    Rewriter rewriter(function);
    rewriter.run([&](Value value) {
      if (!is_indirect(value)) return false;
      dispatch(module, rewriter, value, *is_taken);
      return true;
    });
    normalise_control_flow(function);
  }
}

}  // namespace heddle::amdgpu
