// Applies one rewrite rule to one instruction.
#include <algorithm>
#include <cmath>

#include "ir/builder.h"
#include "transform/folder.h"

namespace heddle {
namespace {

using Wide = __int128_t;
using Kind = Term::Kind;

Wide truth(bool holds) { return holds ? 1 : 0; }

class Match {
 public:
  Match(Folder& folder, const Rule& rule, const Instruction& root)
      : folder_(folder), function_(folder.function()), terms_(RuleSet::instance()), rule_(rule), root_(root) {}

  bool succeeds() { return matches_instruction(terms_[rule_.pattern], root_, nullptr); }

  Value build(TermId id, Type expected) {
    const Term& term = terms_[id];
    if (term.kind == Kind::value) return bound_[term.binding];
    if (term.kind != Kind::instruction) return folder_.constant(expected, static_cast<uint64_t>(compute(id)));
    const Type inferred = type_of(id);
    const Type type = inferred != Type::none ? inferred : expected;
    if (term.op == Op::zext || term.op == Op::sext || term.op == Op::trunc) return build_resize(term, type);
    std::array<Value, 3> operands;
    for (size_t position = 0; position < term.child_count; ++position) {
      operands[position] = build(term.children[position], operand_type(term, position, type));
    }
    const Flags inherited = has(term.op, trait::floating) && root_.op != Op::fma ? root_.flags & flag::may_fuse : 0;
    return folder_.fold(term.op, type, operands[0], operands[1], operands[2], term.flags | inherited);
  }

 private:
  /// What is left to match. Keeping it in a list lets a late failure retry an earlier commutative op.
  struct Goal {
    TermId term;
    Value value;
    const Goal* next;
  };

  bool matches(const Goal* goal) {
    if (goal == nullptr) return !rule_.condition || compute(rule_.condition) != 0;
    const Term& term = terms_[goal->term];
    const Instruction& instruction = function_[goal->value];
    if (term.kind == Kind::instruction) {
      return instruction.op == term.op && (!term.sole_use || folder_.has_sole_use(goal->value)) &&
             matches_instruction(term, instruction, goal->next);
    }
    if (term.kind != Kind::value && instruction.op != Op::constant) return false;
    if (term.kind == Kind::number) {
      const uint64_t wanted = static_cast<uint64_t>(term.number) & low_mask(width_of(instruction.type));
      return instruction.constant_bits() == wanted && matches(goal->next);
    }
    Value& bound = bound_[term.binding];
    if (bound) return bound == goal->value && matches(goal->next);
    bound = goal->value;
    if (matches(goal->next)) return true;
    bound = Value();
    return false;
  }

  bool matches_instruction(const Term& term, const Instruction& instruction, const Goal* next) {
    constexpr Flags changes_result = flag::flush | flag::rounding_mask;
    if ((instruction.flags & term.flags) != term.flags || (instruction.flags & changes_result) != 0) return false;
    const Goal third{.term = term.children[2], .value = instruction.words[2], .next = next};
    Goal second{.term = term.children[1], .value = instruction.words[1], .next = term.child_count > 2 ? &third : next};
    Goal first{.term = term.children[0], .value = instruction.words[0], .next = term.child_count > 1 ? &second : next};
    if (matches(&first)) return true;
    std::swap(first.value, second.value);
    return has(term.op, trait::commutative) && matches(&first);
  }

  Wide compute(TermId id) {
    const Term& term = terms_[id];
    if (term.kind == Kind::number) return term.number;
    if (term.kind == Kind::constant) return function_.bits(bound_[term.binding]);
    if (term.builtin >= Builtin::mask) return of_number(term.builtin, compute(term.children[0]));
    if (term.builtin >= Builtin::width) return of_value(term);
    if (term.builtin >= Builtin::result_width) return of_root(term.builtin);
    const Wide left = compute(term.children[0]);
    if (term.builtin == Builtin::logical_and && left == 0) return 0;
    if (term.builtin == Builtin::logical_or && left != 0) return 1;
    return operate(term.builtin, left, term.children[1] ? compute(term.children[1]) : 0);
  }

  static Wide operate(Builtin builtin, Wide a, Wide b) {
    switch (builtin) {
      case Builtin::bit_or: return a | b;
      case Builtin::bit_xor: return a ^ b;
      case Builtin::bit_and: return a & b;
      case Builtin::equal: return truth(a == b);
      case Builtin::unequal: return truth(a != b);
      case Builtin::at_most: return truth(a <= b);
      case Builtin::at_least: return truth(a >= b);
      case Builtin::less: return truth(a < b);
      case Builtin::greater: return truth(a > b);
      case Builtin::shift_left: return a << b;
      case Builtin::plus: return a + b;
      case Builtin::minus: return a - b;
      case Builtin::times: return static_cast<Wide>(static_cast<__uint128_t>(a) * b);
      case Builtin::modulo: return a % b;
      case Builtin::negate: return -a;
      case Builtin::complement: return ~a;
      case Builtin::logical_not: return truth(a == 0);
      default: return truth(b != 0);
    }
  }

