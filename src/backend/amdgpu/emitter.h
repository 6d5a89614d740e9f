// Appends machine instructions, and moves the operands that an encoding cannot take into registers that it can.
#pragma once

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

/// A value of up to 64 bits as halves of one register each, which need not be neighbours or of one kind.
struct Halves {
  Operand low;
  Operand high;
};

class Emitter {
 public:
  explicit Emitter(MachineFunction& function)
      : machine(function), architecture(function.architecture()), mask_size_(function.wave_size() / 32) {}

  MachineFunction& machine;
  const Architecture& architecture;
  Label block;         ///< Where instructions go.
  uint16_t place = 0;  ///< Where they come from.

  Operand vector_temp(unsigned size = 1) { return machine.add_temps(Bank::vector, size); }
  Operand scalar_temp(unsigned size = 1) { return machine.add_temps(Bank::scalar, size); }
  Operand mask_temp() { return scalar_temp(mask_size_); }
  [[nodiscard]] Operand exec() const { return Operand::fixed(reg::exec, mask_size_); }
  /// For a mask result that nothing needs.
  Operand no_mask() { return architecture.has_null ? Operand::fixed(reg::null, mask_size_) : mask_temp(); }
  [[nodiscard]] Operand constant_mask(bool value) const {
    return Operand::constant(value ? UINT32_MAX : 0, mask_size_);
  }
  /// Given a scalar op on 32 bits, the one that suits a mask.
  [[nodiscard]] Opcode mask_opcode(Opcode narrow) const;

  /// Appends an instruction. The operands of an ALU instruction may be of any kind that its unit reads: those beyond
  /// the limits on literals and on the constant bus are copied first. The reference lasts until the next is appended.
  Instruction& emit(Instruction instruction);
  Instruction& emit(Opcode opcode, std::initializer_list<Operand> results, std::initializer_list<Operand> operands,
                    int32_t offset = 0) {
    return emit(Instruction(opcode, results, operands, offset));
  }

  // These emit an instruction with one new result, and return that.
  Operand vector_op(Opcode opcode, std::initializer_list<Operand> operands, unsigned size = 1);
  Operand scalar_op(Opcode opcode, std::initializer_list<Operand> operands, unsigned size = 1);
  /// A vector comparison, or with `mask_opcode` logic on masks.
  Operand mask_op(Opcode opcode, std::initializer_list<Operand> operands);
  /// For each lane, `yes` where the mask is set and otherwise `no`.
  Operand choose(Operand mask, Operand yes, Operand no) { return vector_op(Opcode::v_cndmask_b32, {no, yes, mask}); }

  /// The operand itself if it is in that bank already, and otherwise a copy. Vectors must be uniform to become scalars.
  Operand in_bank(Bank bank, Operand operand);
  /// The parts, of one register each, as one operand of that bank.
  Operand gather(Bank bank, std::span<const Operand> parts);
  /// The same, but always in new temporaries.
  Operand copies(Bank bank, std::span<const Operand> parts);
  /// Both halves as one 64-bit integer operand of an ALU instruction.
  Operand pair(Halves halves);
  /// The same for a double, which has other constants.
  Operand double_pair(Halves halves);

 private:
  void legalise_scalar(Instruction& instruction);
  void legalise_vector(Instruction& instruction);
  [[nodiscard]] bool make_room_for_literal(Instruction& instruction) const;
  Operand off_the_bus(Bank bank, Operand operand);

  struct RecentCopy {
    Operand source;
    Operand copy;
    Label block;
    size_t last_use = 0;
  };

  uint8_t mask_size_;
  std::array<RecentCopy, 16> recent_copies_;
};

/// The halves of a register operand of two registers.
inline Halves halves_of(Operand pair) { return {pair.part(0), pair.part(1)}; }

}  // namespace heddle::amdgpu
