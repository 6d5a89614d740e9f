// Which encodings fit an operand or an instruction.
#pragma once

#include <optional>

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

/// What goes into a source field: a register's number, or one of these.
namespace source {
inline constexpr uint16_t zero = 128;         ///< Then the integers up to 64.
inline constexpr uint16_t minus_one = 193;    ///< Then those down to -16.
inline constexpr uint16_t first_float = 240;  ///< 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2pi.
inline constexpr uint16_t literal = 255;
}  // namespace source

/// The counters in the immediate of `s_waitcnt_depctr`, each of which waits if it is 0.
namespace depctr {
inline constexpr int32_t scalar_unit_results = 0x0001;
inline constexpr int32_t vector_unit_vcc = 0x0002;
inline constexpr int32_t vector_unit_scalars = 0x0e00;
inline constexpr int32_t idle = 0xff9f;
}  // namespace depctr

struct SourceField {
  uint16_t code = 0;
  uint32_t literal = 0;

  [[nodiscard]] bool is_literal() const { return code == source::literal; }
};

/// For a constant, or an operand that may have any value. Throws `InternalError` if no encoding has that value.
SourceField constant_field(const Operand& operand, ValueKind kind);

/// The position of the operand that is a literal whatever its value, as in `v_fmaak_f32`.
constexpr std::optional<size_t> fixed_literal_of(Opcode opcode) {
  if (opcode == Opcode::v_fmamk_f32 || opcode == Opcode::v_fmamk_f16) return 1;
  if (opcode == Opcode::v_fmaak_f32 || opcode == Opcode::v_fmaak_f16) return 2;
  return {};
}

inline SourceField source_field(const Instruction& instruction, size_t position) {
  const Operand& operand = instruction.operand_storage[position];
  if (operand.is_register()) return {operand.reg};
  if (fixed_literal_of(instruction.opcode) == position) return {source::literal, operand.value};
  return constant_field(operand, info(instruction.opcode).operands[position]);
}

/// The operand in the field of `vop2` and `vopc` that only takes a vector register.
inline const Operand& second_vector(const Instruction& instruction) {
  return instruction.operand_storage[fixed_literal_of(instruction.opcode) == 1 ? 2 : 1];
}

inline bool has_modifiers(const Instruction& instruction) {
  return instruction.negate != 0 || instruction.absolute != 0 || instruction.clamp;
}

/// Whether it is one of `v_cmpx_*`.
inline bool compares_into_exec(const OpcodeInfo& opcode) {
  return opcode.format == Format::vopc && opcode.name[std::string_view("v_cmp").size()] == 'x';
}

/// Whether it is one of `v_fma_mix*`, whose operands are whole floats although its format is that of packed ones.
inline bool mixes_precisions(const OpcodeInfo& opcode) { return opcode.name.starts_with("v_fma_mix"); }

inline bool returns_old_value(const Instruction& access) {
  return info(access.opcode).access == MemoryAccess::atomic && access.result_count != 0;
}

/// Where an operand of an access to LDS goes.
inline size_t shared_position(const Instruction& access, size_t position, const Architecture& architecture) {
  const bool is_swapped =
      architecture.compares_before_data && position != 0 && info(access.opcode).name.starts_with("ds_cmpstore");
  return is_swapped ? 3 - position : position;
}

/// Whether a vector instruction fits `vop1`, `vop2` or `vopc` as it stands.
bool fits_short_form(const Instruction& instruction, const Architecture& architecture);

inline bool overlaps(const Operand& a, const Operand& b) {
  return a.is_register() && b.is_register() && a.reg < b.reg + b.size && b.reg < a.reg + a.size;
}

/// Whether an operand, or a result that is accumulated into, shares a register with `registers`.
bool reads(const Instruction& instruction, const Operand& registers);

inline bool leaves_function(const Instruction& instruction) {
  return instruction.opcode == Opcode::p_call || instruction.opcode == Opcode::p_return;
}

inline bool branches_on_vcc(const Instruction& instruction) {
  return instruction.opcode == Opcode::s_cbranch_vccz || instruction.opcode == Opcode::s_cbranch_vccnz;
}

}  // namespace heddle::amdgpu
