#include "ir/typing.h"

#include <algorithm>

#include "ir/words.h"

namespace heddle {
namespace {

bool fits_shape(Shape shape, Type result, Type a, Type b, Type c) {
  switch (shape) {
    case Shape::any_unary: return result == a;
    case Shape::select: return a == Type::pred && b == result && c == result;
    case Shape::unary: return is_bits(a) && result == a;
    case Shape::binary: return is_bits(a) && b == a && result == a;
    case Shape::ternary: return is_bits(a) && b == a && c == a && result == a;
    case Shape::logic: return (is_bits(a) || a == Type::pred) && b == a && result == a;
    case Shape::shift: return is_bits(a) && b == Type::b32 && result == a;
    case Shape::funnel: return is_bits(a) && b == a && c == Type::b32 && result == a;
    case Shape::permute: return a == Type::b32 && b == a && c == a && result == a;
    case Shape::carry:
    case Shape::carry_test:
      return (a == Type::b32 || a == Type::b64) && b == a && c == Type::pred &&
             result == (shape == Shape::carry ? a : c);
    case Shape::count: return is_bits(a) && result == Type::b32;
    case Shape::compare: return is_bits(a) && b == a && result == Type::pred;
    case Shape::widen: return is_bits(result) && a < result;
    case Shape::narrow: return is_bits(a) && is_bits(result) && result < a;
    case Shape::convert: return is_bits(a) && is_bits(result);
    case Shape::join: return a == Type::b32 && b == a && result == Type::b64;
    case Shape::high_half: return a == Type::b64 && result == Type::b32;
    case Shape::offset: return is_address(a) && b == Type::b64 && result == a;
    case Shape::to_integer: return is_address(a) && result == Type::b64;
    case Shape::to_address: return a == Type::b64 && is_address(result);
    case Shape::cast_space:
      return is_address(a) && is_address(result) && (a == Type::generic_address) != (result == Type::generic_address);
    case Shape::custom: break;
  }
  return false;
}

bool has_float_widths(Op op, Type result, Type operand) {
  switch (op) {
    case Op::exp2:
    case Op::log2:
    case Op::sin:
    case Op::cos:
    case Op::tanh: return operand == Type::b32;
    case Op::float_to_u:
    case Op::float_to_s: return operand != Type::b8;
    case Op::u_to_float:
    case Op::s_to_float: return result != Type::b8;
    default: return operand != Type::b8 && result != Type::b8;
  }
}

bool has_half_widths(const Instruction& instruction) {
  const Rounding loosest = instruction.op == Op::half_pack ? Rounding::toward_zero : Rounding::nearest_even;
  if (rounding_of(instruction.flags) > loosest || (instruction.flags & flag::flush) != 0) return false;
  return instruction.type == Type::b32 ||
         (instruction.type == Type::b16 && instruction.op != Op::half_pack && (instruction.flags & flag::bfloat) != 0);
}

bool is_storable(Type type) { return is_bits(type) || is_address(type); }

/// One instruction, with the questions that the custom rows ask of it.
class Typing {
 public:
  Typing(const Function& function, Value value)
      : function_(function),
        instruction_(function[value]),
        operands_(function.operands(value)),
        results_(function.results(value)) {}

  [[nodiscard]] bool fits(const Module& module) const {
    const OpInfo& row = info(instruction_.op);
    const std::span<const std::string_view> choices = words::of_immediate(row.immediate);
    if (!choices.empty() && instruction_.immediate() >= choices.size()) return false;
    if (row.immediate == Immediate::access) return fits_memory_row();
    if (instruction_.op == Op::call || instruction_.op == Op::call_indirect) return fits_call(module);
    if (is_opaque(instruction_.op)) return fits_layout(module);
    if (is_half_op(instruction_.op) && !has_half_widths(instruction_)) return false;
    if (row.shape == Shape::custom) return fits_thread_row();
    return operands_.size() == operand_count(row.shape) && results_.size() == 1 &&
           fits_shape(row.shape, instruction_.type, operand(0), operand(1), operand(2)) &&
           (!has(instruction_.op, trait::floating) || has_float_widths(instruction_.op, instruction_.type, operand(0)));
  }

 private:
  [[nodiscard]] Type operand(size_t position) const {
    return position < operands_.size() ? function_.type(operands_[position]) : Type::none;
  }

  [[nodiscard]] bool takes(std::initializer_list<Type> types) const {
    return std::ranges::equal(operands_, types, {}, [&](Value value) { return function_.type(value); });
  }

  [[nodiscard]] bool gives(std::initializer_list<Type> types) const {
    size_t position = 0;
    return results_.size() == types.size() &&
           std::ranges::all_of(types, [&](Type type) { return function_.type(results_[position++]) == type; });
  }

  [[nodiscard]] bool results_are(Type type) const {
    for (const Value result : results_) {
      if (function_.type(result) != type) return false;
    }
    return true;
  }

