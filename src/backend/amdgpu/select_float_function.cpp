// Division, square roots and the hardware's approximations.
//
// The single-precision approximations are within one unit in the last place, and take subnormal operands and results as
// zero in any mode. Those for doubles have about 23 good bits.
#include <cmath>
#include <numbers>

#include "backend/amdgpu/float_emitter.h"

namespace heddle::amdgpu {
namespace {

constexpr Type b32 = Type::b32;
constexpr Type b64 = Type::b64;

Opcode by_width(Type type, Opcode for_single, Opcode for_double) { return type == b32 ? for_single : for_double; }

Operand fraction_of(FloatEmitter& out, Type type, Source value) {
  return out.compute(by_width(type, Opcode::v_frexp_mant_f32, Opcode::v_frexp_mant_f64), type, {value});
}

/// 0 for zeros, infinities and NaNs, which are their own fractions.
Operand exponent_of(FloatEmitter& out, Type type, Source value) {
  return out.single(by_width(type, Opcode::v_frexp_exp_i32_f32, Opcode::v_frexp_exp_i32_f64), {value});
}

Operand reciprocal(FloatEmitter& out, Type type, Source value) {
  return out.compute(by_width(type, Opcode::v_rcp_f32, Opcode::v_rcp_f64), type, {value});
}

/// The precision in which to compute a quotient or a root. Each has over twice the bits of the one before, so rounding
/// its result again is harmless, in any direction.
Type working_precision(const FloatEmitter& out) {
  if (out.at.type == Type::b16) return b32;
  return out.rounding == Rounding::nearest_even ? out.at.type : b64;
}

Operand narrow_result(FloatEmitter& out, Operand result, Type precision) {
  if (precision == out.at.type) return result;
  out.set_mode(out.rounding, out.flushes);
  return out.resize(result, precision, out.at.type).operand;
}

/// For a divisor whose fraction is all ones, Newton's method can stall on the power of two just below the reciprocal.
/// No other divisor with all ones in its low word has a reciprocal with zeros there.
Operand mend_stalled_inverse(Selector& selector, Operand inverse, Operand divisor) {
  const Operand is_all_ones = selector.vector_temp();
  selector.emit(Opcode::v_sub_nc_u32, {is_all_ones}, {divisor.part(0), integer_constant(-2)}).clamp = true;
  return selector.pair({selector.vector_op(Opcode::v_max_u32, {is_all_ones, inverse.part(0)}), inverse.part(1)});
}

/// Newton's method, between the instructions that scale the operands and those that undo it and mend special cases.
Operand nearest_quotient(FloatEmitter& out, Type type, Operand dividend, Operand divisor) {
  Selector& selector = out.selector;
  const auto scale = [&](Operand which, Operand mask) {
    const Operand scaled = selector.vector_temp(size_of(type) / 4);
    selector.emit(by_width(type, Opcode::v_div_scale_f32, Opcode::v_div_scale_f64), {scaled, mask},
                  {which, divisor, dividend});
    return scaled;
  };
  const Operand is_scaled = selector.mask_temp();
  const Source below = scale(divisor, selector.no_mask());
  const Operand above = scale(dividend, is_scaled);
  Operand inverse = reciprocal(out, type, below);
  // A residual may be subnormal.
  if (type == b32) out.set_mode(Rounding::nearest_even, false);
  for (int step = type == b32 ? 1 : 2; step > 0; --step) {
    inverse = out.fma(type, out.fma(type, -below, inverse, out.constant(type, 1)), inverse, inverse);
  }
  if (type == b64) inverse = mend_stalled_inverse(selector, inverse, below.operand);
  Operand quotient = out.multiply(type, above, inverse);
  if (type == b32) quotient = out.fma(type, out.fma(type, -below, quotient, above), inverse, quotient);
  const Operand residual = out.fma(type, -below, quotient, above);
  out.set_mode(Rounding::nearest_even, out.flushes);
  quotient = out.compute(by_width(type, Opcode::v_div_fmas_f32, Opcode::v_div_fmas_f64), type,
                         {residual, inverse, quotient, is_scaled});
  return out.compute(by_width(type, Opcode::v_div_fixup_f32, Opcode::v_div_fixup_f64), type,
                     {quotient, divisor, dividend});
}

/// The fractions' nearest quotient has an exact residual, and adding less than half a unit of the error's sign rounds
/// it in the wanted direction.
Operand directed_double_quotient(FloatEmitter& out, Source dividend, Source divisor) {
  const Operand above = fraction_of(out, b64, dividend);
  const Operand below = fraction_of(out, b64, divisor);
  const Operand exponent =
      out.single(Opcode::v_sub_nc_u32, {exponent_of(out, b64, dividend), exponent_of(out, b64, divisor)});
  const Operand nearest = nearest_quotient(out, b64, above, below);
  const Operand residual = out.fma(b64, -Source(nearest), below, above);
  const Operand is_inexact = out.compute(Opcode::v_cmp_lg_f64, Type::pred, {out.constant(b64, 0), residual});
  out.set_mode(out.rounding, out.flushes);
  return out.ldexp(b64, out.choose_double(is_inexact, out.fma(b64, residual, below, nearest), nearest), exponent);
}

std::optional<float> normal_constant(Source source) {
  const auto value = std::bit_cast<float>(source.operand.value);
  return source.operand.is_constant() && std::isnormal(value) ? std::optional(value) : std::nullopt;
}

/// Dividing the fractions keeps the reciprocal normal, whatever the divisor.
Operand full_range_quotient(FloatEmitter& out, Source dividend, Source divisor) {
  out.set_mode(Rounding::nearest_even, out.flushes);
  if (const auto known = normal_constant(divisor); known && std::isnormal(1 / *known)) {
    return out.multiply(b32, single_constant(1 / *known), dividend);
  }
  Operand quotient = reciprocal(out, b32, fraction_of(out, b32, divisor));
  Operand exponent;
  if (const auto known = normal_constant(dividend)) {
    const int power = std::ilogb(*known);
    const float factor = std::ldexp(*known, -power);
    if (factor != 1) quotient = out.multiply(b32, single_constant(factor), quotient);
    exponent = integer_constant(power);
  } else {
    quotient = out.multiply(b32, fraction_of(out, b32, dividend), quotient);
    exponent = exponent_of(out, b32, dividend);
  }
  return out.ldexp(b32, quotient, out.single(Opcode::v_sub_nc_u32, {exponent, exponent_of(out, b32, divisor)}));
}

/// A float as `near_one * 4^exponent`.
struct Radicand {
  Operand near_one;
  Operand exponent;
};

Radicand reduce(FloatEmitter& out, Type type, Source value) {
  const Operand exponent = out.single(Opcode::v_ashrrev_i32, {integer_constant(1), exponent_of(out, type, value)});
  return {out.ldexp(type, value, out.single(Opcode::v_mul_i32_i24, {integer_constant(-2), exponent})), exponent};
}

/// The approximation or one of its neighbours is the nearest. No comparison holds for a zero, an infinity or a NaN.
Operand nearest_single_root(FloatEmitter& out, Operand x) {
  const Operand root = out.single(Opcode::v_sqrt_f32, {x});
  const auto step = [&](Operand otherwise, int32_t direction, Opcode test) {
    const Operand neighbour = out.single(Opcode::v_add_nc_u32, {integer_constant(direction), root});
    const Operand residual = out.fma(b32, -Source(neighbour), root, x);
    return out.selector.choose(out.compute(test, Type::pred, {single_constant(0), residual}), neighbour, otherwise);
  };
  return step(step(root, -1, Opcode::v_cmp_ge_f32), 1, Opcode::v_cmp_lt_f32);
}

/// Goldschmidt's iteration, then Newton's.
Operand double_root(FloatEmitter& out, Operand x, Rounding rounding) {
  const Operand half = out.constant(b64, 0.5);
  const Operand inverse = out.compute(Opcode::v_rsq_f64, b64, {x});
  Operand root = out.multiply(b64, x, inverse);
  Operand slope = out.multiply(b64, half, inverse);
  const Operand error = out.fma(b64, -Source(slope), root, half);
  root = out.fma(b64, root, error, root);
  slope = out.fma(b64, slope, error, slope);
  const auto refine = [&] { root = out.fma(b64, out.fma(b64, -Source(root), root, x), slope, root); };
  refine();
  refine();
  if (rounding != Rounding::nearest_even) {
    out.set_mode(rounding, out.flushes);
    refine();
  }
  const Operand own_roots = Operand::constant(float_class::zero | float_class::positive_infinity);
  return out.choose_double(out.compute(Opcode::v_cmp_class_f64, Type::pred, {x, own_roots}), x, root);
}

/// One third-order step from the approximation.
Operand double_inverse_root(FloatEmitter& out, Source x) {
  const Operand rough = out.compute(Opcode::v_rsq_f64, b64, {x});
  if ((out.at.flags & flag::flush) != 0) return rough;
  const Operand error = out.fma(b64, out.multiply(b64, -x, rough), rough, out.constant(b64, 1));
  const Operand series = out.fma(b64, error, out.constant(b64, 0.375), out.constant(b64, 0.5));
  const Operand refined = out.fma(b64, out.multiply(b64, rough, error), series, rough);
  const Operand ordinary = Operand::constant(float_class::positive_normal);
  return out.choose_double(out.compute(Opcode::v_cmp_class_f64, Type::pred, {rough, ordinary}), refined, rough);
}

Operand inverse_root(FloatEmitter& out, Source x) {
  const Type type = out.at.type;
  if (type == b64) return double_inverse_root(out, x);
  if (type == Type::b16 || out.flushes) {
    return out.resize(out.single(Opcode::v_rsq_f32, {out.resize(x, type, b32)}), b32, type).operand;
  }
  out.set_mode(Rounding::nearest_even, false);
  const Operand is_tiny = out.compute(Opcode::v_cmp_gt_f32, Type::pred, {single_constant(0x1p-126F), x});
  const Operand shift = out.selector.choose(is_tiny, integer_constant(12), integer_constant(0));
  const Operand raised = out.ldexp(b32, x, out.single(Opcode::v_add_nc_u32, {shift, shift}));
  return out.ldexp(b32, out.single(Opcode::v_rsq_f32, {raised}), shift);
}

/// Whether a quotient of singles and the root that is its divisor may both be inexact, by more than `v_rsq` is.
bool divides_by_rough_root(const FloatEmitter& out) {
  constexpr Flags rough = flag::approximate | flag::two_ulp;
  const Value divisor = out.at.words[1];
  if (out.at.type != b32 || (out.at.flags & rough) == 0 || !out.selector.can_absorb(divisor, Op::sqrt)) return false;
  const Flags flags = out.selector.function[divisor].flags;
  return (flags & rough) != 0 && ((flags ^ out.at.flags) & flag::flush) == 0;
}

Operand power_of_two(FloatEmitter& out, Source x) {
  if (out.flushes) return out.single(Opcode::v_exp_f32, {x});
  out.set_mode(Rounding::nearest_even, false);
  const Operand is_tiny = out.compute(Opcode::v_cmp_gt_f32, Type::pred, {single_constant(-126), x});
  const Operand shift = out.selector.choose(is_tiny, integer_constant(-32), integer_constant(0));
  const Operand raised = out.single(Opcode::v_sub_f32, {x, out.single(Opcode::v_cvt_f32_i32, {shift})});
  return out.ldexp(b32, out.single(Opcode::v_exp_f32, {raised}), shift);
}

Operand logarithm(FloatEmitter& out, Source x) {
  if (out.flushes) return out.single(Opcode::v_log_f32, {x});
  out.set_mode(Rounding::nearest_even, false);
  const Operand is_tiny = out.compute(Opcode::v_cmp_gt_f32, Type::pred, {single_constant(0x1p-126F), x});
  const Operand shift = out.selector.choose(is_tiny, integer_constant(32), integer_constant(0));
  const Operand raised = out.single(Opcode::v_log_f32, {out.ldexp(b32, x, shift)});
  return out.single(Opcode::v_sub_f32, {raised, out.single(Opcode::v_cvt_f32_i32, {shift})});
}

/// 1 - 2 / (e^2x + 1) cancels near 0, where x itself is within the 2^-11 that PTX allows.
Operand hyperbolic_tangent(FloatEmitter& out, Operand given) {
  if ((out.at.flags & flag::flush) != 0) {
    out.set_mode(Rounding::nearest_even, true);
    given = out.multiply(b32, single_constant(1), given);
  }
  Source x = out.selector.in_bank(Bank::vector, given);
  const Operand exponent = out.multiply(b32, single_constant(2 * std::numbers::log2e_v<float>), x);
  const Operand sum = out.single(Opcode::v_add_f32, {single_constant(1), out.single(Opcode::v_exp_f32, {exponent})});
  const Operand curve = out.fma(b32, reciprocal(out, b32, sum), single_constant(-2), single_constant(1));
  x.is_absolute = true;
  const Operand is_small = out.compute(Opcode::v_cmp_gt_f32, Type::pred, {single_constant(0x1p-6F), x});
  return out.selector.choose(is_small, x.operand, curve);
}

}  // namespace

Operand FloatEmitter::divide() {
  const Type type = at.type;
  const bool is_rough = (at.flags & flag::approximate) != 0;
  const bool inverts = selector.function.is_constant(at.words[0], float_bits(1, width_of(type)));
  if (inverts && divides_by_rough_root(*this))
    return inverse_root(*this, source(selector.function.operand(at.words[1], 0)));
  if (is_rough && inverts && (type == b32 || (type == b64 && (at.flags & flag::flush) != 0))) {
    return reciprocal(*this, type, source(1));
  }
  if (type == b32 && (at.flags & (flag::approximate | flag::two_ulp)) != 0) {
    if (inverts && flushes) return reciprocal(*this, type, source(1));
    if (!is_rough || selector.function.is_constant(at.words[1]))
      return full_range_quotient(*this, source(0), source(1));
    set_mode(Rounding::nearest_even, flushes);
    return multiply(type, source(0), reciprocal(*this, type, source(1)));
  }
  if (type == b64 && rounding != Rounding::nearest_even) return directed_double_quotient(*this, source(0), source(1));
  set_mode(Rounding::nearest_even, flushes);
  const Type precision = working_precision(*this);
  // `v_div_scale` takes no absolute values.
  const Operand dividend = resize(plain(at.words[0]), type, precision).operand;
  const Operand divisor = resize(plain(at.words[1]), type, precision).operand;
  return narrow_result(*this, nearest_quotient(*this, precision, dividend, divisor), precision);
}

Operand FloatEmitter::square_root() {
  const bool is_rough = at.type == b32 && (at.flags & flag::approximate) != 0;
  if (is_rough && flushes) return single(Opcode::v_sqrt_f32, {source(0)});
  set_mode(Rounding::nearest_even, flushes);
  const Type precision = is_rough ? b32 : working_precision(*this);
  const auto [near_one, exponent] = reduce(*this, precision, resize(source(0), at.type, precision));
  const Operand root = is_rough           ? single(Opcode::v_sqrt_f32, {near_one})
                       : precision == b32 ? nearest_single_root(*this, near_one)
                                          : double_root(*this, near_one, rounding);
  return narrow_result(*this, ldexp(precision, root, exponent), precision);
}

Operand FloatEmitter::approximate() {
  switch (at.op) {
    case Op::rsqrt: return inverse_root(*this, source(0));
    case Op::exp2: return power_of_two(*this, source(0));
    case Op::log2: return logarithm(*this, source(0));
    case Op::tanh: return hyperbolic_tangent(*this, plain(at.words[0]));
    default:
      const Operand revolutions = multiply(b32, single_constant(std::numbers::inv_pi_v<float> / 2), source(0));
      return single(at.op == Op::sin ? Opcode::v_sin_f32 : Opcode::v_cos_f32, {revolutions});
  }
}

}  // namespace heddle::amdgpu
