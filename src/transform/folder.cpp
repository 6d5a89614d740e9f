#include "transform/folder.h"

#include <algorithm>

namespace heddle {
Folder::Folder(const Module& module, Function& function, size_t expected_values)
    : scope(module, function), function_(function), rules_(RuleSet::instance()) {
  function.reserve(expected_values);
  scope.facts.reserve(expected_values);
  notes_.reserve(expected_values);
  available_.reserve(expected_values / 4);
}

Value Folder::parameter(Type type, const Facts& facts) {
  note(facts);
  return function_.add_parameter(block_, type);
}

Value Folder::append_clone(const Function& source, Value instruction) {
  const Value copy = function_.clone(source, instruction, location);
  function_.blocks[block_].body.push_back(copy);
  for (Value value = copy; value.index < function_.value_count(); value = value.plus(1)) {
    note(Facts::unknown(std::max(width_of(function_.type(value)), 1U)));
  }
  return copy;
}

/// Most instructions are the first to use their latest operand, and are kept beside it: that is in the cache, and the
/// hash table is not.
Value& Folder::entry_for(const Instruction& instruction) {
  if (instruction.inline_count != 0) {
    Value& first = notes_[std::ranges::max(std::span(instruction.words).first(instruction.inline_count))].first_user;
    if (!first || alike(function_[first], instruction)) return first;
  }
  return available_.entry(function_.instructions(), instruction);
}

Value Folder::share(const Instruction& instruction, const Facts& facts) {
  Value& entry = entry_for(instruction);
  if (entry && scope.dominates_here(notes_[entry].home)) {
    // The value now has users that made fewer promises, so what was concluded from the others no longer holds.
    dropped_a_promise_ |= (function_[entry].flags & ~instruction.flags) != 0;
    function_[entry].flags &= instruction.flags;
    if (dropped_a_promise_) scope.weaken(entry, facts);
    return entry;
  }
  const Value created = entry = function_.create(instruction, location);
  function_.blocks[block_].body.push_back(created);
  note(facts);
  if (is_bits(instruction.type) && has(instruction.op, trait::evaluable)) {
    notes_[created].has_address_bits = instruction.op == Op::to_integer;
    for (const Value operand : function_.operands(created)) inherit_address_bits(created, operand);
  }
  return created;
}

Value Folder::fold(Op op, Type type, Value a, Value b, Value c, Flags flags) {
  return fold({.op = op,
               .type = type,
               .flags = flags,
               .inline_count = static_cast<uint16_t>(c   ? 3
                                                     : b ? 2
                                                         : 1),
               .words = {a, b, c}});
}

Value Folder::fold(Instruction instruction) {
  if (const Value folded = fold_constants(instruction)) return folded;
  const Facts known = scope.derive(instruction);
  if (known.is_constant() && !is_address(instruction.type)) return constant(instruction.type, known.low);

  constexpr unsigned depth_limit = 16;
  if (depth_ < depth_limit && instruction.inline_count != 0) {
    ++depth_;
    const Value simpler = rewrite(instruction);
    --depth_;
    if (simpler) return simpler;
  }
  return share(instruction, known);
}

/// Also puts the operands in their canonical order.
Value Folder::fold_constants(Instruction& instruction) {
  if (!has(instruction.op, trait::evaluable)) return {};
  auto& words = instruction.words;
  if (instruction.op == Op::select && function_.op(words[1]) == Op::undefined) return words[2];
  if (instruction.op == Op::select && function_.op(words[2]) == Op::undefined) return words[1];

  std::array<uint64_t, 3> bits = {};
  unsigned constants = 0;
  for (unsigned position = 0; position < instruction.inline_count; ++position) {
    Value& operand = words[position];
    if (function_.op(operand) == Op::undefined) operand = constant(function_.type(operand), 0);
    if (!function_.is_constant(operand)) continue;
    bits[position] = function_.bits(operand);
    ++constants;
  }
  if (constants == instruction.inline_count) {
    const Form form{instruction.op, instruction.type, function_.type(words[0]), instruction.flags,
                    instruction.immediate()};
    return constant(instruction.type, evaluate(form, bits[0], bits[1], bits[2]));
  }
  if (has(instruction.op, trait::commutative) &&
      (constants != 0 ? function_.is_constant(words[0]) : words[0] > words[1])) {
    std::swap(words[0], words[1]);
  }
  return {};
}

Value Folder::rewrite(const Instruction& instruction) {
  if (is_address(instruction.type)) {
    if (const Value simpler = fold_address(*this, instruction)) return simpler;
  }
  if (info(instruction.op).shape == Shape::carry && function_.is_constant(instruction.words[2], 0)) {
    // Any other first link stays one, to share its instruction with its carry.
    const auto [a, b, unused] = instruction.words;
    if (function_.is_constant(b, 0)) return a;
    if (instruction.op == Op::add_carry && function_.is_constant(a, 0)) return b;
  }
  const Op first = function_.op(instruction.words[0]);
  const Op second = instruction.inline_count > 1 ? function_.op(instruction.words[1]) : Op::undefined;
  if (instruction.op == Op::join && second == Op::high_half) {
    // The low half of a value that was split may have been simplified beyond what a rule could match.
    const Value whole = function_.operand(instruction.words[1], 0);
    if (fold(Op::trunc, Type::b32, whole) == instruction.words[0]) return whole;
  }
  if (first == Op::to_integer && second == Op::to_integer && instruction.op >= Op::eq && instruction.op <= Op::le_s) {
    if (const Value simpler = fold_address_comparison(*this, instruction)) return simpler;
  }
  uint32_t candidates = rules_.candidates(instruction.op, first, second);
  if (has(instruction.op, trait::commutative)) candidates |= rules_.candidates(instruction.op, second, first);
  for (; candidates != 0; candidates &= candidates - 1) {
    const Rule& rule = *rules_.rules_for(instruction.op)[std::countr_zero(candidates)];
    if (const Value replacement = apply(rule, instruction)) return replacement;
  }
  return {};
}

}  // namespace heddle
