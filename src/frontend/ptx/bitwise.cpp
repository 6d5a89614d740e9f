// Logic, shifts, bit fields and byte permutations. The IR's shifts clamp as PTX's do, which the masks here rely on.
#include "frontend/ptx/families.h"
#include "frontend/ptx/translator.h"

namespace heddle::ptx {
namespace {

template <Op TheOp>
void unary(Translator& t) {
  t.result(t.unary(TheOp, t.source(1)));
}

template <Op TheOp>
void logic(Translator& t) {
  t.result(t.binary(TheOp, t.source(1), t.source(2)));
}

void bit_not(Translator& t) { t.result(t.invert(t.source(1))); }

void cnot(Translator& t) { t.result(t.resize(t.with_constant(Op::eq, t.source(1), 0), ir_type(t.data_type()))); }

/// The function of `inputs` with that truth table, whose upper half is for a first input of 1.
Value from_truth_table(Translator& t, uint32_t table, std::span<const Value> inputs) {
  if (inputs.empty()) return t.b32(table != 0 ? UINT32_MAX : 0);
  const unsigned half = 1U << (inputs.size() - 1);
  const uint32_t ones = low_mask(half);
  const uint32_t if_clear = table & ones;
  const uint32_t if_set = table >> half;
  const Value input = inputs[0];
  auto rest = [&](uint32_t part) { return from_truth_table(t, part, inputs.subspan(1)); };
  if (if_set == if_clear) return rest(if_set);
  if (if_clear == 0) return if_set == ones ? input : t.binary(Op::bit_and, input, rest(if_set));
  if (if_set == 0 && if_clear == ones) return t.invert(input);
  if (if_set == ones) return t.binary(Op::bit_or, input, rest(if_clear));
  const Value base = rest(if_clear);
  const uint32_t change = if_set ^ if_clear;
  return t.binary(Op::bit_xor, base, change == ones ? input : t.binary(Op::bit_and, input, rest(change)));
}

void lop3(Translator& t) {
  const std::array inputs = {t.source(1), t.source(2), t.source(3)};
  const Value table = t.source(4);
  if (!t.function().is_constant(table)) t.lexer.fail(t.operand(4).token, "the truth table must be a constant");
  t.result(from_truth_table(t, t.function().bits(table) & 0xff, inputs));
}

void shl(Translator& t) { t.result(t.binary(Op::shl, t.source(1), t.source(2, DataType::u32))); }

void shr(Translator& t) {
  t.result(t.binary(is_signed(t.data_type()) ? Op::shr_s : Op::shr_u, t.source(1), t.source(2, DataType::u32)));
}

bool takes_clamp(Translator& t) { return t.require({"wrap", "clamp"}) == 1; }

void shf(Translator& t) {
  const bool is_left = t.require({"r", "l"}) == 1;
  const Value low = t.source(1);
  const Value high = t.source(2);
  const Value amount = t.source(3);
  const Value shifted = t.ternary(is_left ? Op::funnel_left : Op::funnel_right, high, low, amount);
  t.result(takes_clamp(t) ? t.select(t.with_constant(Op::lt_u, amount, 32), shifted, is_left ? low : high) : shifted);
}

void prmt(Translator& t) {
  // For each mode, the four selectors that the third source's low two bits choose from, the first lowest.
  constexpr std::array<uint64_t, 6> selectors = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
                                                 0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  Value selector = t.source(3);
  if (const std::optional<size_t> mode = t.choose({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) {
    const Value position = t.with_constant(Op::shl, t.with_constant(Op::bit_and, selector, 3), 4);
    selector = t.resize(t.binary(Op::shr_u, t.b64(selectors[*mode]), position), Type::b32);
  }
  t.result(t.ternary(Op::permute, t.source(1), t.source(2), selector));
}

/// A field's position or length, of which only the low byte counts.
Value field_bound(Translator& t, size_t position) {
  return t.with_constant(Op::bit_and, t.source(position, DataType::u32), 0xff);
}

Value low_bits(Translator& t, Value count) {
  return t.invert(t.binary(Op::shl, t.constant(ir_type(t.data_type()), UINT64_MAX), count));
}

/// The low `length` bits, extended as the instruction's type says.
Value extend_field(Translator& t, Value value, Value length) {
  if (!is_signed(t.data_type())) return t.binary(Op::bit_and, value, low_bits(t, length));
  const Value excess = t.binary(Op::sub, t.b32(t.width()), t.with_constant(Op::min_u, length, t.width()));
  return t.binary(Op::shr_s, t.binary(Op::shl, value, excess), excess);
}

void bfe(Translator& t) {
  const Value shifted = t.binary(is_signed(t.data_type()) ? Op::shr_s : Op::shr_u, t.source(1), field_bound(t, 2));
  t.result(extend_field(t, shifted, field_bound(t, 3)));
}

void bfi(Translator& t) {
  const Value position = field_bound(t, 3);
  const Value mask = t.binary(Op::shl, low_bits(t, field_bound(t, 4)), position);
  const Value inserted = t.binary(Op::bit_and, t.binary(Op::shl, t.source(1), position), mask);
  t.result(t.binary(Op::bit_or, inserted, t.binary(Op::bit_and, t.source(2), t.invert(mask))));
}

Value bit_count(Translator& t, size_t position, bool clamps) {
  const Value count = t.source(position, DataType::u32);
  return clamps ? count : t.with_constant(Op::bit_and, count, 31);
}

void szext(Translator& t) { t.result(extend_field(t, t.source(1), bit_count(t, 2, takes_clamp(t)))); }

void bmsk(Translator& t) {
  const bool clamps = takes_clamp(t);
  const Value ones = low_bits(t, bit_count(t, 2, clamps));
  t.result(t.binary(Op::shl, ones, bit_count(t, 1, clamps)));
}

/// Finds the highest bit that differs from the sign, or gives all ones.
void bfind(Translator& t) {
  Value value = t.source(1);
  if (is_signed(t.data_type())) value = t.binary(Op::bit_xor, value, t.with_constant(Op::shr_s, value, t.width() - 1));
  const Value zeros = t.unary(Op::leading_zeros, value);
  t.result(t.take("shiftamt") ? t.select(t.with_constant(Op::eq, value, 0), t.b32(UINT32_MAX), zeros)
                              : t.binary(Op::sub, t.b32(t.width() - 1), zeros));
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"and", "pred b16 b32 b64", logic<Op::bit_and>},
    {"or", "pred b16 b32 b64", logic<Op::bit_or>},
    {"xor", "pred b16 b32 b64", logic<Op::bit_xor>},
    {"not", "pred b16 b32 b64", bit_not},
    {"cnot", "b16 b32 b64", cnot},
    {"lop3", "b32", lop3},
    {"shl", "b16 b32 b64", shl},
    {"shr", "b16 b32 b64 u16 u32 u64 s16 s32 s64", shr},
    {"shf", "b32", shf},
    {"prmt", "b32", prmt},
    {"bfe", "u32 u64 s32 s64", bfe},
    {"bfi", "b32 b64", bfi},
    {"szext", "u32 s32", szext},
    {"bmsk", "b32", bmsk},
    {"bfind", "u32 u64 s32 s64", bfind},
    {"popc", "b32 b64", unary<Op::popcount>},
    {"clz", "b32 b64", unary<Op::leading_zeros>},
    {"brev", "b32 b64", unary<Op::bit_reverse>},
});

}  // namespace

std::span<const Opcode> bitwise_opcodes() { return opcodes; }

}  // namespace heddle::ptx
