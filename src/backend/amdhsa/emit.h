// From machine code whose registers are allocated to a code object, or to its assembly text.
#pragma once

#include <string>

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// Adds the waits and the fixes for hazards. If `optimises`, also picks short encodings, pairs and scheduling hints.
void finish_code(MachineModule& module, bool optimises, unsigned jobs = 0);

// These take finished code, and mark its far branches and calls. They throw `InputError` for an initial value that a
// code object cannot hold.

/// A linked code object of version 5.
std::string write_code_object(MachineModule& module, const Chip& chip);
/// Text that LLVM's assembler turns into the same code, data, descriptors and metadata.
std::string write_assembly(MachineModule& module, const Chip& chip);

/// What the metadata gives as a kernel's scalar registers.
inline uint32_t scalar_register_count(const MachineFunction& kernel) {
  return kernel.usage.scalar_registers +
         std::max<uint32_t>(kernel.architecture().reserved_scalars, kernel.usage.uses_vcc ? 2 : 0);
}

}  // namespace heddle::amdgpu
