// The frame of a recursive function: its private objects, then the stack pointer, the saved holders of scalars, and
// spilled vectors. The pointer moves past the last two only for a call, so that every offset is known early.
#include "backend/amdgpu/passes.h"
#include "support/bits.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// Scalars are spilled to any lane, so all lanes are saved or restored.
void access_holders(std::vector<Instruction>& code, const MachineFunction& function, const SpillArea& area,
                    uint32_t holders, bool saves) {
  if (holders == 0) return;
  const auto size = static_cast<uint8_t>(function.wave_size() / 32);
  const Operand exec = Operand::fixed(reg::exec, size);
  const Operand lanes = Operand::fixed(function.architecture().spare_scalars, size);
  code.push_back(
      {size == 1 ? s_or_saveexec_b32 : s_or_saveexec_b64, {lanes, exec}, {Operand::constant(UINT32_MAX, size)}});
  for (uint32_t index = 0; index < holders; ++index) {
    const Operand holder = Operand::fixed(reg::first_vector + area.first_lane / function.wave_size() + index);
    const auto offset = static_cast<int32_t>(4 * index);
    code.push_back(saves ? Instruction(scratch_store_b32, {}, {{}, holder, area.stack_pointer}, offset)
                         : Instruction(scratch_load_b32, {holder}, {{}, area.stack_pointer}, offset));
  }
  code.push_back({size == 1 ? s_mov_b32 : s_mov_b64, {exec}, {lanes}});
}

}  // namespace

uint32_t add_stack_frame(MachineFunction& function, const CallingConvention& convention, const Frame& frame,
                         const SpillArea& area, uint32_t holders) {
  const auto spills =
      static_cast<uint32_t>(align_up(area.first_byte + 4 * area.vector_slots, convention.stack_alignment));
  for (const Label label : function.blocks.ids()) {
    std::vector<Instruction> code;
    const auto move_pointer = [&](uint32_t bytes) {
      if (bytes != 0) code.push_back({s_add_i32, {area.stack_pointer}, {area.stack_pointer, Operand::constant(bytes)}});
    };
    if (label.index == 0) {
      move_pointer(frame.stacked_objects);
      access_holders(code, function, area, holders, true);
    }
    for (const Instruction& instruction : function.blocks[label].code) {
      if (instruction.opcode == p_return) {
        access_holders(code, function, area, holders, false);
        move_pointer(-frame.stacked_objects);
      }
      if (instruction.opcode == p_call) move_pointer(spills);
      code.push_back(instruction);
      if (instruction.opcode == p_call) move_pointer(-spills);
    }
    function.blocks[label].code = std::move(code);
  }
  return frame.stacked_objects + spills;
}

}  // namespace heddle::amdgpu