  [[nodiscard]] Wide of_root(Builtin builtin) const {
    switch (builtin) {
      case Builtin::result_width: return width_of(root_.type);
      case Builtin::operand_width: return width_of(function_.type(root_.words[0]));
      case Builtin::promises: return root_.flags;
      default: return truth(is_address(root_.type));
    }
  }

  [[nodiscard]] Wide of_value(const Term& term) const {
    const Value value = bound_[terms_[term.children[0]].binding];
    const Facts& facts = folder_.facts(value);
    switch (term.builtin) {
      case Builtin::width: return facts.width;
      case Builtin::possible: return facts.possible();
      case Builtin::umin: return facts.unsigned_low();
      case Builtin::umax: return facts.unsigned_high();
      case Builtin::smax: return facts.high;
      case Builtin::fits_u32: return truth(facts.unsigned_high() <= UINT32_MAX);
      case Builtin::fits_s32: return truth(facts.low >= INT32_MIN && facts.high <= INT32_MAX);
      case Builtin::is_address_bits: return truth(folder_.has_address_bits(value));
      case Builtin::is_loop_carried: return truth(function_.op(value) == Op::parameter);
      case Builtin::has_result_type: return truth(function_.type(value) == root_.type);
      case Builtin::same_type: return truth(function_.type(value) == type_of(term.children[1]));
      default: return facts.low;
    }
  }

  [[nodiscard]] Wide of_number(Builtin builtin, Wide number) const {
    const auto bits = static_cast<uint64_t>(number);
    const unsigned width = width_of(root_.type);
    switch (builtin) {
      case Builtin::mask: return low_mask(bits);
      case Builtin::log2: return std::countr_zero(bits);
      case Builtin::bit_width: return std::bit_width(bits);
      case Builtin::is_power: return truth(std::has_single_bit(bits));
      case Builtin::fits_signed: return truth(sign_extend(bits, width) == number);
      case Builtin::float_of: return float_bits(static_cast<double>(number), width);
      case Builtin::reciprocal: return float_bits(1 / float_value(bits, width), width);
      default: {
        // A power of two whose reciprocal is normal in every format.
        int exponent = 0;
        const double fraction = std::frexp(float_value(bits, width), &exponent);
        return truth(std::abs(fraction) == 0.5 && std::abs(exponent) < (width == 16 ? 14 : 126));
      }
    }
  }

  /// `none` for a term that takes the type of its place.
  [[nodiscard]] Type type_of(TermId id) const {
    const Term& term = terms_[id];
    if (term.kind == Kind::value) return function_.type(bound_[term.binding]);
    if (term.kind != Kind::instruction || term.type != Type::none) return term.type;
    switch (info(term.op).shape) {
      case Shape::widen:
      case Shape::narrow:
      case Shape::convert:
      case Shape::to_address: return Type::none;
      case Shape::shift:
      case Shape::offset: return type_of(term.children[0]);
      case Shape::select: return shared_type(term, 1);
      default: return result_type(term.op, shared_type(term, 0), Type::none);
    }
  }

  /// The type of the two operands from `position` on.
  [[nodiscard]] Type shared_type(const Term& term, size_t position) const {
    const Type first = type_of(term.children[position]);
    return first != Type::none || term.child_count == 1 ? first : type_of(term.children[position + 1]);
  }

  [[nodiscard]] Type operand_type(const Term& term, size_t position, Type result) const {
    switch (info(term.op).shape) {
      case Shape::compare: return shared_type(term, 0);
      case Shape::select: return position == 0 ? Type::pred : result;
      case Shape::shift: return position == 1 ? Type::b32 : result;
      case Shape::funnel: return position == 2 ? Type::b32 : result;
      case Shape::offset: return position == 1 ? Type::b64 : result;
      case Shape::join: return Type::b32;
      default: return result;
    }
  }

  Value build_resize(const Term& term, Type type) {
    const Value operand = build(term.children[0], type);
    const Type from = function_.type(operand);
    if (from == type) return operand;
    return folder_.fold(width_of(from) > width_of(type) ? Op::trunc : term.op, type, operand);
  }

  Folder& folder_;
  const Function& function_;
  const RuleSet& terms_;
  const Rule& rule_;
  Instruction root_;
  std::array<Value, Rule::max_bindings> bound_;
};

}  // namespace

Value Folder::apply(const Rule& rule, const Instruction& instruction) {
  Match match(*this, rule, instruction);
  return match.succeeds() ? match.build(rule.replacement, instruction.type) : Value();
}

}  // namespace heddle
