// Lets an instruction read another lane itself, where a move by DPP fetches the value only for it. A step of a
// reduction is then one instruction. The active lanes do not change within a block, so both see the same ones.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "backend/amdgpu/passes.h"

namespace heddle::amdgpu {
namespace {

/// Only the short form takes DPP on every chip, and that has no room for modifiers, scalars or masks. The
/// opcodes that reverse their operands are left out, so that nothing depends on which of the two DPP then applies to.
bool takes_dpp(const Instruction& instruction, const Architecture& architecture) {
  const OpcodeInfo& about = info(instruction.opcode);
  const auto is_word = [](ValueKind kind) { return kind == ValueKind::b32 || kind == ValueKind::f32; };
  return about.name.find("rev_") == std::string_view::npos &&
         architecture.form(instruction.opcode).format == Format::vop2 && about.operand_count == 2 &&
         !about.has_mask_result && is_word(about.result) && instruction.negate == 0 && instruction.absolute == 0 &&
         !instruction.clamp && std::ranges::all_of(instruction.operands(), &Operand::is_vector);
}

IdVector<Temp, uint32_t> count_uses(const MachineFunction& function) {
  IdVector<Temp, uint32_t> uses(function.temps.size());
  const auto count = [&](Temp temp) { ++uses[temp]; };
  for (const MachineBlock& block : function.blocks) {
    for (const Instruction& instruction : block.code) for_each_temp(instruction.operands(), Bank::vector, count);
    for_each_temp(block.logical.arguments, Bank::vector, count);
  }
  return uses;
}

}  // namespace

void fuse_lane_moves(MachineFunction& function) {
  const auto moves_lanes = [](const MachineBlock& block) {
    return std::ranges::any_of(block.code, [](const Instruction& instruction) { return instruction.has_dpp; });
  };
  if (std::ranges::none_of(function.blocks, moves_lanes)) return;
  const IdVector<Temp, uint32_t> uses = count_uses(function);
  for (MachineBlock& block : function.blocks) {
    absl::flat_hash_map<Temp, const Instruction*> moves;
    for (Instruction& instruction : block.code) {
      const Temp result = instruction.result_storage[0].temp();
      if (instruction.has_dpp && uses[result] == 1) moves[result] = &instruction;
      if (moves.empty() || !takes_dpp(instruction, function.architecture())) continue;
      auto& operands = instruction.operand_storage;
      if (moves.contains(operands[1].temp()) && info(instruction.opcode).swapped == instruction.opcode) {
        std::swap(operands[0], operands[1]);
      }
      const auto move = moves.find(operands[0].temp());
      if (move == moves.end()) continue;
      operands[0] = move->second->operand_storage[0];
      instruction.offset = move->second->offset;
      instruction.has_dpp = true;
    }
  }
  remove_dead_code(function);
}

}  // namespace heddle::amdgpu
