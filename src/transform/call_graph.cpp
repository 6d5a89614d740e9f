#include "transform/call_graph.h"

#include <algorithm>

#include "support/error.h"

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
    for (const Relocation& relocation : module.variables[id].relocations) pending.push_back(relocation.target);
  }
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
  enum class State : uint8_t { unseen, open, done };
  IdVector<FunctionId, State> states(module.functions.size());
  std::vector<FunctionId> order;
  std::vector<std::pair<FunctionId, ValueList>> stack;
  const auto open = [&](FunctionId id) {
    states[id] = State::open;
    stack.emplace_back(id, calls_in(module.functions[id]));
  };
  for (const FunctionId root : module.functions.ids()) {
    const Signature& signature = module.functions[root].signature;
    if (states[root] == State::unseen && (signature.is_kernel || signature.linkage == Linkage::exported)) open(root);
    while (!stack.empty()) {
      auto& [caller, calls] = stack.back();
      if (calls.empty()) {
        states[caller] = State::done;
        order.push_back(caller);
        stack.pop_back();
        continue;
      }
      const Value call = calls.back();
      calls.pop_back();
      const FunctionId callee(module.functions[caller][call].immediate());
      if (states[callee] == State::open) {
        throw InputError(
            module.position(module.functions[caller].location(call)),
            "recursion is not supported: this call leads back to '" + module.functions[callee].signature.name + "'");
      }
      if (states[callee] == State::unseen) open(callee);
    }
  }
  return order;
}

IdVector<FunctionId, uint32_t> count_calls(const Module& module, const std::vector<FunctionId>& callers) {
  IdVector<FunctionId, uint32_t> counts(module.functions.size());
  for (const FunctionId caller : callers) {
    const Function& function = module.functions[caller];
    for (const Value call : calls_in(function)) ++counts[FunctionId(function[call].immediate())];
  }
  return counts;
}

void remove_unused_functions(Module& module) {
  IdVector<FunctionId, uint8_t> reached(module.functions.size());
  for (const FunctionId id : callees_first(module)) reached[id] = 1;
  const auto new_ids = keep_marked(module.functions, reached);
  for (Function& function : module.functions) {
    for (const Value call : calls_in(function))
      function[call].set_immediate(new_ids[FunctionId(function[call].immediate())].index);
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
    for (Relocation& relocation : variable.relocations) relocation.target = new_ids[relocation.target];
  }
}

}  // namespace heddle
