#include "frontend/llvm/floats.h"

#include <array>
#include <cmath>

#include "frontend/llvm/refusal.h"

namespace heddle::importer {
namespace {

struct Format {
  unsigned width;
  unsigned fraction_bits;

  explicit Format(Type type) : width(width_of(type)), fraction_bits(fraction_bits_of(type)) {}

  [[nodiscard]] uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }
  [[nodiscard]] uint64_t infinity() const { return sign_bit(width) - smallest_normal(); }
  [[nodiscard]] uint64_t bias() const { return infinity() >> (fraction_bits + 1); }

  static unsigned fraction_bits_of(Type type) {
    if (type == Type::b16) return 10;
    return type == Type::b32 ? 23 : 52;
  }
};

Value is_between(Builder& builder, Value bits, uint64_t low, uint64_t high) {
  if (low == high) return builder.with_constant(Op::eq, bits, low);
  return builder.with_constant(Op::le_u, builder.with_constant(Op::sub, bits, low), high - low);
}

Value scale(Builder& builder, Value value, double factor, Flags flags = 0) {
  return builder.binary(Op::fmul, value, float_constant(builder, builder.type(value), factor), flags);
}

/// The exponent, a b32, is that of a normal number.
Value power_of_two(Builder& builder, Type type, Value exponent) {
  const Format format(type);
  const Value biased = builder.resize(builder.with_constant(Op::add, exponent, format.bias()), type);
  return builder.with_constant(Op::shl, biased, format.fraction_bits);
}

Value clamp(Builder& builder, Value value, uint64_t low, uint64_t high) {
  return builder.with_constant(Op::min_s, builder.with_constant(Op::max_s, value, low), high);
}

Value to_word(Builder& builder, Value value, unsigned width, bool is_signed, Flags flags) {
  return builder.emit(is_signed ? Op::float_to_s : Op::float_to_u, width <= 32 ? Type::b32 : Type::b64, {value},
                      flags | flags_of(Rounding::toward_zero));
}

// The top 64 significant bits, with the rest folded into the lowest, round as the whole number does.
Value u128_to_float(Builder& builder, const Scalar& integer, Type to) {
  Integers integers(builder);
  const Value zeros = builder.unary(Op::leading_zeros, integer.words[1]);
  const Scalar aligned = integers.shift(Op::shl, integer, zeros);
  const Value sticky = builder.resize(builder.with_constant(Op::ne, aligned.words[0], 0), Type::b64);
  const Value top = builder.emit(Op::u_to_float, to, {builder.binary(Op::bit_or, aligned.words[1], sticky)});
  return builder.binary(Op::fmul, top, power_of_two(builder, to, builder.binary(Op::sub, builder.b32(64), zeros)));
}

}  // namespace

Value float_constant(Builder& builder, Type type, double value) {
  return builder.constant(type, float_bits(value, width_of(type)));
}

Value resize_float(Builder& builder, Value value, Type to, Flags flags) {
  return builder.type(value) == to ? value : builder.emit(Op::float_to_float, to, {value}, flags);
}

Value copy_sign(Builder& builder, Value magnitude, Value sign) {
  const uint64_t bit = sign_bit(width_of(builder.type(sign)));
  const Value rest = builder.with_constant(Op::bit_and, magnitude, ~bit);
  return builder.binary(Op::bit_or, rest, builder.with_constant(Op::bit_and, sign, bit));
}

Value round_half_away(Builder& builder, Value value, Flags flags) {
  // Adding a full half would carry the float just below it up to one.
  const Type type = builder.type(value);
  const Value almost_half = builder.constant(type, float_bits(0.5, width_of(type)) - 1);
  const Value nudged = builder.binary(Op::fadd, value, copy_sign(builder, almost_half, value), flags);
  return builder.unary(Op::round, nudged, flags | flags_of(Rounding::toward_zero));
}

Value strict_extremum(Builder& builder, Op op, Value a, Value b, Flags flags) {
  const Value nan = builder.constant(builder.type(a), eval::canonical_nan(width_of(builder.type(a))));
  const Value extremum = builder.binary(op, a, b, flags);
  return builder.select(builder.fcmp(outcome::unordered, a, b), nan, extremum);
}

Value is_in_classes(Builder& builder, Value value, uint32_t classes) {
  struct Kind {
    uint32_t positive;
    uint32_t negative;
    uint64_t low;
    uint64_t high;
  };
  const Format format(builder.type(value));
  const uint64_t sign = sign_bit(format.width);
  const uint64_t quiet = format.infinity() + format.smallest_normal() / 2;
  const std::array<Kind, 6> kinds = {{{0x040, 0x020, 0, 0},
                                      {0x080, 0x010, 1, format.smallest_normal() - 1},
                                      {0x100, 0x008, format.smallest_normal(), format.infinity() - 1},
                                      {0x200, 0x004, format.infinity(), format.infinity()},
                                      {0x001, 0x001, format.infinity() + 1, quiet - 1},
                                      {0x002, 0x002, quiet, sign - 1}}};
  auto signs_of = [&](const Kind& kind) {
    return std::pair((classes & kind.positive) != 0, (classes & kind.negative) != 0);
  };
  const Value magnitude = builder.with_constant(Op::bit_and, value, sign - 1);
  Value result = builder.constant(Type::pred, 0);
  // Neighbouring kinds that are wanted with the same signs share one test.
  for (size_t first = 0, last = 0; first < kinds.size(); first = ++last) {
    while (last + 1 < kinds.size() && signs_of(kinds[last + 1]) == signs_of(kinds[first])) ++last;
    const auto [positive, negative] = signs_of(kinds[first]);
    if (!positive && !negative) continue;
    const uint64_t base = positive ? 0 : sign;
    const Value tested = positive && negative ? magnitude : value;
    const Value is_inside = is_between(builder, tested, base + kinds[first].low, base + kinds[last].high);
    result = builder.binary(Op::bit_or, result, is_inside);
  }
  return result;
}

