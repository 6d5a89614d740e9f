// The passes that finish a function, in the order in which they run.
#pragma once

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// Rewrites instructions so that shorter encodings fit them.
void shorten(MachineFunction& function);

/// Replaces the barriers and the changes of mode that the chip spells otherwise.
void substitute(MachineFunction& function);
/// Waits for loads before their registers are read or written, and makes each `p_wait` the waits that it needs.
void insert_waits(MachineFunction& function);
/// Joins nearby vector instructions that can be issued together. For wave32 only.
void pair_instructions(MachineFunction& function);
/// Moves instructions into the gaps that `insert_wait_states` would fill with `s_nop`.
void fill_wait_states(MachineFunction& function);

// Each of these keeps apart the instructions that some chips do not interlock.
void fix_hazards(MachineFunction& function);
void insert_wait_states(MachineFunction& function);
void wait_for_scalars(MachineFunction& function);
/// Adds `s_clause` and `s_delay_alu`, which affect only speed.
void add_hints(MachineFunction& function);

}  // namespace heddle::amdgpu
