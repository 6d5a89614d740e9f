#include "backend/amdgpu/alu.h"

#include "support/error.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

struct Opcodes {
  Opcode scalar;
  Opcode vector;
};

Opcodes opcodes_of(Op op) {
  switch (op) {
    case Op::add: return {s_add_i32, v_add_nc_u32};
    case Op::sub: return {s_sub_i32, v_sub_nc_u32};
    case Op::mul: return {s_mul_i32, v_mul_lo_u32};
    case Op::mul_high_u: return {s_mul_hi_u32, v_mul_hi_u32};
    case Op::mul_high_s: return {s_mul_hi_i32, v_mul_hi_i32};
    case Op::min_u: return {s_min_u32, v_min_u32};
    case Op::min_s: return {s_min_i32, v_min_i32};
    case Op::max_u: return {s_max_u32, v_max_u32};
    case Op::max_s: return {s_max_i32, v_max_i32};
    case Op::bit_and: return {s_and_b32, v_and_b32};
    case Op::bit_or: return {s_or_b32, v_or_b32};
    case Op::bit_xor: return {s_xor_b32, v_xor_b32};
    case Op::shl: return {s_lshl_b32, v_lshlrev_b32};
    case Op::shr_u: return {s_lshr_b32, v_lshrrev_b32};
    case Op::shr_s: return {s_ashr_i32, v_ashrrev_i32};
    case Op::eq: return {s_cmp_eq_u32, v_cmp_eq_u32};
    case Op::ne: return {s_cmp_lg_u32, v_cmp_ne_u32};
    case Op::lt_u: return {s_cmp_lt_u32, v_cmp_lt_u32};
    case Op::le_u: return {s_cmp_le_u32, v_cmp_le_u32};
    case Op::lt_s: return {s_cmp_lt_i32, v_cmp_lt_i32};
    case Op::le_s: return {s_cmp_le_i32, v_cmp_le_i32};
    default: throw InternalError(std::string(name_of(op)) + " is not one instruction");
  }
}

Opcode wide_comparison(Op op) {
  switch (op) {
    case Op::eq: return v_cmp_eq_u64;
    case Op::ne: return v_cmp_ne_u64;
    case Op::lt_u: return v_cmp_lt_u64;
    case Op::le_u: return v_cmp_le_u64;
    case Op::lt_s: return v_cmp_lt_i64;
    default: return v_cmp_le_i64;
  }
}

/// The result, where a constant operand leaves nothing to compute. Splitting 64-bit values makes many of these.
std::optional<Operand> fold(Op op, Operand a, Operand b) {
  if (a.is_constant() && b.is_constant()) {
    const uint32_t second = info(op).shape == Shape::shift ? b.value % 32 : b.value;
    return Operand::constant(evaluate({op, Type::b32, Type::b32}, a.value, second, 0));
  }
  const bool keeps_zero =
      op == Op::bit_and || op == Op::mul || op == Op::mul_high_u || op == Op::mul_high_s || op == Op::min_u;
  if (b.is_constant(0) && op != Op::min_s && op != Op::max_s) return keeps_zero ? b : a;
  if (b.is_constant(UINT32_MAX) && (op == Op::bit_and || op == Op::bit_or)) return op == Op::bit_and ? a : b;
  if (b.is_constant(1) && op == Op::mul) return a;
  return std::nullopt;
}

Halves with_carry(Emitter& emitter, Halves a, Halves b, Opcodes low, Opcodes high) {
  if (!has_vector(a) && !has_vector(b)) {
    const Halves sum = halves_of(emitter.scalar_temp(2));
    emitter.emit(low.scalar, {sum.low}, {a.low, b.low});
    emitter.emit(high.scalar, {sum.high}, {a.high, b.high});
    return sum;
  }
  const Halves sum = halves_of(emitter.vector_temp(2));
  const Operand carry = emitter.mask_temp();
  emitter.emit(low.vector, {sum.low, carry}, {a.low, b.low});
  emitter.emit(high.vector, {sum.high, emitter.mask_temp()}, {a.high, b.high, carry});
  return sum;
}

/// Whether `Emitter::pair` needs no vector move for it.
bool is_whole(Halves value) {
  return !has_vector(value) || (value.low.is_temp(Bank::vector) && value.high == value.low.part(1));
}

/// Turns a comparison of values whose high halves are one constant into one of their low halves.
bool narrow_comparison(Op& op, Halves a, Halves b) {
  if (!a.high.is_constant() || a.high != b.high) return false;
  op = op == Op::lt_s ? Op::lt_u : op == Op::le_s ? Op::le_u : op;
  return true;
}

}  // namespace

Operand narrow_op(Emitter& emitter, Op op, Operand a, Operand b) {
  if (has(op, trait::commutative) && a.is_constant()) std::swap(a, b);
  if (const auto folded = fold(op, a, b)) return *folded;
  const bool inverts = op == Op::bit_xor && b.is_constant(UINT32_MAX);
  if (!a.is_vector() && !b.is_vector()) return emitter.scalar_op(opcodes_of(op).scalar, {a, b});
  if (inverts) return emitter.vector_op(v_not_b32, {a});
  if (info(op).shape == Shape::shift) std::swap(a, b);
  return emitter.vector_op(opcodes_of(op).vector, {a, b});
}

