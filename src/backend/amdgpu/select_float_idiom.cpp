// `ldexp`, `frexp` and the tests of a float's class have no ops, and reach the back end as the importer's expansions.
// Each is one instruction here. A match is of the whole expression, so it is right wherever that came from.
#include "backend/amdgpu/selector.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// Each question about an invalid value has an invalid answer, so that they can be chained.
class Matcher {
 public:
  Matcher(Selector& selector, Type type)
      : out_(selector),
        type_(type),
        fraction_bits_(type == Type::b32 ? 23 : 52),
        sign_(sign_bit(width_of(type))),
        smallest_normal_(uint64_t{1} << fraction_bits_),
        infinity_(sign_ - smallest_normal_),
        bias_(infinity_ >> (fraction_bits_ + 1)) {}

  /// `x * 2^first * 2^second * 2^last`, with the exponents that `times_power_of_two` takes.
  std::optional<Operand> ldexp(Value product) {
    std::array<Value, 3> steps;
    Value x = product;
    for (Value& step : steps) {
      if (!is(x, Op::fmul) || !suits_mode(x)) return std::nullopt;
      const size_t side = exponent_in(operand(x, 1)) ? 1 : 0;
      step = exponent_in(operand(x, side));
      x = operand(x, 1 - side);
    }
    const auto [last, second, first] = steps;
    const Value rest = with(first, Op::shr_s, 1);
    const Value power = clamped(last, 1 - bias_, bias_);
    if (!is(second, Op::sub, rest, first) || !is(clamped(rest, 2 * (1 - bias_), 2 * bias_), Op::sub, power, last))
      return std::nullopt;
    return out_.vector_op(by_width(v_ldexp_f32, v_ldexp_f64), {source(x), out_.low(power)}, size_of(type_) / 4);
  }

  /// Either result of `fraction_and_exponent`.
  std::optional<Operand> frexp(Value choice) {
    const auto [is_ordinary, ordinary, otherwise] = out_.function[choice].words;
    const Value magnitude = with(with(is_ordinary, Op::lt_u, infinity_ - 1), Op::add, UINT64_MAX);
    const Value x = with(magnitude, Op::bit_and, sign_ - 1);
    if (!x || (type_ == Type::b32 && out_.flushes_singles)) return std::nullopt;
    if (otherwise == x) {
      const Value bits = with(ordinary, Op::bit_or, (bias_ - 1) << fraction_bits_);
      if (!is(bits, Op::bit_xor) || with(operand(bits, 1), Op::bit_and, infinity_) != operand(bits, 0) ||
          !is_normalised(operand(bits, 0), magnitude))
        return std::nullopt;
      return out_.vector_op(by_width(v_frexp_mant_f32, v_frexp_mant_f64), {source(x)}, size_of(type_) / 4);
    }
    if (!is_constant(otherwise, 0) || !is(ordinary, Op::sub) || out_.function.type(choice) != Type::b32)
      return std::nullopt;
    Value field = with(operand(ordinary, 0), Op::shr_u, fraction_bits_ % 32);
    if (type_ == Type::b64) field = is(field, Op::high_half) ? operand(field, 0) : Value();
    const Value bias = operand(ordinary, 1);
    if (!is_normalised(with(field, Op::bit_and, infinity_), magnitude) || !chooses_by_size(bias, magnitude) ||
        !is_constant(operand(bias, 1), bias_ - 1 + fraction_bits_) || !is_constant(operand(bias, 2), bias_ - 1))
      return std::nullopt;
    return out_.vector_op(by_width(v_frexp_exp_i32_f32, v_frexp_exp_i32_f64), {source(x)});
  }

  /// A comparison with a constant of a float's magnitude, or of that plus a constant, that parts no class.
  std::optional<Operand> class_test(Value comparison) {
    const heddle::Instruction at = out_.function[comparison];
    const size_t side = out_.function.is_constant(at.words[0]) ? 1 : 0;
    if (!out_.function.is_constant(at.words[1 - side])) return std::nullopt;
    const Value tested = at.words[side];
    const bool is_moved = is(tested, Op::add) && out_.function.is_constant(operand(tested, 1));
    const Value x = with(is_moved ? operand(tested, 0) : tested, Op::bit_and, sign_ - 1);
    if (!x || !out_.low(x).is_vector() || (!is_moved && type_ == Type::b32 && out_.uses(tested) > 1))
      return std::nullopt;

    const uint64_t addend = is_moved ? out_.function.bits(operand(tested, 1)) : 0;
    const uint64_t bound = out_.function.bits(at.words[1 - side]);
    const uint64_t quiet = infinity_ + smallest_normal_ / 2;
    const std::array<uint64_t, 7> starts = {0, 1, smallest_normal_, infinity_, infinity_ + 1, quiet, sign_};
    constexpr std::array<uint32_t, 6> classes = {0x060, 0x090, 0x108, 0x204, 0x001, 0x002};
    uint32_t mask = 0;
    for (size_t index = 0; index < classes.size(); ++index) {
      const uint64_t low = (starts[index] + addend) & low_mask(width_of(type_));
      const uint64_t high = (starts[index + 1] - 1 + addend) & low_mask(width_of(type_));
      const auto holds = [&](uint64_t bits) {
        return evaluate(out_.function.form(comparison), side == 0 ? bits : bound, side == 0 ? bound : bits) != 0;
      };
      if (low > high || holds(low) != holds(high) || (low < bound && bound < high)) return std::nullopt;
      mask |= holds(low) ? classes[index] : 0;
    }
    return out_.mask_op(by_width(v_cmp_class_f32, v_cmp_class_f64), {source(x), Operand::constant(mask)});
  }

