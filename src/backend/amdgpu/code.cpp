#include "backend/amdgpu/code.h"

#include <algorithm>

namespace heddle::amdgpu {
namespace {

// 0.5, 1, 2 and 4 are inline with either sign. For a double these are the high halves.
constexpr std::array<uint32_t, 4> inline_singles = {0x3f000000, 0x3f800000, 0x40000000, 0x40800000};
constexpr std::array<uint32_t, 4> inline_doubles = {0x3fe00000, 0x3ff00000, 0x40000000, 0x40100000};
constexpr uint32_t inverse_two_pi = 0x3e22f983;

bool is_among(const std::array<uint32_t, 4>& magnitudes, uint32_t bits) {
  return std::ranges::find(magnitudes, bits & 0x7fffffff) != magnitudes.end();
}

}  // namespace

bool Operand::is_literal() const {
  if (kind == Kind::high_constant) return value != 0 && !is_among(inline_doubles, value);
  if (kind != Kind::constant || value + 16 <= 80) return false;
  return size != 1 || (value != inverse_two_pi && !is_among(inline_singles, value));
}

Instruction::Instruction(Opcode opcode, std::initializer_list<Operand> results, std::initializer_list<Operand> operands,
                         int32_t offset)
    : opcode(opcode), result_count(results.size()), operand_count(operands.size()), offset(offset) {
  std::ranges::copy(results, result_storage.begin());
  std::ranges::copy(operands, operand_storage.begin());
}

bool Instruction::is_branch() const {
  switch (opcode) {
    case Opcode::s_branch:
    case Opcode::s_cbranch_scc0:
    case Opcode::s_cbranch_scc1:
    case Opcode::s_cbranch_vccz:
    case Opcode::s_cbranch_vccnz:
    case Opcode::s_cbranch_execz:
    case Opcode::s_cbranch_execnz: return true;
    default: return false;
  }
}

bool Instruction::has_effects() const {
  const OpcodeInfo& about = info(opcode);
  if (is_ordered || about.access == MemoryAccess::store || about.access == MemoryAccess::atomic) return true;
  if (opcode == Opcode::p_call || opcode == Opcode::p_entry) return true;
  if (result_count == 0) return !about.writes_scc;
  return std::ranges::any_of(results(), [](const Operand& result) { return result.reg == reg::exec; });
}

Operand MachineFunction::add_temps(Bank bank, unsigned count) {
  const auto first = static_cast<uint32_t>(temps.size());
  for (unsigned added = 0; added < count; ++added) temps.add(bank);
  return {first, reg::unassigned, bank == Bank::vector ? Operand::Kind::vector : Operand::Kind::scalar,
          static_cast<uint8_t>(count)};
}

LaunchScalars launch_scalars(const MachineFunction& kernel) {
  const Architecture& architecture = kernel.architecture();
  const auto groups = static_cast<uint32_t>(std::ranges::count(kernel.kernel.uses_group_index, true));
  const uint32_t user = kernel.chip->first_group_register(groups);
  if (architecture.has_group_indices_in_trap_registers) return {user, user};
  // The address of the queue's scratch memory comes before the indices, and the wave's offset in it after them.
  if (!architecture.sets_up_scratch && kernel.usage.scratch_bytes != 0) return {user + 2, user + 2 + groups + 1};
  return {user, user + groups};
}

}  // namespace heddle::amdgpu
