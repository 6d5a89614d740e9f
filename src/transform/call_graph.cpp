#include "transform/call_graph.h"

#include <algorithm>
#include <ranges>

namespace heddle {
namespace {

/// The `address_of` and `slot_address` leaves that a function uses.
ValueList addresses_in(const Function& function) {
  ValueList addresses;
  IdVector<Value, uint8_t> seen(function.value_count());
  const auto note = [&](Value value) {
    const Op op = function.op(value);
    if ((op == Op::address_of || op == Op::slot_address) && std::exchange(seen[value], 1) == 0)
      addresses.push_back(value);
  };
  for (const Block& block : function.blocks) {
    for (const Value instruction : block.body) std::ranges::for_each(function.operands(instruction), note);
    for_each_use(block.terminator, note);
  }
  return addresses;
}

/// Keeps the elements that are marked, in order, and returns their new ids.
template <typename Key, typename Element>
IdVector<Key, Key> keep_marked(IdVector<Key, Element>& elements, const IdVector<Key, uint8_t>& marked) {
  IdVector<Key, Key> new_ids(elements.size());
  IdVector<Key, Element> kept;
  for (const Key id : elements.ids()) {
    if (marked[id] != 0) new_ids[id] = kept.add(std::move(elements[id]));
  }
  elements = std::move(kept);
  return new_ids;
}

/// A leaf that is no longer used becomes undefined, as its object may be gone.
template <typename Key>
void renumber_leaves(Function& function, Op op, const IdVector<Key, Key>& new_ids) {
  for (const Value value : function.instructions().ids()) {
    if (function.op(value) != op) continue;
    const Key id = new_ids[Key(function[value].immediate())];
    function[value].set_immediate(id.index);
    if (!id) function[value].op = Op::undefined;
  }
}

void mark_variable(const Module& module, VariableId first, IdVector<VariableId, uint8_t>& used) {
  for (std::vector pending{first}; !pending.empty();) {
    const VariableId id = pending.back();
    pending.pop_back();
    if (std::exchange(used[id], 1) != 0) continue;
    for (const Relocation& relocation : module.variables[id].relocations) {
      if (relocation.target) pending.push_back(relocation.target);
    }
  }
}

/// Calls `visit` with each leaf of an op. One that is no longer used may be among them until `simplify` has run.
void for_each_leaf(const Function& function, Op op, const auto& visit) {
  for (const Instruction& instruction : function.instructions()) {
    if (instruction.op == op) visit(instruction.immediate());
  }
}

/// Once for each call, and once for each address.
std::vector<FunctionId> functions_named_in(const Function& function) {
  std::vector<FunctionId> named;
  for (const Value call : calls_in(function)) named.emplace_back(function[call].immediate());
  for_each_leaf(function, Op::function_address, [&](uint32_t index) { named.emplace_back(index); });
  return named;
}

/// What is exported reaches a function by a call, by its address, or by a variable that holds its address.
IdVector<FunctionId, uint8_t> reached_functions(const Module& module) {
  IdVector<FunctionId, uint8_t> reached(module.functions.size());
  IdVector<VariableId, uint8_t> seen(module.variables.size());
  std::vector<FunctionId> functions;
  std::vector<VariableId> variables;
  const auto reach = [](auto id, auto& marks, auto& pending) {
    if (id && std::exchange(marks[id], 1) == 0) pending.push_back(id);
  };
  for (const FunctionId id : module.functions.ids()) {
    const Signature& signature = module.functions[id].signature;
    if (signature.is_kernel || signature.linkage == Linkage::exported) reach(id, reached, functions);
  }
  for (const VariableId id : module.variables.ids()) {
    if (module.variables[id].linkage == Linkage::exported) reach(id, seen, variables);
  }
  while (!functions.empty() || !variables.empty()) {
    for (const FunctionId id : std::exchange(functions, {})) {
      for (const FunctionId callee : functions_named_in(module.functions[id])) reach(callee, reached, functions);
      for_each_leaf(module.functions[id], Op::address_of,
                    [&](uint32_t index) { reach(VariableId(index), seen, variables); });
    }
    for (const VariableId id : std::exchange(variables, {})) {
      for (const Relocation& relocation : module.variables[id].relocations) {
        reach(relocation.function, reached, functions);
        reach(relocation.target, seen, variables);
      }
    }
  }
  return reached;
}

}  // namespace

ValueList calls_in(const Function& function) {
  ValueList calls;
  for (const Block& block : function.blocks) {
    std::ranges::copy_if(block.body, std::back_inserter(calls),
                         [&](Value value) { return function.op(value) == Op::call; });
  }
  return calls;
}

std::vector<FunctionId> callees_first(const Module& module) {
  const IdVector<FunctionId, uint8_t> reached = reached_functions(module);
  IdVector<FunctionId, uint8_t> seen(module.functions.size());
  std::vector<FunctionId> order;
  std::vector<std::pair<FunctionId, std::vector<FunctionId>>> stack;
  const auto open = [&](FunctionId id) {
    if (std::exchange(seen[id], 1) == 0) stack.emplace_back(id, functions_named_in(module.functions[id]));
  };
  for (const FunctionId root : module.functions.ids()) {
    if (reached[root] != 0) open(root);
    while (!stack.empty()) {
      auto& [caller, callees] = stack.back();
      if (callees.empty()) {
        order.push_back(caller);
        stack.pop_back();
        continue;
      }
      const FunctionId callee = callees.back();
      callees.pop_back();
      open(callee);
    }
  }
  return order;
}

std::vector<Wave> in_waves(const Module& module, const std::vector<FunctionId>& order) {
  // A function that reaches a cycle or an indirect call may come to call anything, so it gets a wave of its own.
  IdVector<FunctionId, uint8_t> is_plain(module.functions.size());
  IdVector<FunctionId, std::vector<FunctionId>> callees(module.functions.size());
  for (const FunctionId id : order) {
    const auto& instructions = module.functions[id].instructions();
    callees[id] = functions_named_in(module.functions[id]);
    is_plain[id] = static_cast<uint8_t>(
        std::ranges::all_of(callees[id], [&](FunctionId callee) { return is_plain[callee] != 0; }) &&
        std::ranges::find(instructions, Op::call_indirect, &Instruction::op) == instructions.end());
  }
  // The others go by their distance from the top, which puts the kernels together.
  IdVector<FunctionId, size_t> depths(module.functions.size());
  size_t count = 0;
  for (const FunctionId id : order | std::views::reverse) {
    if (is_plain[id] == 0) continue;
    count = std::max(count, depths[id] + 1);
    for (const FunctionId callee : callees[id]) depths[callee] = std::max(depths[callee], depths[id] + 1);
  }
  std::vector<Wave> waves(count);
  for (const FunctionId id : order)
    (is_plain[id] != 0 ? waves[count - 1 - depths[id]] : waves.emplace_back()).push_back(id);
  return waves;
}

void mark_recursion(Module& module, const std::vector<FunctionId>& order) {
  IdVector<FunctionId, uint8_t> is_earlier(module.functions.size());
  for (const FunctionId caller : order) {
    for (const FunctionId callee : functions_named_in(module.functions[caller])) {
      if (is_earlier[callee] == 0) module.functions[callee].signature.inlining = Inlining::never;
    }
    is_earlier[caller] = 1;
  }
}

IdVector<FunctionId, uint8_t> addresses_taken(const Module& module) {
  IdVector<FunctionId, uint8_t> is_taken(module.functions.size());
  for (const Function& function : module.functions)
    for_each_leaf(function, Op::function_address, [&](uint32_t index) { is_taken[FunctionId(index)] = 1; });
  for (const Variable& variable : module.variables) {
    for (const Relocation& relocation : variable.relocations) {
      if (relocation.function) is_taken[relocation.function] = 1;
    }
  }
  return is_taken;
}

IdVector<FunctionId, uint32_t> count_calls(const Module& module, const std::vector<FunctionId>& callers) {
  IdVector<FunctionId, uint32_t> counts(module.functions.size());
  for (const FunctionId caller : callers) {
    for (const FunctionId callee : functions_named_in(module.functions[caller])) ++counts[callee];
  }
  return counts;
}

void remove_unused_functions(Module& module) {
  const auto new_ids = keep_marked(module.functions, reached_functions(module));
  for (Function& function : module.functions) {
    for (const Value call : calls_in(function))
      function[call].set_immediate(new_ids[FunctionId(function[call].immediate())].index);
    renumber_leaves(function, Op::function_address, new_ids);
  }
  for (Variable& variable : module.variables) {
    for (Relocation& relocation : variable.relocations) {
      if (relocation.function) relocation.function = new_ids[relocation.function];
    }
    // Only a variable that nothing reaches can have lost a function.
    std::erase_if(variable.relocations, [](const Relocation& each) { return !each.function && !each.target; });
  }
}

void remove_unused_objects(Module& module) {
  IdVector<VariableId, uint8_t> used(module.variables.size());
  for (const VariableId id : module.variables.ids()) {
    if (module.variables[id].linkage == Linkage::exported) mark_variable(module, id, used);
  }
  for (Function& function : module.functions) {
    IdVector<SlotId, uint8_t> used_slots(function.slots.size());
    for (const Value address : addresses_in(function)) {
      if (function.op(address) == Op::slot_address) used_slots[SlotId(function[address].immediate())] = 1;
      if (function.op(address) == Op::address_of)
        mark_variable(module, VariableId(function[address].immediate()), used);
    }
    renumber_leaves(function, Op::slot_address, keep_marked(function.slots, used_slots));
  }
  const auto new_ids = keep_marked(module.variables, used);
  for (Function& function : module.functions) renumber_leaves(function, Op::address_of, new_ids);
  for (Variable& variable : module.variables) {
    for (Relocation& relocation : variable.relocations) {
      if (relocation.target) relocation.target = new_ids[relocation.target];
    }
  }
}

}  // namespace heddle
