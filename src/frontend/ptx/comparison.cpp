// Comparison and selection.
#include <limits>

#include "frontend/ptx/families.h"
#include "frontend/ptx/float_forms.h"

namespace heddle::ptx {
namespace {

Value compare_integers(Translator& t, DataType type, Value a, Value b) {
  if (const std::optional<size_t> equality = t.choose({"eq", "ne"}))
    return t.binary(*equality == 0 ? Op::eq : Op::ne, a, b);
  if (is_untyped(type)) t.refuse();
  const size_t order = is_signed(type) ? t.require({"lt", "le", "gt", "ge"})
                                       : t.require({"lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"}) % 4;
  if (order >= 2) std::swap(a, b);
  if (order % 2 == 0) return t.binary(is_signed(type) ? Op::lt_s : Op::lt_u, a, b);
  return t.binary(is_signed(type) ? Op::le_s : Op::le_u, a, b);
}

/// Compares the first two sources. The second answer is valid only for pairs of halves, and is the upper halves'.
std::array<Value, 2> compare(Translator& t, DataType type) {
  const Value a = t.source(1, type);
  const Value b = t.source(2, type);
  if (!is_float(type)) return {compare_integers(t, type, a, b)};
  // In the order of the sets of outcomes from 1 on.
  const uint32_t outcomes =
      1 + t.require({"eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ", "gtu", "geu", "ltu", "leu", "neu"});
  const bool flushes = type != DataType::f64 && t.take("ftz");
  if (type == DataType::f32 || type == DataType::f64) return {t.fcmp(outcomes, a, b, flushes ? flag::flush : 0)};
  std::array<Value, 2> answers;
  for (size_t half = 0; half < (type == DataType::f16x2 ? 2 : 1); ++half) {
    std::array parts = {extract_part(t, a, Type::b16, half), extract_part(t, b, Type::b16, half)};
    for (Value& part : parts) part = flushes ? flush_subnormal(t, part) : part;
    answers[half] = t.fcmp(outcomes, parts[0], parts[1]);
  }
  return answers;
}

/// Joins the valid answers with the third source, if the instruction names a Boolean operation.
void combine(Translator& t, std::array<Value, 2>& answers) {
  const std::optional<size_t> choice = t.choose({"and", "or", "xor"});
  if (!choice) return;
  constexpr std::array ops = {Op::bit_and, Op::bit_or, Op::bit_xor};
  const Value other = t.source(3, DataType::pred);
  for (Value& answer : answers) {
    if (answer) answer = t.binary(ops[*choice], answer, other);
  }
}

void setp(Translator& t) {
  std::array<Value, 2> answers = compare(t, t.data_type());
  const Operand& destination = t.operand(0);
  const bool is_pair = destination.kind == Operand::Kind::pair;
  if (is_pair && !answers[1]) answers[1] = t.invert(answers[0]);
  combine(t, answers);
  t.write(is_pair ? t.elements(destination)[0] : destination, answers[0]);
  if (is_pair) t.write(t.elements(destination)[1], answers[1]);
}

constexpr TypeSet comparable = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 f32 f64";

/// Truth is 1.0 in a float, and all ones in an integer.
void set(Translator& t) {
  const DataType source_type = t.second_type(comparable);
  const bool is_packed = source_type == DataType::f16x2;
  if (is_packed ? t.width() != 32 || t.data_type() == DataType::f32 : t.data_type() == DataType::f16x2) t.refuse();
  std::array<Value, 2> answers = compare(t, source_type);
  combine(t, answers);
  const Type type = is_packed ? Type::b16 : ir_type(t.data_type());
  const Value truth = is_float(t.data_type()) ? float_constant(t, type, 1) : t.constant(type, UINT64_MAX);
  const Value first = t.select(answers[0], truth, t.constant(type, 0));
  t.result(is_packed ? join_parts(t, first, t.select(answers[1], truth, t.constant(type, 0))) : first);
}

void selp(Translator& t) { t.result(t.select(t.source(3, DataType::pred), t.source(1), t.source(2))); }

void slct(Translator& t) {
  const DataType type = t.second_type("s32 f32");
  const Value c = t.source(3, type);
  const Value is_not_negative =
      type == DataType::s32 ? t.binary(Op::le_s, t.b32(0), c)
                            : t.fcmp(outcome::greater | outcome::equal, c, t.b32(0), t.take("ftz") ? flag::flush : 0);
  t.result(t.select(is_not_negative, t.source(1), t.source(2)));
}

Value classify(Translator& t, Value value) {
  if (t.take("number")) return t.fcmp(outcome::any & ~outcome::unordered, value, value);
  if (t.take("notanumber")) return t.fcmp(outcome::unordered, value, value);
  const Type type = t.type(value);
  const Value magnitude = t.unary(Op::fabs, value);
  const Value infinity = float_constant(t, type, std::numeric_limits<double>::infinity());
  if (t.take("finite")) return t.fcmp(outcome::less, magnitude, infinity);
  if (t.take("infinite")) return t.fcmp(outcome::equal, magnitude, infinity);
  const uint64_t largest_subnormal = low_mask(type == Type::b32 ? 23 : 52);
  const Value is_subnormal = t.with_constant(Op::lt_u, t.with_constant(Op::sub, magnitude, 1), largest_subnormal);
  if (t.require({"subnormal", "normal"}) == 0) return is_subnormal;
  // PTX counts zeros as normal.
  return t.binary(Op::bit_and, t.fcmp(outcome::less, magnitude, infinity), t.invert(is_subnormal));
}

void testp(Translator& t) { t.result(classify(t, t.source(1))); }

constexpr TypeSet selectable = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";

constexpr auto opcodes = std::to_array<Opcode>({
    {"setp", comparable, setp},
    {"set", "u16 u32 s16 s32 f16 f16x2 f32", set},
    {"selp", selectable, selp},
    {"slct", selectable, slct},
    {"testp", "f32 f64", testp},
});

}  // namespace

std::span<const Opcode> comparison_opcodes() { return opcodes; }

}  // namespace heddle::ptx
