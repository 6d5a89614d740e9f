// Hands a function what only its kernel knows, as further arguments of each call.
#include <algorithm>

#include "backend/amdgpu/expand.h"
#include "backend/amdgpu/shape.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

/// A `special` or an `address_of`.
struct LaunchValue {
  Op op;
  Type type;
  uint32_t immediate;

  friend bool operator==(const LaunchValue&, const LaunchValue&) = default;
};

using LaunchValues = std::vector<LaunchValue>;

void pass_to_callees(Function& function, const IdVector<FunctionId, LaunchValues>& needs) {
  Rewriter rewriter(function);
  rewriter.run([&](Value call) {
    if (function.op(call) != Op::call) return false;
    const uint32_t callee = function[call].immediate();
    if (needs[FunctionId(callee)].empty()) return false;
    ValueList arguments(function.operands(call).begin(), function.operands(call).end());
    for (const LaunchValue& needed : needs[FunctionId(callee)]) {
      arguments.push_back(needed.op == Op::special
                              ? rewriter.special(static_cast<Special>(needed.immediate))
                              : function.address_of(VariableId(needed.immediate), space_of(needed.type)));
    }
    const Value longer = rewriter.emit(Op::call, function.type(call), arguments, 0, callee);
    for (const Value result : function.results(call)) {
      rewriter.replace(result, result == call ? longer : function.add_result(longer, function.type(result)));
    }
    return true;
  });
}

/// Returns `needs`, followed by whatever else the function turns out to need.
LaunchValues take_from_caller(const Module& module, Function& function, LaunchValues needs) {
  const size_t declared = function.blocks[entry_block].parameters.size();
  for (const LaunchValue& needed : needs) function.add_parameter(entry_block, needed.type);
  const auto replace = [&](Value value) {
    const auto instruction = function[value];
    const uint32_t immediate = instruction.immediate();
    const bool is_special = instruction.op == Op::special && static_cast<Special>(immediate) != Special::lane;
    const bool is_placed =
        instruction.op == Op::address_of && is_placed_by_launch(module.variables[VariableId(immediate)]);
    if (!is_special && !is_placed) return value;
    const LaunchValue needed{instruction.op, instruction.type, immediate};
    const auto position = static_cast<size_t>(std::ranges::find(needs, needed) - needs.begin());
    if (position == needs.size()) {
      needs.push_back(needed);
      function.add_parameter(entry_block, needed.type);
    }
    return function.blocks[entry_block].parameters[declared + position];
  };
  for (Block& block : function.blocks) {
    std::erase_if(block.body, [&](Value instruction) { return replace(instruction) != instruction; });
    for (const Value instruction : block.body) {
      for (size_t position = 0; position < function.operands(instruction).size(); ++position) {
        const Value replacement = replace(function.operand(instruction, position));
        function.operands(instruction)[position] = replacement;
      }
    }
    for_each_use(block.terminator, [&](Value& value) { value = replace(value); });
  }
  return needs;
}

}  // namespace

bool is_placed_by_launch(const Variable& variable) {
  return variable.space == Space::shared || variable.name == printf_buffer_name;
}

void pass_launch_values(Module& module, std::span<const Component> components) {
  IdVector<FunctionId, LaunchValues> needs(module.functions.size());
  bool any = false;
  for (const Component& component : components) {
    if (component.is_recursive) {
      // The functions of a cycle all take the same, which a trial on copies of them finds.
      LaunchValues common;
      for (const FunctionId id : component.members) {
        Function trial = module.functions[id];
        pass_to_callees(trial, needs);
        common = take_from_caller(module, trial, std::move(common));
      }
      for (const FunctionId id : component.members) needs[id] = common;
      any |= !common.empty();
    }
    for (const FunctionId id : component.members) {
      Function& function = module.functions[id];
      if (any) pass_to_callees(function, needs);
      if (!function.signature.is_kernel) needs[id] = take_from_caller(module, function, needs[id]);
      any |= !needs[id].empty();
    }
  }
}

}  // namespace heddle::amdgpu
