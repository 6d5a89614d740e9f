// The passes that finish a function, in the order in which they run.
#pragma once

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// Rewrites instructions so that shorter encodings fit them.
void shorten(MachineFunction& function, uint32_t wave_size);
/// Waits for loads before their registers are read or written, and drops the explicit waits that do nothing.
void insert_waits(MachineFunction& function);
/// Joins nearby vector instructions that can be issued together. For wave32 only.
void pair_instructions(MachineFunction& function);
void fix_hazards(MachineFunction& function, const Chip& chip);
/// Adds `s_clause` and `s_delay_alu`, which affect only speed.
void add_hints(MachineFunction& function);

}  // namespace heddle::amdgpu
