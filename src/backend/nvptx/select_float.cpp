// Floating-point arithmetic, comparisons and conversions.

#include <bit>
#include <numbers>

#include "backend/nvptx/select.h"
#include "backend/nvptx/spelling.h"

namespace heddle::nvptx {
namespace {

std::string_view rounding_suffix(Flags flags) {
  constexpr std::array<std::string_view, 4> suffixes = {".rn", ".rz", ".rm", ".rp"};
  return suffixes[static_cast<size_t>(rounding_of(flags))];
}

std::string_view integer_rounding_suffix(Flags flags) {
  constexpr std::array<std::string_view, 4> suffixes = {".rni", ".rzi", ".rmi", ".rpi"};
  return suffixes[static_cast<size_t>(rounding_of(flags))];
}

/// Only single precision flushes.
std::string_view flush_suffix(Flags flags, Type type) {
  return (flags & flag::flush) != 0 && type == Type::b32 ? ".ftz" : "";
}

Operand single(float value) { return float_immediate(std::bit_cast<uint32_t>(value), 32); }

/// An instruction's name, less its flushing and type, and the position of the first operand that it takes.
struct Operation {
  std::string_view name;
  std::string_view modifier;
  size_t first_operand = 0;
};

Operation division(const Function& function, Value instruction) {
  const Type type = function.type(instruction);
  const Flags flags = function[instruction].flags;
  const bool is_approximate = type == Type::b32 && (flags & flag::approximate) != 0;
  const bool is_within_two_ulp = type == Type::b32 && (flags & flag::two_ulp) != 0;
  if (function.is_constant(function.operand(instruction, 0), float_bits(1, width_of(type)))) {
    // The approximate reciprocal is within one unit in the last place.
    return {"rcp", is_approximate || is_within_two_ulp ? ".approx" : rounding_suffix(flags), 1};
  }
  return {"div", is_approximate ? ".approx" : is_within_two_ulp ? ".full" : rounding_suffix(flags)};
}

Operation operation_of(const Code& code, Value instruction) {
  // By the bits of `outcome`. The empty and the full set have no name.
  static constexpr std::array<std::string_view, 16> comparisons = {
      "", ".eq", ".gt", ".ge", ".lt", ".le", ".ne", ".num", ".nan", ".equ", ".gtu", ".geu", ".ltu", ".leu", ".neu", ""};
  const Instruction& source = code.function[instruction];
  const std::string_view rounding = rounding_suffix(source.flags);
  // ptxas fuses exactly those multiplications and additions that name no rounding.
  const bool may_fuse = (source.flags & (flag::may_fuse | flag::rounding_mask)) == flag::may_fuse;
  const bool is_approximate = source.type == Type::b32 && (source.flags & flag::approximate) != 0;
  switch (source.op) {
    case Op::fadd: return {"add", may_fuse ? "" : rounding};
    case Op::fsub: return {"sub", may_fuse ? "" : rounding};
    case Op::fmul: return {"mul", may_fuse ? "" : rounding};
    case Op::fdiv: return division(code.function, instruction);
    case Op::fma: return {"fma", rounding};
    case Op::sqrt: return {"sqrt", is_approximate ? ".approx" : rounding};
    case Op::fneg: return {"neg"};
    case Op::fabs: return {"abs"};
    case Op::fmin: return {"min"};
    case Op::fmax: return {"max"};
    case Op::rsqrt: return {"rsqrt", ".approx"};
    case Op::exp2: return {"ex2", ".approx"};
    case Op::log2: return {"lg2", ".approx"};
    case Op::sin: return {"sin", ".approx"};
    case Op::cos: return {"cos", ".approx"};
    case Op::fcmp: return {"setp", comparisons[source.immediate()]};
    default: fail_as_illegal(code, instruction);
  }
}

/// The precision in which the chip does an op on halves. Single precision has so many more bits that rounding twice
/// is harmless, except in an `fma`.
Type half_precision(const Code& code, const Instruction& source) {
  const bool is_native = code.has(Feature::half_arithmetic) && rounding_of(source.flags) == Rounding::nearest_even;
  switch (source.op) {
    case Op::fadd:
    case Op::fsub:
    case Op::fmul:
    case Op::fcmp: return is_native ? Type::b16 : Type::b32;
    case Op::fma: return is_native ? Type::b16 : Type::b64;
    case Op::fmin:
    case Op::fmax: return code.has(Feature::half_extrema) ? Type::b16 : Type::b32;
    default: return Type::b32;
  }
}

void write_arithmetic(Code& code, Value instruction) {
  const Instruction& source = code.function[instruction];
  const Type type = code.function.type(source.words[0]);
  const Type precision = type == Type::b16 ? half_precision(code, source) : type;
  const bool narrows = precision != type && source.type != Type::pred;
  const Operation operation = operation_of(code, instruction);

  std::array<Operand, 4> operands = {narrows ? code.registers.temporary(bank_of(precision))
                                             : code.registers[instruction]};
  size_t count = 1;
  for (const Value value : code.function.operands(instruction).subspan(operation.first_operand)) {
    const Operand operand = code.use_float(value);
    operands[count++] =
        precision == type ? operand : code.compute(bank_of(precision), {"cvt", float_type(precision), ".f16"}, operand);
  }
  code.text.instruction({operation.name, operation.modifier, flush_suffix(source.flags, type), float_type(precision)},
                        {operands.data(), count});
  if (narrows) {
    code.emit({"cvt", rounding_suffix(source.flags), ".f16", float_type(precision)},
              {code.registers[instruction], operands[0]});
  }
}

/// Double precision's quick approximations, which exist only with flushing, and seed Newton's method.
bool write_rough_double(Code& code, Value instruction) {
  const Instruction& source = code.function[instruction];
  if (source.type != Type::b64 || (source.flags & flag::flush) == 0) return false;
  if (source.op == Op::rsqrt) {
    code.unit.require(40);
    code.emit({"rsqrt.approx.ftz.f64"}, {code.registers[instruction], code.use_float(source.words[0])});
    return true;
  }
  if ((source.flags & flag::approximate) == 0 || !code.function.is_constant(source.words[0], float_bits(1, 64))) {
    return false;
  }
  code.emit({"rcp.approx.ftz.f64"}, {code.registers[instruction], code.use_float(source.words[1])});
  return true;
}

void write_tanh(Code& code, Value instruction) {
  const Operand result = code.registers[instruction];
  const Operand x = code.use_float(code.function.operand(instruction, 0));
  if (code.has(Feature::tanh)) {
    code.unit.require(70);
    code.emit({"tanh.approx.f32"}, {result, x});
    return;
  }
  // 1 - 2 / (e^2x + 1) cancels near 0, where x itself is as close as the instruction's 2^-11.
  const Operand exponent = code.compute(Bank::b32, {"mul.rn.f32"}, x, single(2 * std::numbers::log2e_v<float>));
  const Operand power = code.compute(Bank::b32, {"ex2.approx.f32"}, exponent);
  const Operand divisor = code.compute(Bank::b32, {"add.rn.f32"}, power, single(1));
  const Operand inverse = code.compute(Bank::b32, {"rcp.approx.f32"}, divisor);
  const Operand curve = code.compute(Bank::b32, {"fma.rn.f32"}, inverse, single(-2), single(1));
  const Operand magnitude = code.compute(Bank::b32, {"abs.f32"}, x);
  code.emit({"selp.b32"}, {result, x.kind == Operand::Kind::single_float ? integer(x.bits) : x, curve,
                           code.compute(Bank::pred, {"setp.lt.f32"}, magnitude, single(0x1p-6F))});
}

void write_conversion(Code& code, Value instruction) {
  const Instruction& source = code.function[instruction];
  const Value value = source.words[0];
  const Type from = code.function.type(value);
  const Type to = source.type;
  const Operand result = code.registers[instruction];
  const Flags flags = source.flags;
  switch (source.op) {
    case Op::round:
      code.emit({"cvt", integer_rounding_suffix(flags), flush_suffix(flags, to), float_type(to), float_type(to)},
                {result, code.use_float(value)});
      break;
    case Op::float_to_float:
      code.emit({"cvt", to < from ? rounding_suffix(flags) : "", flush_suffix(flags, to == Type::b32 ? to : from),
                 float_type(to), float_type(from)},
                {result, code.use_float(value)});
      break;
    case Op::float_to_u:
    case Op::float_to_s:
      if (to < Type::b32) fail_as_illegal(code, instruction);
      code.emit({"cvt", integer_rounding_suffix(flags), flush_suffix(flags, from),
                 integer_type(to, source.op == Op::float_to_s), float_type(from)},
                {result, code.use_float(value)});
      break;
    default:
      code.emit({"cvt", rounding_suffix(flags), float_type(to), integer_type(from, source.op == Op::s_to_float)},
                {result, code.use_register(value)});
  }
}

}  // namespace

void select_float(Code& code, Value instruction) {
  const Instruction& source = code.function[instruction];
  const Operand result = code.registers[instruction];
  const bool is_half = source.type == Type::b16;
  if (info(source.op).shape == Shape::convert || source.op == Op::round) {
    write_conversion(code, instruction);
  } else if (source.op == Op::fneg && is_half) {
    code.emit({"xor.b32"}, {result, code.operand(instruction, 0), integer(0x8000)});
  } else if (source.op == Op::fabs && is_half) {
    code.emit({"and.b32"}, {result, code.operand(instruction, 0), integer(0x7fff)});
  } else if (source.op == Op::fcmp && (source.immediate() == 0 || source.immediate() == outcome::any)) {
    code.emit({"mov.pred"}, {result, integer(source.immediate() == 0 ? 0 : 1)});
  } else if (source.op == Op::tanh) {
    write_tanh(code, instruction);
  } else if ((source.op != Op::rsqrt && source.op != Op::fdiv) || !write_rough_double(code, instruction)) {
    write_arithmetic(code, instruction);
  }
}

}  // namespace heddle::nvptx
