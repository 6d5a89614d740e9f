// Float operations that take several of Heddle's ops. They work at every precision.
#pragma once

#include <utility>

#include "frontend/llvm/integers.h"

namespace heddle::importer {

Value float_constant(Builder& builder, Type type, double value);
/// The float at another precision, which is `value` itself for its own.
Value resize_float(Builder& builder, Value value, Type to, Flags flags = 0);

Value copy_sign(Builder& builder, Value magnitude, Value sign);
Value round_half_away(Builder& builder, Value value, Flags flags);
/// `fmin` or `fmax`, but NaN if either operand is.
Value strict_extremum(Builder& builder, Op op, Value a, Value b, Flags flags);
/// Whether the value is in any of the classes, which are numbered as for `llvm.is.fpclass`.
Value is_in_classes(Builder& builder, Value value, uint32_t classes);
/// As C's `frexp`. The exponent is a b32.
std::pair<Value, Value> fraction_and_exponent(Builder& builder, Value value);
/// As C's `ldexp`. The power is a b32.
Value times_power_of_two(Builder& builder, Value value, Value power, Flags flags);

/// The hardware's `exp2` and `log2`, scaled to another base.
Value approximate_exp(Builder& builder, Value value, double base, Flags flags);
Value approximate_log(Builder& builder, Value value, double base, Flags flags);

/// The integer has up to 128 bits.
Value integer_to_float(Builder& builder, const Scalar& integer, Type to, bool is_signed);
/// Rounds toward zero. The result has up to 128 bits, and is unspecified when the value does not fit.
Scalar float_to_integer(Builder& builder, Value value, unsigned width, bool is_signed, Flags flags);
/// Rounds toward zero and clamps, to up to 64 bits. NaN gives 0.
Scalar float_to_clamped_integer(Builder& builder, Value value, unsigned width, bool is_signed, Flags flags);

}  // namespace heddle::importer
