// Floating-point arithmetic and comparisons. Conversions and the longer sequences have files of their own.
#include <cmath>

#include "backend/amdgpu/float_emitter.h"

namespace heddle::amdgpu {
namespace {

/// By the bits of `outcome`, less the empty set.
constexpr std::array comparisons = {
    HEDDLE_FLOAT_OPCODES(v_cmp_eq),  HEDDLE_FLOAT_OPCODES(v_cmp_gt),  HEDDLE_FLOAT_OPCODES(v_cmp_ge),
    HEDDLE_FLOAT_OPCODES(v_cmp_lt),  HEDDLE_FLOAT_OPCODES(v_cmp_le),  HEDDLE_FLOAT_OPCODES(v_cmp_lg),
    HEDDLE_FLOAT_OPCODES(v_cmp_o),   HEDDLE_FLOAT_OPCODES(v_cmp_u),   HEDDLE_FLOAT_OPCODES(v_cmp_nlg),
    HEDDLE_FLOAT_OPCODES(v_cmp_nle), HEDDLE_FLOAT_OPCODES(v_cmp_nlt), HEDDLE_FLOAT_OPCODES(v_cmp_nge),
    HEDDLE_FLOAT_OPCODES(v_cmp_ngt), HEDDLE_FLOAT_OPCODES(v_cmp_neq)};

Operand compare(FloatEmitter& out) {
  const uint32_t outcomes = out.at.immediate();
  if (outcomes == 0 || outcomes == outcome::any) return out.selector.constant_mask(outcomes != 0);
  out.set_mode(Rounding::nearest_even, out.flushes);
  return out.compute(comparisons[outcomes - 1].of(out.operand_type), Type::pred, {out.source(0), out.source(1)});
}

/// The `fmul` behind an operand of an addition, if the two may become one instruction.
struct Product {
  Value multiplication;
  bool is_negated = false;
};

Product fusable_product(const FloatEmitter& out, Value value) {
  constexpr Flags deciding = flag::may_fuse | flag::flush | flag::rounding_mask;
  const Function& function = out.selector.function;
  if ((out.at.flags & (flag::may_fuse | flag::rounding_mask)) != flag::may_fuse) return {};
  const bool is_negated = out.selector.can_absorb(value, Op::fneg);
  if (is_negated) value = function.operand(value, 0);
  if (!out.selector.can_absorb(value, Op::fmul) || ((function[value].flags ^ out.at.flags) & deciding) != 0) return {};
  return {value, is_negated};
}

Operand add_or_subtract(FloatEmitter& out) {
  const Type type = out.at.type;
  const bool subtracts = out.at.op == Op::fsub;
  for (const size_t position : {0, 1}) {
    const auto [multiplication, is_negated] = fusable_product(out, out.at.words[position]);
    if (!multiplication) continue;
    const Source factor = out.source(out.selector.function.operand(multiplication, 0));
    const Source addend = out.source(1 - position);
    return out.fma(type, is_negated != (subtracts && position == 1) ? -factor : factor,
                   out.source(out.selector.function.operand(multiplication, 1)),
                   subtracts && position == 0 ? -addend : addend);
  }
  const Source a = out.source(0);
  const Source b = out.source(1);
  if (subtracts && type == Type::b32) return out.single(Opcode::v_sub_f32, {a, b});
  return out.compute(HEDDLE_FLOAT_OPCODES(v_add).of(type), type, {a, subtracts ? -b : b});
}

Operand arithmetic(FloatEmitter& out) {
  out.set_mode(out.rounding, out.flushes);
  if (out.at.op == Op::fma) return out.fma(out.at.type, out.source(0), out.source(1), out.source(2));
  return out.at.op == Op::fmul ? out.multiply(out.at.type, out.source(0), out.source(1)) : add_or_subtract(out);
}

bool may_be_signalling(const Function& function, Value value, int budget = 3) {
  const Op op = function.op(value);
  if (op == Op::constant) return std::isnan(float_value(function.bits(value), width_of(function.type(value))));
  const auto through = [&](size_t position) {
    return budget == 0 || may_be_signalling(function, function.operand(value, position), budget - 1);
  };
  if (op == Op::fneg || op == Op::fabs) return through(0);
  if (op == Op::select) return through(1) || through(2);
  return !has(op, trait::floating) || op == Op::float_to_s || op == Op::float_to_u;
}

/// The hardware ignores only a quiet NaN. The maximum of a value and itself is never a signalling one.
Operand extremum(FloatEmitter& out) {
  const Type type = out.at.type;
  const Opcode maximum = HEDDLE_FLOAT_OPCODES(v_max).of(type);
  const auto quiet = [&](Value value) -> Source {
    const Source given = out.source(value);
    return may_be_signalling(out.selector.function, value) ? out.compute(maximum, type, {given, given}) : given;
  };
  out.set_mode(Rounding::nearest_even, out.flushes);
  return out.compute(out.at.op == Op::fmax ? maximum : HEDDLE_FLOAT_OPCODES(v_min).of(type), type,
                     {quiet(out.at.words[0]), quiet(out.at.words[1])});
}

Operand packed_arithmetic(FloatEmitter& out) {
  Selector& selector = out.selector;
  // A constant would be read as one half.
  const auto pair = [&](size_t position) -> Source {
    const Operand word = selector.low(out.at.words[position]);
    return word.is_constant() ? selector.in_bank(Bank::scalar, word) : word;
  };
  const auto quiet = [&](size_t position) -> Source {
    const Source given = pair(position);
    return out.single(Opcode::v_pk_max_f16, {given, given});
  };
  switch (out.at.op) {
    case Op::half_add: return out.single(Opcode::v_pk_add_f16, {pair(0), pair(1)});
    case Op::half_sub: return out.single(Opcode::v_pk_add_f16, {pair(0), -pair(1)});
    case Op::half_mul: return out.single(Opcode::v_pk_mul_f16, {pair(0), pair(1)});
    case Op::half_fma: return out.single(Opcode::v_pk_fma_f16, {pair(0), pair(1), pair(2)});
    case Op::half_min: return out.single(Opcode::v_pk_min_f16, {quiet(0), quiet(1)});
    default: return out.single(Opcode::v_pk_max_f16, {quiet(0), quiet(1)});
  }
}

Halves change_sign(FloatEmitter& out) {
  Selector& selector = out.selector;
  Halves halves = selector.halves(out.at.words[0]);
  Operand& top = out.at.type == Type::b64 ? halves.high : halves.low;
  if (out.at.type == Type::b32 && (out.at.flags & flag::flush) != 0) {
    out.set_mode(Rounding::nearest_even, true);
    top = out.multiply(Type::b32, single_constant(1), top);
  }
  const uint32_t sign = out.at.type == Type::b16 ? 0x8000 : 0x80000000;
  top = out.at.op == Op::fneg ? selector.vector_op(Opcode::v_xor_b32, {Operand::constant(sign), top})
                              : selector.vector_op(Opcode::v_and_b32, {Operand::constant(sign - 1), top});
  return halves;
}

Operand whole_result(FloatEmitter& out) {
  switch (out.at.op) {
    case Op::fadd:
    case Op::fsub:
    case Op::fmul:
    case Op::fma: return arithmetic(out);
    case Op::fmin:
    case Op::fmax: return extremum(out);
    case Op::fcmp: return compare(out);
    case Op::fdiv: return out.divide();
    case Op::sqrt: return out.square_root();
    case Op::round: return out.integral(out.source(0), out.at.type);
    case Op::float_to_float: return out.float_to_float();
    case Op::u_to_float:
    case Op::s_to_float: return out.integer_to_float();
    default: return is_half_op(out.at.op) ? packed_arithmetic(out) : out.approximate();
  }
}

}  // namespace

void select_float(Selector& selector, Value instruction) {
  FloatEmitter out(selector, instruction);
  const auto finish = [&](auto result) {
    out.restore_mode();
    selector.define(instruction, result);
  };
  switch (out.at.op) {
    case Op::fneg:
    case Op::fabs: finish(change_sign(out)); break;
    case Op::float_to_u:
    case Op::float_to_s: finish(out.float_to_integer()); break;
    default: finish(whole_result(out));
  }
}

}  // namespace heddle::amdgpu
