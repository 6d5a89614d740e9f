// Integer arithmetic that goes to the scalar unit when no operand is a vector.
#pragma once

#include "backend/amdgpu/selector.h"

namespace heddle::amdgpu {

inline constexpr Operand zero = Operand::constant(0);

inline bool has_vector(Halves halves) { return halves.low.is_vector() || halves.high.is_vector(); }

/// Shared and local addresses, whose high half is 0, count as narrow.
constexpr bool is_wide(Type type) {
  return width_of(type) == 64 && type != Type::shared_address && type != Type::local_address;
}

inline bool shifts_within_word(const Function& function, Value shift) {
  const Value amount = function.operand(shift, 1);
  return function.is_constant(amount) && function.bits(amount) < 32;
}

/// One of the binary ops of the IR on 32 bits. The amount of a shift wraps.
Operand narrow_op(Emitter& emitter, Op op, Operand a, Operand b);
Halves wide_add(Emitter& emitter, Halves a, Halves b);
Halves wide_subtract(Emitter& emitter, Halves a, Halves b);
/// `width` bits from `position` on, extended to 32.
Operand bit_field(Emitter& emitter, Operand value, unsigned position, unsigned width, bool is_signed);
/// The low word of both, shifted right by an amount that wraps.
Operand funnel_right(Emitter& emitter, Operand high, Operand low, Operand amount);

/// The 32-bit value that a value extends, if nothing else uses the extension. Otherwise the value itself.
Value unextended(const Selector& selector, Value value);
/// The operands of a binary instruction that the vector unit computes, and that its only user can take in.
std::optional<std::array<Value, 2>> absorbed(Selector& selector, Value value, Op op);

/// The mask of a comparison of the IR.
Operand compare(Emitter& emitter, Op op, Halves a, Halves b, bool is_wide);
/// Sets SCC to a comparison, unless an operand is a vector.
bool compare_into_scc(Emitter& emitter, Op op, Halves a, Halves b, bool is_wide);

}  // namespace heddle::amdgpu
