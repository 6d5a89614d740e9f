#include "backend/amdgpu/emitter.h"

#include <algorithm>

#include "support/error.h"

namespace heddle::amdgpu {
namespace {

constexpr size_t widest_operand = 64;

bool is_run(Bank bank, std::span<const Operand> parts) {
  for (size_t position = 0; position < parts.size(); ++position) {
    if (!parts[position].is_temp(bank) || parts[position].value != parts[0].value + position) return false;
  }
  return true;
}

/// The 32 bits that one register of a constant operand stands for.
uint32_t word_of(Operand constant, unsigned position) {
  if (constant.kind == Operand::Kind::high_constant) return position == 0 ? 0 : constant.value;
  return position == 0 ? constant.value : static_cast<uint32_t>(static_cast<int32_t>(constant.value) >> 31);
}

/// Singles that are inline for a 32-bit operand mean other bits to a 16-bit one.
bool takes_a_word(Operand operand, ValueKind kind) {
  const bool is_narrow =
      kind == ValueKind::b16 || kind == ValueKind::f16 || kind == ValueKind::b16x2 || kind == ValueKind::f16x2;
  return operand.is_literal() || (is_narrow && operand.is_constant() && operand.value + 16 > 80);
}

bool is_wide_shift(Opcode opcode) {
  return opcode == Opcode::v_lshlrev_b64 || opcode == Opcode::v_lshrrev_b64 || opcode == Opcode::v_ashrrev_i64;
}

}  // namespace

Opcode Emitter::mask_opcode(Opcode narrow) const {
  if (mask_size_ == 1) return narrow;
  switch (narrow) {
    case Opcode::s_mov_b32: return Opcode::s_mov_b64;
    case Opcode::s_not_b32: return Opcode::s_not_b64;
    case Opcode::s_and_b32: return Opcode::s_and_b64;
    case Opcode::s_or_b32: return Opcode::s_or_b64;
    case Opcode::s_xor_b32: return Opcode::s_xor_b64;
    case Opcode::s_and_not1_b32: return Opcode::s_and_not1_b64;
    case Opcode::s_or_not1_b32: return Opcode::s_or_not1_b64;
    case Opcode::s_cselect_b32: return Opcode::s_cselect_b64;
    case Opcode::s_cmp_eq_u32: return Opcode::s_cmp_eq_u64;
    case Opcode::s_cmp_lg_u32: return Opcode::s_cmp_lg_u64;
    default: throw InternalError(std::string(info(narrow).name) + " has no form for wide masks");
  }
}

Instruction& Emitter::emit(Instruction instruction) {
  if (is_vector_alu(instruction.format())) legalise_vector(instruction);
  if (is_scalar_alu(instruction.format())) legalise_scalar(instruction);
  instruction.place = place;
  return machine.blocks[block].code.emplace_back(instruction);
}

void Emitter::legalise_scalar(Instruction& instruction) {
  auto& operands = instruction.operand_storage;
  for (Operand& operand : instruction.operands()) {
    if (operand.is_vector()) operand = in_bank(Bank::scalar, operand);
  }
  if (instruction.operand_count == 2 && operands[0].is_literal() && operands[1].is_literal() &&
      operands[0] != operands[1])
    operands[0] = in_bank(Bank::scalar, operands[0]);
}

/// Where only the short forms have a literal, it must be their first operand. Returns whether it is, or has become so.
bool Emitter::make_room_for_literal(Instruction& instruction) const {
  const OpcodeInfo& about = info(instruction.opcode);
  const Format format = architecture.form(instruction.opcode).format;
  if (instruction.negate != 0 || instruction.absolute != 0 || instruction.clamp) return false;
  if (format == Format::vop1) return true;
  if (format != Format::vop2 || about.has_mask_result || about.operand_count != 2) return false;
  auto& operands = instruction.operand_storage;
  if (operands[0].is_vector() && operands[1].is_constant() && about.can_swap()) {
    instruction.opcode = about.swapped;
    std::swap(operands[0], operands[1]);
  }
  return operands[1].is_vector();
}

/// A copy of a scalar or a constant. A narrow bus needs so many that instructions near each other share them.
Operand Emitter::off_the_bus(Bank bank, Operand operand) {
  if (architecture.has_long_literals) return in_bank(bank, operand);
  const size_t position = machine.blocks[block].code.size();
  const size_t reach = bank == Bank::scalar ? 1024 : 32;
  auto* known = std::ranges::find_if(recent_copies_, [&](const RecentCopy& recent) {
    return recent.block == block && recent.source == operand && recent.copy.bank() == bank &&
           position - recent.last_use <= reach;
  });
  if (known == recent_copies_.end()) {
    known = std::ranges::min_element(
        recent_copies_, {}, [&](const RecentCopy& recent) { return recent.block == block ? recent.last_use + 1 : 0; });
    *known = {operand, in_bank(bank, operand), block};
  }
  known->last_use = position;
  return known->copy;
}

/// The scalar registers and the one literal that an instruction reads share a bus with room for one or two.
void Emitter::legalise_vector(Instruction& instruction) {
  bool takes_literal = architecture.has_long_literals || make_room_for_literal(instruction);
  const OpcodeInfo& about = info(instruction.opcode);
  const size_t room = is_wide_shift(instruction.opcode) ? 1 : architecture.constant_bus;
  std::array<Operand, 2> on_bus;
  std::array<Operand, 2> given;  // What each of those was before it was copied.
  size_t used = 0;
  // A mask or a lane's number, which cannot be a vector, is always last.
  for (size_t position = instruction.operand_count; position-- > 0;) {
    Operand& operand = instruction.operand_storage[position];
    if (about.operands[position] == ValueKind::mask) operand = in_bank(Bank::scalar, operand);
    const bool is_literal = takes_a_word(operand, about.operands[position]);
    if (!is_literal && !operand.is_scalar()) continue;
    if (const auto* same = std::find(given.begin(), given.begin() + used, operand); same != given.begin() + used) {
      operand = on_bus[same - given.begin()];
    } else if (used == room) {
      operand = off_the_bus(Bank::vector, operand);
    } else {
      given[used] = operand;
      if (is_literal && !std::exchange(takes_literal, false)) operand = off_the_bus(Bank::scalar, operand);
      on_bus[used++] = operand;
    }
  }
}

Operand Emitter::vector_op(Opcode opcode, std::initializer_list<Operand> operands, unsigned size) {
  const Operand result = vector_temp(size);
  emit(opcode, {result}, operands);
  return result;
}

Operand Emitter::scalar_op(Opcode opcode, std::initializer_list<Operand> operands, unsigned size) {
  const Operand result = scalar_temp(size);
  emit(opcode, {result}, operands);
  return result;
}

Operand Emitter::mask_op(Opcode opcode, std::initializer_list<Operand> operands) {
  return scalar_op(opcode, operands, mask_size_);
}

Operand Emitter::in_bank(Bank bank, Operand operand) {
  if (operand.is_register() && operand.bank() == bank) return operand;
  std::array<Operand, widest_operand> parts;
  for (unsigned position = 0; position < operand.size; ++position) {
    parts[position] = operand.is_register() ? operand.part(position) : Operand::constant(word_of(operand, position));
  }
  return copies(bank, {parts.data(), operand.size});
}

Operand Emitter::gather(Bank bank, std::span<const Operand> parts) {
  return is_run(bank, parts) ? parts[0].part(0, parts.size()) : copies(bank, parts);
}

Operand Emitter::copies(Bank bank, std::span<const Operand> parts) {
  const Operand result = machine.add_temps(bank, parts.size());
  for (unsigned position = 0; position < parts.size(); ++position) {
    const bool leaves_the_lanes = bank == Bank::scalar && parts[position].is_vector();
    emit(leaves_the_lanes ? Opcode::v_readfirstlane_b32 : Opcode::p_copy, {result.part(position)}, {parts[position]});
  }
  return result;
}

Operand Emitter::pair(Halves halves) {
  if (halves.low.is_constant() && halves.high.is_constant(word_of(halves.low, 1)) && halves.low.value + 16 <= 80)
    return Operand::constant(halves.low.value, 2);
  return gather(halves.low.is_vector() || halves.high.is_vector() ? Bank::vector : Bank::scalar,
                std::array{halves.low, halves.high});
}

Operand Emitter::double_pair(Halves halves) {
  if (!halves.low.is_constant(0) || !halves.high.is_constant()) return pair(halves);
  return {halves.high.value, reg::unassigned, Operand::Kind::high_constant, 2};
}

}  // namespace heddle::amdgpu