std::pair<Value, Value> fraction_and_exponent(Builder& builder, Value value) {
  const Format format(builder.type(value));
  const Value magnitude = builder.with_constant(Op::bit_and, value, sign_bit(format.width) - 1);
  const Value is_ordinary = is_between(builder, magnitude, 1, format.infinity() - 1);
  const Value is_subnormal = builder.with_constant(Op::lt_u, magnitude, format.smallest_normal());
  const Value normal =
      builder.select(is_subnormal, scale(builder, value, static_cast<double>(format.smallest_normal())), value);

  const Value field = builder.with_constant(Op::bit_and, normal, format.infinity());
  const Value biased = builder.resize(builder.with_constant(Op::shr_u, field, format.fraction_bits), Type::b32);
  const uint64_t half_exponent = format.bias() - 1;
  const Value bias =
      builder.select(is_subnormal, builder.b32(half_exponent + format.fraction_bits), builder.b32(half_exponent));
  const Value fraction = builder.with_constant(Op::bit_or, builder.binary(Op::bit_xor, normal, field),
                                               half_exponent << format.fraction_bits);
  return {builder.select(is_ordinary, fraction, value),
          builder.select(is_ordinary, builder.binary(Op::sub, biased, bias), builder.b32(0))};
}

// Three steps reach every exponent that matters. If the first two round, the last gives zero or infinity anyway.
// The AMD back end recognises this form.
Value times_power_of_two(Builder& builder, Value value, Value power, Flags flags) {
  const Type type = builder.type(value);
  const uint64_t bias = Format(type).bias();
  const Value last = clamp(builder, power, 1 - bias, bias);
  const Value rest = clamp(builder, builder.binary(Op::sub, power, last), 2 * (1 - bias), 2 * bias);
  const Value first = builder.with_constant(Op::shr_s, rest, 1);
  for (const Value step : {first, builder.binary(Op::sub, rest, first), last})
    value = builder.binary(Op::fmul, value, power_of_two(builder, type, step), flags);
  return value;
}

Value approximate_exp(Builder& builder, Value value, double base, Flags flags) {
  return builder.unary(Op::exp2, base == 2 ? value : scale(builder, value, std::log2(base), flags), flags);
}

Value approximate_log(Builder& builder, Value value, double base, Flags flags) {
  const Value logarithm = builder.unary(Op::log2, value, flags);
  return base == 2 ? logarithm : scale(builder, logarithm, 1 / std::log2(base), flags);
}

Value integer_to_float(Builder& builder, const Scalar& integer, Type to, bool is_signed) {
  Integers integers(builder);
  if (integer.width > 128) unsupported("converting an integer of more than 128 bits to a float");
  if (integer.width <= 64) {
    const Value word = integers.resize(integer, integer.width <= 32 ? 32 : 64, is_signed).value();
    return builder.emit(is_signed ? Op::s_to_float : Op::u_to_float, to, {word});
  }
  // Whatever single precision has to round overflows half precision, so nothing is rounded twice.
  if (to == Type::b16) return resize_float(builder, integer_to_float(builder, integer, Type::b32, is_signed), to);
  const Scalar wide = integers.resize(integer, 128, is_signed);
  if (!is_signed) return u128_to_float(builder, wide, to);
  const Value magnitude = u128_to_float(builder, integers.abs(wide), to);
  const Value negated = builder.unary(Op::fneg, magnitude);
  return builder.select(integers.is_negative(wide), negated, magnitude);
}

Scalar float_to_integer(Builder& builder, Value value, unsigned width, bool is_signed, Flags flags) {
  Integers integers(builder);
  if (width > 128) unsupported("converting a float to an integer of more than 128 bits");
  if (width <= 64) return integers.resize(integers.scalar(to_word(builder, value, width, is_signed, flags)), width);
  const Value exact = resize_float(builder, value, Type::b64);
  const Value magnitude = builder.unary(Op::fabs, exact);
  const Value high = to_word(builder, scale(builder, magnitude, 0x1p-64), 64, false, 0);
  const Value taken = scale(builder, builder.emit(Op::u_to_float, Type::b64, {high}), 0x1p64);
  const Value low = to_word(builder, builder.binary(Op::fsub, magnitude, taken), 64, false, 0);
  return integers.resize(integers.negate_if(builder.with_constant(Op::lt_s, exact, 0), {128, {low, high}}), width);
}

Scalar float_to_clamped_integer(Builder& builder, Value value, unsigned width, bool is_signed, Flags flags) {
  Integers integers(builder);
  if (width > 64) unsupported("a saturating conversion to more than 64 bits");
  Value word = to_word(builder, value, width, is_signed, flags);
  if (builder.type(word) == Type::b64 || builder.type(value) == Type::b64) {
    word =
        builder.select(builder.fcmp(outcome::unordered, value, value), builder.constant(builder.type(word), 0), word);
  }
  if (width == width_of(builder.type(word))) return integers.scalar(word);
  word = is_signed ? clamp(builder, word, ~low_mask(width - 1), low_mask(width - 1))
                   : builder.with_constant(Op::min_u, word, low_mask(width));
  return integers.resize(integers.scalar(word), width);
}

}  // namespace heddle::importer
