// Makes a launch on gfx10 look like one on the other chips, as `KernelInterface` describes it.
#include "backend/amdgpu/passes.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// The immediate of `s_setreg_b32` for all of FLAT_SCRATCH_LO. The high half is the next register.
constexpr int32_t flat_scratch = 20 | 31 << 11;

void set_up_scratch(const MachineFunction& kernel, std::vector<Instruction>& code) {
  const auto [user, all] = launch_scalars(kernel);
  const Operand base = Operand::fixed(user - 2, 2);
  code.push_back({s_add_u32, {base.part(0)}, {base.part(0), Operand::fixed(all - 1)}});
  code.push_back({s_addc_u32, {base.part(1)}, {base.part(1), Operand::constant(0)}});
  for (const int32_t half : {0, 1}) code.push_back({s_setreg_b32, {}, {base.part(half)}, flat_scratch + half});
  for (uint32_t index = user; index < all - 1; ++index)
    code.push_back({s_mov_b32, {Operand::fixed(index - 2)}, {Operand::fixed(index)}});
}

}  // namespace

void add_prologue(MachineFunction& kernel) {
  const Architecture& architecture = kernel.architecture();
  std::vector<Instruction> code;
  if (!architecture.sets_up_scratch && kernel.usage.scratch_bytes != 0) set_up_scratch(kernel, code);
  const Operand packed = Operand::fixed(reg::first_vector);
  for (uint32_t axis = 1; !architecture.packs_thread_indices && axis < kernel.kernel.thread_dimensions; ++axis)
    code.push_back({v_lshl_or_b32, {packed}, {packed.part(axis), Operand::constant(10 * axis), packed}});
  std::vector<Instruction>& entry = kernel.blocks[Label(0)].code;
  entry.insert(entry.begin(), code.begin(), code.end());
}

}  // namespace heddle::amdgpu
