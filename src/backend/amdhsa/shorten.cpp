// Rewrites instructions so that shorter encodings fit them. The encoder then takes the shortest that does.
//
// A vector instruction is four bytes shorter if its second operand is a vector register and its masks are VCC. A
// literal costs four more, which an instruction that computes the constant, or one with a 16-bit immediate, saves.

#include <bit>

#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

bool is_inline(uint32_t bits) { return !constant_field(Operand::constant(bits), ValueKind::b32).is_literal(); }
bool has_literal_at(const Instruction& instruction, size_t position) {
  return instruction.operand_storage[position].is_constant() && source_field(instruction, position).is_literal();
}
bool fits_signed_half(uint32_t bits) { return static_cast<int32_t>(bits) == static_cast<int16_t>(bits); }
bool is_same_register(const Operand& a, const Operand& b) { return a.is_register() && a.reg == b.reg; }

uint32_t reversed(uint32_t bits) {
  bits = (bits >> 1 & 0x55555555) | (bits & 0x55555555) << 1;
  bits = (bits >> 2 & 0x33333333) | (bits & 0x33333333) << 2;
  return __builtin_bswap32((bits >> 4 & 0x0f0f0f0f) | (bits & 0x0f0f0f0f) << 4);
}

void swap_operands(Instruction& instruction) {
  instruction.opcode = info(instruction.opcode).swapped;
  std::swap(instruction.operand_storage[0], instruction.operand_storage[1]);
}

/// For a move of a literal. None of these writes SCC.
void compute_constant(Instruction& move) {
  const Operand result = move.result_storage[0];
  const uint32_t bits = move.operand_storage[0].value;
  const auto shift = static_cast<uint32_t>(std::countr_zero(bits));
  if (is_inline(reversed(bits))) {
    move = {
        result.is_vector() ? Opcode::v_bfrev_b32 : Opcode::s_brev_b32, {result}, {Operand::constant(reversed(bits))}};
  } else if (result.is_vector()) {
    if (is_inline(~bits)) move = {Opcode::v_not_b32, {result}, {Operand::constant(~bits)}};
  } else if (fits_signed_half(bits)) {
    move = {Opcode::s_movk_i32, {result}, {}, static_cast<uint16_t>(bits)};
  } else if (std::has_single_bit((bits >> shift) + 1)) {
    move = {Opcode::s_bfm_b32, {result}, {Operand::constant(std::popcount(bits)), Operand::constant(shift)}};
  }
}

/// For an op that commutes.
void accumulate_immediate(Instruction& instruction, Opcode with_immediate) {
  const Operand result = instruction.result_storage[0];
  for (size_t position = 0; position < 2; ++position) {
    const uint32_t bits = instruction.operand_storage[position].value;
    if (has_literal_at(instruction, position) && fits_signed_half(bits) &&
        is_same_register(result, instruction.operand_storage[1 - position])) {
      instruction = {with_immediate, {result}, {}, static_cast<uint16_t>(bits)};
      return;
    }
  }
}

void compare_with_immediate(Instruction& comparison) {
  // Both families are six signed comparisons and then six unsigned ones, each starting with the two for equality.
  constexpr int per_sign = 6;
  constexpr auto first = static_cast<int>(Opcode::s_cmp_eq_i32);
  constexpr auto first_with_immediate = static_cast<int>(Opcode::s_cmpk_eq_i32);
  static_assert(static_cast<int>(Opcode::s_cmp_le_u32) - first == 2 * per_sign - 1);
  static_assert(static_cast<int>(Opcode::s_cmpk_le_u32) - first_with_immediate == 2 * per_sign - 1);
  if (comparison.opcode > Opcode::s_cmp_le_u32) return;
  if (has_literal_at(comparison, 0)) swap_operands(comparison);
  const Operand compared = comparison.operand_storage[0];
  if (!compared.is_scalar() || !has_literal_at(comparison, 1)) return;

  const uint32_t bits = comparison.operand_storage[1].value;
  const int index = static_cast<int>(comparison.opcode) - first;
  const int relation = index % per_sign;
  const bool is_signed = relation < 2 ? fits_signed_half(bits) : index < per_sign;
  if (is_signed ? !fits_signed_half(bits) : bits > UINT16_MAX) return;
  const auto opcode = static_cast<Opcode>(first_with_immediate + relation + (is_signed ? 0 : per_sign));
  comparison = {opcode, {}, {compared}, static_cast<uint16_t>(bits)};
}

