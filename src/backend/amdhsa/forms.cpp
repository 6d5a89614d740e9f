#include "backend/amdhsa/forms.h"

#include <algorithm>

#include "support/error.h"

namespace heddle::amdgpu {
namespace {

constexpr std::array<uint32_t, 9> inline_halves = {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000,
                                                   0xc000, 0x4400, 0xc400, 0x3118};
constexpr std::array<uint32_t, 9> inline_singles = {0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000,
                                                    0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983};
/// The high halves. That of 1/2pi is left out, since its low half is not zero.
constexpr std::array<uint32_t, 8> inline_doubles = {0x3fe00000, 0xbfe00000, 0x3ff00000, 0xbff00000,
                                                    0x40000000, 0xc0000000, 0x40100000, 0xc0100000};

SourceField float_or_literal(uint32_t bits, std::span<const uint32_t> floats) {
  const auto found = std::ranges::find(floats, bits);
  if (found == floats.end()) return {source::literal, bits};
  return {static_cast<uint16_t>(source::first_float + (found - floats.begin()))};
}

bool is_half_word(ValueKind kind) { return kind == ValueKind::b16 || kind == ValueKind::f16; }

/// The short forms have no field for masks, and may use the top bit of a 16-bit operand's register for its half.
bool fits_short_field(const Operand& operand, ValueKind kind, const Architecture& architecture) {
  if (kind == ValueKind::mask) return operand.is_scalar() && operand.reg == reg::vcc;
  return !architecture.has_register_halves || !is_half_word(kind) || !operand.is_vector() ||
         operand.reg < reg::first_vector + 128;
}

}  // namespace

SourceField constant_field(const Operand& operand, ValueKind kind) {
  if (operand.is_none()) return {kind == ValueKind::mask ? reg::null : source::zero};
  if (operand.value == 0) return {source::zero};
  if (operand.kind == Operand::Kind::high_constant) {
    const SourceField field = float_or_literal(operand.value, inline_doubles);
    if (field.is_literal() && kind != ValueKind::f64) throw InternalError("a double is an integer's literal");
    return field;
  }
  const uint32_t bits = is_half_word(kind) ? operand.value & 0xffff : operand.value;
  const int32_t integer = is_half_word(kind) ? static_cast<int16_t>(bits) : static_cast<int32_t>(bits);
  if (integer >= 0 && integer <= 64) return {static_cast<uint16_t>(source::zero + integer)};
  if (integer >= -16 && integer < 0) return {static_cast<uint16_t>(source::minus_one - 1 - integer)};
  // Whether a literal is extended with its sign depends on the op.
  if (kind == ValueKind::f64 || (kind == ValueKind::b64 && integer < 0)) {
    throw InternalError("a 64-bit constant has no literal");
  }
  if (kind == ValueKind::b16 || kind == ValueKind::b64) return {source::literal, bits};
  return float_or_literal(bits, kind == ValueKind::f16 || kind == ValueKind::f16x2 ? inline_halves : inline_singles);
}

bool fits_short_form(const Instruction& instruction, const Architecture& architecture) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  if (architecture.form(instruction.opcode).format > Format::vopc || has_modifiers(instruction)) return false;
  if (opcode.format != Format::vop1 && !second_vector(instruction).is_vector()) return false;
  if (!compares_into_exec(opcode) && !fits_short_field(instruction.result_storage[0], opcode.result, architecture))
    return false;
  if (opcode.has_mask_result && !fits_short_field(instruction.result_storage[1], ValueKind::mask, architecture))
    return false;
  for (size_t position = 0; position < opcode.operand_count; ++position) {
    if (!fits_short_field(instruction.operand_storage[position], opcode.operands[position], architecture)) return false;
  }
  return true;
}

bool reads(const Instruction& instruction, const Operand& registers) {
  for (const Operand& operand : instruction.operands()) {
    if (overlaps(operand, registers)) return true;
  }
  const bool reads_result = info(instruction.opcode).accumulates || instruction.opcode == Opcode::v_swap_b32;
  return reads_result && overlaps(instruction.result_storage[0], registers);
}

}  // namespace heddle::amdgpu
