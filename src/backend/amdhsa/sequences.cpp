#include "backend/amdhsa/sequences.h"

#include "backend/amdhsa/forms.h"
#include "support/error.h"

namespace heddle::amdgpu {
namespace {

constexpr Operand return_address = Operand::fixed(0, 2);
Opcode opposite(Opcode branch) {
  switch (branch) {
    case Opcode::s_cbranch_scc0: return Opcode::s_cbranch_scc1;
    case Opcode::s_cbranch_scc1: return Opcode::s_cbranch_scc0;
    case Opcode::s_cbranch_vccz: return Opcode::s_cbranch_vccnz;
    case Opcode::s_cbranch_vccnz: return Opcode::s_cbranch_vccz;
    case Opcode::s_cbranch_execz: return Opcode::s_cbranch_execnz;
    case Opcode::s_cbranch_execnz: return Opcode::s_cbranch_execz;
    default: throw InternalError("a branch has no condition");
  }
}

}  // namespace

void CodeWriter::write_block(std::span<Instruction> code) {
  for (size_t position = 0; position < code.size(); ++position) {
    Instruction& instruction = code[position];
    if (instruction.joins_next) {
      write_pair(instruction, code[++position]);
    } else if (instruction.opcode == Opcode::p_address) {
      write_address(instruction.result_storage[0].reg,
                    {instruction.is_far ? Target::Kind::function : Target::Kind::variable, instruction.target,
                     instruction.offset});
    } else if (instruction.opcode == Opcode::p_call) {
      write_call(instruction);
    } else if (instruction.opcode == Opcode::p_return) {
      write({Opcode::s_setpc_b64, {}, {instruction.operand_storage[0]}});
    } else if (instruction.is_branch()) {
      write_branch(instruction);
    } else {
      write(instruction);
    }
  }
}

void CodeWriter::wait_for_scalar_unit() {
  if (architecture_.forwards_stale_scalars)
    write({Opcode::s_waitcnt_depctr, {}, {}, depctr::idle & ~depctr::scalar_unit_results});
}

int32_t CodeWriter::literal_distance(bool is_high) const {
  const int32_t waits = architecture_.forwards_stale_scalars ? (is_high ? 2 : 1) : 0;
  return 4 * ((is_high ? 3 : 1) + waits + (architecture_.extends_program_counter ? 0 : 1));
}

void CodeWriter::write_address(Register first, Target target) {
  constexpr Operand some_literal = Operand::constant(0x12345678);
  const Operand address = Operand::fixed(first, 2);
  write({Opcode::s_getpc_b64, {address}, {}});
  wait_for_scalar_unit();
  if (!architecture_.extends_program_counter) write({Opcode::s_sext_i32_i16, {address.part(1)}, {address.part(1)}});
  write_relative({Opcode::s_add_u32, {address.part(0)}, {address.part(0), some_literal}}, target, false);
  wait_for_scalar_unit();
  write_relative({Opcode::s_addc_u32, {address.part(1)}, {address.part(1), some_literal}}, target, true);
}

void CodeWriter::write_call(Instruction& call) {
  const Target callee = {Target::Kind::function, call.target};
  if (!call.is_far) {
    write_near({Opcode::s_call_b64, {return_address}, {}}, callee, call);
    return;
  }
  write_address(far_address().reg, callee);
  wait_for_scalar_unit();
  write({Opcode::s_swappc_b64, {return_address}, {far_address()}});
}

void CodeWriter::write_branch(Instruction& branch) {
  const Target block = {Target::Kind::block, branch.target};
  if (!branch.is_far) {
    write_near({branch.opcode, {}, {}}, block, branch);
    return;
  }
  // The additions may write SCC, which is never live between blocks.
  // After the last literal come a wait, perhaps, and the jump.
  const int32_t far_jump_words = literal_distance(true) / 4 + (architecture_.forwards_stale_scalars ? 4 : 3);
  if (branch.opcode != Opcode::s_branch) write({opposite(branch.opcode), {}, {}, far_jump_words});
  write_address(far_address().reg, block);
  wait_for_scalar_unit();
  write({Opcode::s_setpc_b64, {}, {far_address()}});
}

}  // namespace heddle::amdgpu
