// Rewrites what AMD's chips have no instruction for as other IR, where the optimiser can still share and hoist it.
#pragma once

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// The imported variable in global memory whose address stands for that of the launch's `printf` buffer.
inline constexpr std::string_view printf_buffer_name = "__heddle_printf_buffer";

/// Whether a floating-point instruction's result may depend on how subnormal singles are treated.
bool depends_on_flushing(const Function& function, Value instruction);

/// Whether an instruction is arithmetic on a pair of IEEE halves, which the chip has.
bool is_packed_arithmetic(const Function& function, Value instruction);

/// Leaves a legal module with no integer division, no `barrier_reduce`, no indirect call, no call to `print_function`,
/// no atomic that the chip lacks, and no vote that is narrower than its waves. A barrier that has to make stores to
/// global memory visible is followed by a fence. Sets the `printf_formats`, `warnings` and `flushes_singles` of
/// `result`.
void expand_operations(Module& module, const Chip& chip, bool optimises, MachineModule& result);

}  // namespace heddle::amdgpu
