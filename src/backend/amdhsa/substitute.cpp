#include "backend/amdhsa/edits.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// The immediate of `s_setreg_*` for four bits of MODE.
constexpr int32_t mode_field(int32_t first) { return 1 | first << 6 | 3 << 11; }

}  // namespace

void substitute(MachineFunction& function) {
  constexpr int32_t work_group_barrier = -1;
  const Architecture& architecture = function.architecture();
  std::vector<Edit> edits;
  for (MachineBlock& block : function.blocks) {
    edits.clear();
    for (size_t position = 0; position < block.code.size(); ++position) {
      Instruction& instruction = block.code[position];
      const Opcode opcode = instruction.opcode;
      if (info(opcode).format != Format::sopp || architecture.has(opcode)) continue;
      if (opcode == s_barrier) {
        edits.push_back({position, Instruction(s_barrier_signal, {}, {Operand::constant(work_group_barrier)})});
        instruction.opcode = s_barrier_wait;
        instruction.offset = work_group_barrier;
      } else if (opcode == s_round_mode || opcode == s_denorm_mode) {
        instruction = {s_setreg_imm32_b32,
                       {},
                       {Operand::constant(instruction.offset)},
                       mode_field(opcode == s_round_mode ? 0 : 4)};
      }
    }
    apply_edits(block.code, edits);
  }
}

}  // namespace heddle::amdgpu