 private:
  [[nodiscard]] Opcode by_width(Opcode for_single, Opcode for_double) const {
    return type_ == Type::b32 ? for_single : for_double;
  }
  Operand source(Value x) { return type_ == Type::b32 ? out_.low(x) : out_.double_pair(out_.halves(x)); }
  [[nodiscard]] Value operand(Value value, size_t position) const { return out_.function.operand(value, position); }

  [[nodiscard]] bool is(Value value, Op op) const {
    return value && out_.function.op(value) == op && out_.can_look_through(value);
  }
  [[nodiscard]] bool is(Value value, Op op, Value a, Value b) const {
    return is(value, op) && operand(value, 0) == a && operand(value, 1) == b;
  }
  [[nodiscard]] bool is_constant(Value value, uint64_t bits) const {
    return out_.function.is_constant(value, bits & low_mask(width_of(out_.function.type(value))));
  }
  /// The first operand of an `op` whose second is that constant.
  [[nodiscard]] Value with(Value value, Op op, uint64_t constant) const {
    return is(value, op) && is_constant(operand(value, 1), constant) ? operand(value, 0) : Value();
  }
  [[nodiscard]] Value clamped(Value value, uint64_t low, uint64_t high) const {
    return with(with(value, Op::min_s, high), Op::max_s, low);
  }

  /// Whether a product rounds and flushes as the wave does anyway.
  [[nodiscard]] bool suits_mode(Value product) const {
    const Flags flags = out_.function[product].flags;
    return (flags & flag::rounding_mask) == 0 &&
           ((flags & flag::flush) != 0) == (type_ == Type::b32 && out_.flushes_singles);
  }

  /// The b32 that the bits of a power of two are made from.
  [[nodiscard]] Value exponent_in(Value power) const {
    Value biased = with(power, Op::shl, fraction_bits_);
    if (type_ == Type::b64) biased = is(biased, Op::zext) ? operand(biased, 0) : Value();
    return biased && out_.function.type(biased) == Type::b32 ? with(biased, Op::add, bias_) : Value();
  }

  /// Whether it is a `select` whose first choice is for subnormal numbers.
  [[nodiscard]] bool chooses_by_size(Value choice, Value magnitude) const {
    return is(choice, Op::select) && with(operand(choice, 0), Op::lt_u, smallest_normal_) == magnitude;
  }

  /// Whether it is the float that has that magnitude, scaled up if it is subnormal.
  [[nodiscard]] bool is_normalised(Value value, Value magnitude) const {
    const Value x = operand(magnitude, 0);
    return chooses_by_size(value, magnitude) && operand(value, 2) == x &&
           with(operand(value, 1), Op::fmul, (bias_ + fraction_bits_) << fraction_bits_) == x &&
           suits_mode(operand(value, 1));
  }

  Selector& out_;
  Type type_;
  uint64_t fraction_bits_;
  uint64_t sign_;
  uint64_t smallest_normal_;
  uint64_t infinity_;
  uint64_t bias_;
};

}  // namespace

bool select_float_idiom(Selector& selector, Value instruction) {
  const Function& function = selector.function;
  const Op op = function.op(instruction);
  const bool compares = op >= Op::eq && op <= Op::le_u;
  if (op != Op::fmul && op != Op::select && !compares) return false;
  Value example = function.operand(instruction, 0);
  if (op == Op::select && function.op(example) == Op::lt_u) example = function.operand(example, 0);
  const Type type = function.type(example);
  if (type != Type::b32 && type != Type::b64) return false;
  Matcher matcher(selector, type);
  const auto result = compares         ? matcher.class_test(instruction)
                      : op == Op::fmul ? matcher.ldexp(instruction)
                                       : matcher.frexp(instruction);
  if (result) selector.define(instruction, *result);
  return result.has_value();
}

}  // namespace heddle::amdgpu