void shorten_fma(Instruction& fma, Opcode accumulating, Opcode adding_literal, Opcode multiplying_literal,
                 const Architecture& architecture) {
  if (has_modifiers(fma) || !architecture.has(accumulating)) return;
  if (!fma.operand_storage[1].is_vector()) swap_operands(fma);
  const Operand result = fma.result_storage[0];
  const Operand& a = fma.operand_storage[0];
  const Operand& b = fma.operand_storage[1];
  const Operand& c = fma.operand_storage[2];
  auto literal_at = [&](size_t position) { return Operand::constant(source_field(fma, position).literal); };
  Instruction shorter = fma;
  if (is_same_register(result, c) && b.is_vector()) {
    shorter = {accumulating, {result}, {a, b}};
  } else if (has_literal_at(fma, 2)) {
    shorter = {adding_literal, {result}, {a, b, literal_at(2)}};
  } else if (has_literal_at(fma, 0)) {
    shorter = {multiplying_literal, {result}, {b, literal_at(0), c}};
  } else if (has_literal_at(fma, 1)) {
    shorter = {multiplying_literal, {result}, {a, literal_at(1), c}};
  }
  if (fits_short_form(shorter, architecture)) fma = shorter;
}

void shorten_vector(Instruction& instruction, bool is_vcc_live) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  if (has_modifiers(instruction)) return;
  const auto& operands = instruction.operand_storage;
  if (opcode.can_swap() && operands[0].is_vector() && !operands[1].is_vector()) swap_operands(instruction);
  Operand& carry = instruction.result_storage[1];
  if (opcode.has_mask_result && carry.reg == reg::null && operands[2].reg == reg::vcc && !is_vcc_live) {
    carry.reg = reg::vcc;
  }
}

struct LiveFlags {
  bool vcc = false;
  bool scc = false;
};

void shorten_instruction(Instruction& instruction, LiveFlags after, const Architecture& architecture) {
  switch (instruction.opcode) {
    case Opcode::s_mov_b32:
    case Opcode::v_mov_b32:
      if (has_literal_at(instruction, 0)) compute_constant(instruction);
      return;
    case Opcode::s_add_u32:
      if (!after.scc) accumulate_immediate(instruction, Opcode::s_addk_i32);
      return;
    case Opcode::s_add_i32: accumulate_immediate(instruction, Opcode::s_addk_i32); return;
    case Opcode::s_mul_i32: accumulate_immediate(instruction, Opcode::s_mulk_i32); return;
    case Opcode::v_fma_f32:
      shorten_fma(instruction, Opcode::v_fmac_f32, Opcode::v_fmaak_f32, Opcode::v_fmamk_f32, architecture);
      return;
    case Opcode::v_fma_f16:
      shorten_fma(instruction, Opcode::v_fmac_f16, Opcode::v_fmaak_f16, Opcode::v_fmamk_f16, architecture);
      return;
    case Opcode::v_fma_f64:  // Where it can accumulate, it has no literal.
      shorten_fma(instruction, Opcode::v_fmac_f64, Opcode::v_fma_f64, Opcode::v_fma_f64, architecture);
      return;
    default: break;
  }
  const Format format = architecture.form(instruction.opcode).format;
  if (format == Format::sopc && architecture.has(Opcode::s_cmpk_eq_i32)) compare_with_immediate(instruction);
  if (format == Format::vop2 || format == Format::vopc) shorten_vector(instruction, after.vcc);
}

enum class VccAccess : uint8_t { none, read, overwritten };

VccAccess vcc_access(const Instruction& instruction, const Operand& vcc) {
  if (branches_on_vcc(instruction) || leaves_function(instruction) || reads(instruction, vcc)) return VccAccess::read;
  for (const Operand& result : instruction.results()) {
    if (result.reg == reg::vcc && result.size >= vcc.size) return VccAccess::overwritten;
  }
  return VccAccess::none;
}

}  // namespace

void shorten(MachineFunction& function) {
  const Architecture& architecture = function.architecture();
  const Operand vcc = Operand::fixed(reg::vcc, static_cast<uint8_t>(function.wave_size() / 32));
  // Blocks are visited last first, so VCC counts as live along a back edge.
  IdVector<Label, uint8_t> is_vcc_live_in(function.blocks.size(), 1);
  for (size_t index = function.blocks.size(); index-- > 0;) {
    MachineBlock& block = function.blocks[Label(index)];
    LiveFlags live;
    for (const Label successor : block.linear.successors) live.vcc |= is_vcc_live_in[successor] != 0;
    for (size_t position = block.code.size(); position-- > 0;) {
      Instruction& instruction = block.code[position];
      shorten_instruction(instruction, live, architecture);
      const OpcodeInfo& opcode = info(instruction.opcode);
      live.scc = opcode.reads_scc || (live.scc && !opcode.writes_scc);
      if (const VccAccess access = vcc_access(instruction, vcc); access != VccAccess::none) {
        live.vcc = access == VccAccess::read;
      }
    }
    is_vcc_live_in[Label(index)] = static_cast<uint8_t>(live.vcc);
  }
}

}  // namespace heddle::amdgpu