Halves wide_add(Emitter& emitter, Halves a, Halves b) {
  if (a.low.is_constant(0)) std::swap(a, b);
  if (b.low.is_constant(0)) return {a.low, narrow_op(emitter, Op::add, a.high, b.high)};
  // It needs no carry, and so no wait states. But its operands must be pairs already, or there are moves instead.
  if (emitter.architecture.has(v_lshl_add_u64) && (has_vector(a) || has_vector(b)) && is_whole(a) && is_whole(b))
    return halves_of(emitter.vector_op(v_lshl_add_u64, {emitter.pair(a), zero, emitter.pair(b)}, 2));
  return with_carry(emitter, a, b, {s_add_u32, v_add_co_u32}, {s_addc_u32, v_add_co_ci_u32});
}

Halves wide_subtract(Emitter& emitter, Halves a, Halves b) {
  return with_carry(emitter, a, b, {s_sub_u32, v_sub_co_u32}, {s_subb_u32, v_sub_co_ci_u32});
}

Operand bit_field(Emitter& emitter, Operand value, unsigned position, unsigned width, bool is_signed) {
  if (position + width >= 32)
    return narrow_op(emitter, is_signed ? Op::shr_s : Op::shr_u, value, Operand::constant(position));
  if (position == 0 && !is_signed) return narrow_op(emitter, Op::bit_and, value, Operand::constant(low_mask(width)));
  if (value.is_vector()) {
    return emitter.vector_op(is_signed ? v_bfe_i32 : v_bfe_u32,
                             {value, Operand::constant(position), Operand::constant(width)});
  }
  if (position == 0 && (width == 8 || width == 16))
    return emitter.scalar_op(width == 8 ? s_sext_i32_i8 : s_sext_i32_i16, {value});
  return emitter.scalar_op(is_signed ? s_bfe_i32 : s_bfe_u32, {value, Operand::constant(position | width << 16)});
}

Operand funnel_right(Emitter& emitter, Operand high, Operand low, Operand amount) {
  if (!amount.is_constant()) return emitter.vector_op(v_alignbit_b32, {high, low, amount});
  const uint32_t bits = amount.value % 32;
  if (bits == 0) return low;
  if ((high.is_vector() || low.is_vector()) && !high.is_constant(0) && !low.is_constant(0))
    return emitter.vector_op(v_alignbit_b32, {high, low, Operand::constant(bits)});
  const Operand upper = narrow_op(emitter, Op::shl, high, Operand::constant(32 - bits));
  return narrow_op(emitter, Op::bit_or, upper, narrow_op(emitter, Op::shr_u, low, Operand::constant(bits)));
}

Value unextended(const Selector& selector, Value value) {
  if (!selector.can_absorb(value, Op::zext) && !selector.can_absorb(value, Op::sext)) return value;
  const Value source = selector.function.operand(value, 0);
  return selector.function.type(source) == Type::b32 ? source : value;
}

std::optional<std::array<Value, 2>> absorbed(Selector& selector, Value value, Op op) {
  if (!selector.can_absorb(value, op) || !has_vector(selector.halves(value))) return std::nullopt;
  return std::array{selector.function.operand(value, 0), selector.function.operand(value, 1)};
}

bool compare_into_scc(Emitter& emitter, Op op, Halves a, Halves b, bool is_wide) {
  if (has_vector(a) || has_vector(b)) return false;
  if (!is_wide || narrow_comparison(op, a, b)) {
    emitter.emit(opcodes_of(op).scalar, {}, {a.low, b.low});
    return true;
  }
  if (op == Op::eq || op == Op::ne) {
    emitter.emit(op == Op::eq ? s_cmp_eq_u64 : s_cmp_lg_u64, {}, {emitter.pair(a), emitter.pair(b)});
    return true;
  }
  // The borrow of a subtraction, with the sign bits flipped for signed numbers.
  const Operand flip = Operand::constant(op == Op::lt_s || op == Op::le_s ? 0x80000000 : 0);
  const Operand left = narrow_op(emitter, Op::bit_xor, a.high, flip);
  const Operand right = narrow_op(emitter, Op::bit_xor, b.high, flip);
  emitter.emit(op == Op::lt_u || op == Op::lt_s ? s_cmp_lt_u32 : s_cmp_le_u32, {}, {a.low, b.low});
  emitter.scalar_op(s_subb_u32, {left, right});
  return true;
}

Operand compare(Emitter& emitter, Op op, Halves a, Halves b, bool is_wide) {
  if (compare_into_scc(emitter, op, a, b, is_wide))
    return emitter.mask_op(emitter.mask_opcode(s_cselect_b32),
                           {emitter.constant_mask(true), emitter.constant_mask(false)});
  if (!is_wide || narrow_comparison(op, a, b)) return emitter.mask_op(opcodes_of(op).vector, {a.low, b.low});
  return emitter.mask_op(wide_comparison(op), {emitter.pair(a), emitter.pair(b)});
}

}  // namespace heddle::amdgpu