  [[nodiscard]] bool fits_memory_row() const {
    const Access access = instruction_.access();
    if (access.ordering > Ordering::sequential || access.atomic > AtomicOp::fadd ||
        access.eviction > Eviction::no_allocate)
      return false;
    if (instruction_.op == Op::fence) return takes({}) && gives({});
    const Type address = operand(0);
    const Type second = operand(1);
    if (!is_address(address)) return false;
    switch (instruction_.op) {
      case Op::load: return takes({address}) && is_storable(instruction_.type) && results_are(instruction_.type);
      case Op::store:
        return is_storable(second) && gives({}) &&
               std::ranges::all_of(operands_.subspan(1), [&](Value value) { return function_.type(value) == second; });
      case Op::atomic: return is_storable(second) && takes({address, second}) && gives({second});
      case Op::compare_exchange: return is_storable(second) && takes({address, second, second}) && gives({second});
      case Op::fill: return takes({address, Type::b8, Type::b64}) && gives({});
      default: return is_address(second) && takes({address, second, Type::b64}) && gives({});
    }
  }

  [[nodiscard]] bool fits_call(const Module& module) const {
    const bool is_direct = instruction_.op == Op::call;
    if (instruction_.immediate() >= (is_direct ? module.functions.size() : module.prototypes.size())) return false;
    if (!is_direct && operand(0) != Type::b64) return false;
    const Signature& callee = module.callee(instruction_);
    if (!match_parameters(function_, operands_.subspan(is_direct ? 0 : 1), callee.parameters)) return false;
    if (!callee.returned) return gives({});
    return results_.size() == callee.returned->value_count() && results_are(callee.returned->type);
  }

  [[nodiscard]] Type result(size_t position) const {
    return position < results_.size() ? function_.type(results_[position]) : Type::none;
  }

  [[nodiscard]] bool fits_placeholder(Placeholder placeholder, size_t input, size_t output) const {
    const bool is_constant = input < operands_.size() && function_.is_constant(operands_[input]);
    switch (placeholder) {
      case Placeholder::read:
      case Placeholder::written: return true;
      case Placeholder::updated: return operand(input) == result(output);
      case Placeholder::read_wide: return operand(input) == Type::b64 && operand(input + 1) == Type::b64;
      case Placeholder::written_wide: return result(output) == Type::b64 && result(output + 1) == Type::b64;
      case Placeholder::address: return is_address(operand(input));
      case Placeholder::integer: return is_constant && operand(input) == Type::b64;
      case Placeholder::real: return is_constant && (operand(input) == Type::b32 || operand(input) == Type::b64);
    }
    return false;
  }

  [[nodiscard]] bool fits_layout(const Module& module) const {
    if (instruction_.immediate() >= module.opaques.size()) return false;
    bool fits = instruction_.op != Op::opaque_pure || results_.size() != 0;
    size_t inputs = 0;
    size_t outputs = 0;
    for_each_placeholder(module.opaque(instruction_).layout, [&](Placeholder placeholder, size_t input, size_t output) {
      fits = fits && fits_placeholder(placeholder, input, output);
      inputs += operands_taken(placeholder);
      outputs += results_taken(placeholder);
    });
    return fits && inputs == operands_.size() && outputs == results_.size();
  }

  [[nodiscard]] bool fits_thread_row() const {
    using enum Type;
    auto has_mode = [&](auto mode) { return instruction_.immediate() == static_cast<uint32_t>(mode); };
    const Type mask = operand(0) == b64 ? b64 : b32;  // See ir/wide_waves.h.
    switch (instruction_.op) {
      case Op::read_carry: return takes({}) && gives({pred});
      case Op::write_carry: return takes({pred}) && gives({});
      case Op::expose_parameter: return takes({parameter_address}) && gives({generic_address});
      case Op::special: return takes({}) && (gives({b32}) || (gives({b64}) && has_mode(Special::lane)));
      case Op::active_mask:
      case Op::clock: return takes({}) && (gives({b32}) || gives({b64}));
      case Op::barrier: return (takes({b32}) || takes({b32, b32})) && gives({});
      case Op::barrier_reduce: return takes({b32, pred}) && gives({has_mode(BarrierReduction::count) ? b32 : pred});
      case Op::warp_barrier: return takes({b32}) && gives({});
      case Op::shuffle: return takes({mask, b32, b32, b32}) && gives({b32, pred});
      case Op::vote: return takes({mask, pred}) && gives({has_mode(VoteMode::ballot) ? mask : pred});
      default: return false;
    }
  }

  const Function& function_;
  const Instruction& instruction_;
  std::span<const Value> operands_;
  IdRange<Value> results_;
};

}  // namespace

bool is_well_typed(const Module& module, const Function& function, Value instruction) {
  return Typing(function, instruction).fits(module);
}

bool match_parameters(const Function& function, std::span<const Value> values, std::span<const Parameter> parameters) {
  size_t position = 0;
  for (const Parameter& parameter : parameters) {
    for (uint32_t word = 0; word < parameter.value_count(); ++word, ++position) {
      if (position == values.size() || function.type(values[position]) != parameter.type) return false;
    }
  }
  return position == values.size();
}

}  // namespace heddle
