#include "analysis/provenance.h"

namespace heddle {

SplitAddress split_address(const Function& function, Value address) {
  uint64_t offset = 0;
  for (; function.op(address) == Op::offset && function.is_constant(function[address].words[1]);
       address = function[address].words[0]) {
    offset += function.bits(function[address].words[1]);
  }
  return {.base = address, .offset = static_cast<int64_t>(offset)};
}

uint32_t access_size(const Function& function, Value access) {
  if (function.op(access) != Op::store) return size_of(function.type(access)) * function.results(access).size();
  const auto operands = function.operands(access);
  return size_of(function.type(operands[1])) * (operands.size() - 1);
}

bool is_invariant_load(const Function& function, Value load) {
  const Instruction& instruction = function[load];
  if (instruction.op != Op::load || !instruction.access().is_plain()) return false;
  const Space space = space_of(function.type(instruction.words[0]));
  return space == Space::constant || space == Space::parameter || instruction.access().is_invariant;
}

Provenance::Provenance(const Module& module, const Function& function, std::span<const Loan> loans)
    : module_(module), function_(function), roots_(function.value_count()), states_(function.value_count()) {
  find_roots();
  find_escapes(loans);
}

void Provenance::find_roots() {
  IdVector<Value, uint8_t> reached(function_.value_count());
  for (const Value value : roots_.ids()) {
    const Op op = function_.op(value);
    if (op == Op::slot_address || op == Op::address_of) roots_[value] = value;
  }
  const ValueList& parameters = function_.blocks[entry_block].parameters;
  for (size_t position = 0; position < parameters.size(); ++position) {
    if (!is_address(function_.type(parameters[position]))) continue;
    roots_[parameters[position]] = parameters[position];
    if (function_.signature.is_kernel && function_.signature.parameters[position].is_restrict) {
      states_[parameters[position]] = is_restrict;
    }
  }
  // A block parameter takes the first root that reaches it and can only lose it, so this ends.
  while (sweep_roots(reached)) {
  }
}

/// Returns whether a back edge took a parameter's root away.
bool Provenance::sweep_roots(IdVector<Value, uint8_t>& reached) {
  bool changed = false;
  for (const BlockId id : function_.blocks.ids()) {
    const Block& block = function_.blocks[id];
    for (const Value value : block.body) {
      const Instruction& instruction = function_[value];
      if (!is_address(instruction.type)) continue;
      if (instruction.op == Op::offset || instruction.op == Op::cast_space)
        roots_[value] = roots_[instruction.words[0]];
      if (instruction.op == Op::select) {
        roots_[value] =
            roots_[instruction.words[1]] == roots_[instruction.words[2]] ? roots_[instruction.words[1]] : Value();
      }
    }
    for (const Edge& edge : block.terminator.edges()) {
      for (size_t position = 0; position < edge.arguments.size(); ++position) {
        const Value parameter = function_.blocks[edge.target].parameters[position];
        const Value incoming = roots_[edge.arguments[position]];
        if (std::exchange(reached[parameter], 1) == 0) {
          roots_[parameter] = incoming;
        } else if (roots_[parameter] && roots_[parameter] != incoming) {
          roots_[parameter] = Value();
          changed |= edge.target <= id;
        }
      }
    }
  }
  return changed;
}

/// The root of the address whose bits a value is.
Value Provenance::root_of_bits(Value value) const {
  return function_.op(value) == Op::to_integer ? roots_[function_[value].words[0]] : Value();
}

void Provenance::mark_escape(Value value) {
  if (roots_[value]) states_[roots_[value]] |= escaped;
  if (const Value found = root_of_bits(value)) states_[found] |= escaped | exposed;
}

void Provenance::mark_escaping_operands(Value instruction, std::span<const Loan>& loans) {
  const Op op = function_.op(instruction);
  const auto operands = function_.operands(instruction);
  // Comparing two addresses in one object says nothing of where the object is.
  if (op == Op::to_integer ||
      (info(op).shape == Shape::compare && root_of_bits(operands[0]) == root_of_bits(operands[1])))
    return;
  const bool follows_addresses = roots_[instruction] || is_bulk_access(op);
  for (size_t position = is_simple_access(op) ? 1 : 0; position < operands.size(); ++position) {
    if (!loans.empty() && loans[0].call == instruction && loans[0].position == position) {
      loans = loans.subspan(1);
    } else if (!follows_addresses || !roots_[operands[position]]) {
      mark_escape(operands[position]);
    }
  }
}

void Provenance::find_escapes(std::span<const Loan> loans) {
  bool has_address_bits = false;
  for (const Block& block : function_.blocks) {
    for (const Value value : block.body) {
      // Most instructions are arithmetic, which can only see an address that has been made an integer before.
      const Instruction& instruction = function_[value];
      has_address_bits |= instruction.op == Op::to_integer;
      if (has_address_bits || is_address(instruction.type) || !has(instruction.op, trait::evaluable))
        mark_escaping_operands(value, loans);
    }
    for (const Edge& edge : block.terminator.edges()) {
      for (size_t position = 0; position < edge.arguments.size(); ++position) {
        if (!roots_[function_.blocks[edge.target].parameters[position]]) mark_escape(edge.arguments[position]);
      }
    }
    for (const Value value : block.terminator.returned) mark_escape(value);
  }
}

Value Provenance::trusted_root(Value address) const {
  const Value found = roots_[address];
  return found && (states_[found] & exposed) != 0 && split_address(function_, address).base != found ? Value() : found;
}

/// Whether `root` alone shows that it is not the object behind `other`, which is a different root or unknown.
bool Provenance::are_distinct(Value root, Value other) const {
  if (!root) return false;
  if (function_.op(root) == Op::slot_address || (states_[root] & is_restrict) != 0) return other || !escapes(root);
  if (!other || function_.op(root) != Op::address_of || function_.op(other) != Op::address_of) return false;
  // All imported shared variables name the launch's dynamic shared memory.
  const auto is_imported = [&](Value address) {
    return module_.variables[VariableId(function_[address].immediate())].linkage == Linkage::imported;
  };
  return !is_imported(root) || !is_imported(other);
}

bool Provenance::may_share_object(Value a, Value b) const {
  const Type first = function_.type(a);
  const Type second = function_.type(b);
  if (first != second && first != Type::generic_address && second != Type::generic_address) return false;
  const Value root_a = trusted_root(a);
  const Value root_b = trusted_root(b);
  return root_a == root_b || !(are_distinct(root_a, root_b) || are_distinct(root_b, root_a));
}

bool Provenance::may_alias(Value a, Value b) const {
  const Value address_a = function_.operand(a, 0);
  const Value address_b = function_.operand(b, 0);
  const SplitAddress first = split_address(function_, address_a);
  const SplitAddress second = split_address(function_, address_b);
  if (first.base != second.base) return may_share_object(address_a, address_b);
  const uint64_t distance = static_cast<uint64_t>(second.offset) - static_cast<uint64_t>(first.offset);
  return distance < access_size(function_, a) || -distance < access_size(function_, b);
}

}  // namespace heddle
