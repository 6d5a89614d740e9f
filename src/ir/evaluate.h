// The meaning of every pure op. The constant folder and the executor both compute through this file.
#pragma once

#include <bit>
#include <cstdint>

#include "ir/attributes.h"
#include "ir/op.h"
#include "ir/type.h"
#include "support/bits.h"

namespace heddle {

/// All that evaluation needs to know of an instruction.
struct Form {
  Op op = Op::undefined;
  Type type = Type::none;
  Type operand_type = Type::none;  ///< Of the first operand.
  Flags flags = 0;
  uint32_t immediate = 0;
};

/// A float of 16, 32 or 64 bits, exactly.
double float_value(uint64_t bits, unsigned width);
/// The float of 16, 32 or 64 bits that `value` rounds to.
uint64_t float_bits(double value, unsigned width, Rounding rounding = Rounding::nearest_even);

namespace eval {

constexpr uint64_t bits(int64_t value) { return static_cast<uint64_t>(value); }

constexpr uint64_t multiply_high(uint64_t a, uint64_t b, unsigned width) {
  return width < 64 ? a * b >> width : static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
}

constexpr uint64_t multiply_high_signed(int64_t a, int64_t b, unsigned width) {
  return width < 64 ? bits(a * b >> width) : static_cast<uint64_t>(static_cast<__int128_t>(a) * b >> 64);
}

/// Each nibble of the selector picks a byte; its top bit asks for that byte's sign instead.
constexpr uint64_t permute(uint64_t low, uint64_t high, uint64_t selector) {
  uint64_t result = 0;
  for (unsigned position = 0; position < 4; ++position) {
    const uint64_t nibble = selector >> 4 * position;
    const uint64_t byte = (low | high << 32) >> 8 * (nibble & 7) & 0xff;
    result |= ((nibble & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * position;
  }
  return result;
}

constexpr uint64_t reverse_bits(uint64_t value) {
  value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
  value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
  value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(value);
}

/// The first operand's bits as the op sees them.
uint64_t flushed(const Form& form, uint64_t a);
uint64_t any_arithmetic(const Form& form, uint64_t a, uint64_t b, uint64_t c);
uint64_t extremum(const Form& form, uint64_t a, uint64_t b);
uint64_t round_to_integral(const Form& form, uint64_t a);
uint64_t approximation(const Form& form, uint64_t a);
uint64_t compare(const Form& form, uint64_t a, uint64_t b);
uint64_t convert(const Form& form, uint64_t a);
uint64_t to_integer(const Form& form, uint64_t a);
uint64_t from_integer(const Form& form, uint64_t magnitude, bool negative);

template <typename Real>
[[gnu::always_inline]] inline Real compute(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::fadd: return a + b;
    case Op::fsub: return a - b;
    case Op::fmul: return a * b;
    case Op::fdiv: return a / b;
    case Op::fma: return sizeof(Real) == 4 ? __builtin_fmaf(a, b, c) : __builtin_fma(a, b, c);
    default: return sizeof(Real) == 4 ? __builtin_sqrtf(a) : __builtin_sqrt(a);
  }
}

/// Every NaN that an op computes is this one, so that results do not depend on the order of the operands.
constexpr uint64_t canonical_nan(unsigned width) { return low_mask(width - 1); }

template <typename Real, typename Bits>
[[gnu::always_inline]] inline uint64_t compute_bits(Op op, uint64_t a, uint64_t b, uint64_t c) {
  auto real = [](uint64_t value) { return std::bit_cast<Real>(static_cast<Bits>(value)); };
  const Real result = compute(op, real(a), real(b), real(c));
  return __builtin_isnan(result) ? canonical_nan(8 * sizeof(Real)) : std::bit_cast<Bits>(result);
}

[[gnu::always_inline]] inline uint64_t arithmetic(const Form& form, uint64_t a, uint64_t b, uint64_t c) {
  if ((form.flags & (flag::flush | flag::rounding_mask)) != 0 || form.type == Type::b16) {
    return any_arithmetic(form, a, b, c);
  }
  return form.type == Type::b32 ? compute_bits<float, uint32_t>(form.op, a, b, c)
                                : compute_bits<double, uint64_t>(form.op, a, b, c);
}

}  // namespace eval

/// Computes one pure op. Where the form is a constant, this shrinks to the op itself.
template <Op TheOp>
[[gnu::always_inline]] inline uint64_t evaluate_op(const Form& form, uint64_t a, [[maybe_unused]] uint64_t b,
                                                   [[maybe_unused]] uint64_t c) {
  const uint64_t w = width_of(form.operand_type);
  [[maybe_unused]] const int64_t sa = sign_extend(a, w);
  [[maybe_unused]] const int64_t sb = sign_extend(b, w);
  uint64_t result = 0;
#define HEDDLE_OP(name, shape, immediate, traits, evaluation) \
  if constexpr (TheOp == Op::name) result = (evaluation);
#include "ir/ops.def"
  return result & low_mask(width_of(form.type));
}

/// Computes any op with the trait `evaluable`.
uint64_t evaluate(const Form& form, uint64_t a, uint64_t b = 0, uint64_t c = 0);

}  // namespace heddle
