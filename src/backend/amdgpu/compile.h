// From optimised IR to machine code whose registers are allocated.
#pragma once

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// Below this, the operands of one instruction and the registers that spilling needs may not fit.
inline constexpr uint32_t fewest_registers = 16;

struct Options {
  /// The most vector registers that a kernel may use, if fewer than its work-group size allows. 0 sets no limit.
  uint32_t max_registers = 0;
  bool optimises = true;
  bool verifies = false;   ///< Checks the machine IR after every pass, and replays register allocation.
  bool has_lines = false;  ///< Keeps the source lines, for the assembly text.
  unsigned jobs = 0;       ///< As for `run_in_parallel`.
};

/// The code has its registers, and only `p_address`, `p_call` and `p_return` of the pseudo-instructions. It still lacks
/// the waits for registers, and the fixes for hazards. Throws `InputError` for what the chip cannot do.
MachineModule generate_code(Module module, const Chip& chip, const Options& options);

}  // namespace heddle::amdgpu
