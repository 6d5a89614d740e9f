// Rewrites of the IR that leave it in the shape that selection expects.
#pragma once

#include "backend/amdgpu/calls.h"
#include "ir/module.h"

namespace heddle::amdgpu {

/// The imported function that stands for a trap, so that a trap can be followed by a jump.
inline constexpr std::string_view trap_function = "__heddle_trap";

/// Afterwards a function has at most one block that returns, and no other exit. Each loop is entered by one jump and
/// repeated by one jump. A branch's targets have no parameters and no other predecessors. The blocks that a block
/// dominates follow it without a gap, as far as they are in its loops.
void shape_control_flow(Module& module, Function& function);

/// What only a kernel can know (its indices, and where its shared variables and its `printf` buffer are) becomes
/// further parameters of the functions that need it. Their signatures do not show those.
void pass_launch_values(Module& module, std::span<const Component> components);

/// Whether the address of a variable differs between kernels or launches.
bool is_placed_by_launch(const Variable& variable);

}  // namespace heddle::amdgpu
