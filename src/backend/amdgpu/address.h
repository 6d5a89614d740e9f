// The addressing modes of each kind of memory instruction.
#pragma once

#include "backend/amdgpu/selector.h"

namespace heddle::amdgpu {

/// The sum of whichever parts are present.
struct Address {
  Operand vector;
  Operand scalar;
  int32_t offset = 0;
};

// These note a result's `Selector::Split`, if its operands have one.
void note_split_sum(Selector& selector, Value sum);
void note_split_shift(Selector& selector, Value shift);

/// For the vector instructions of the address's space.
Address vector_address(Selector& selector, Value address);
/// For a scalar load, which has a second scalar in place of the vector. Empty if the address is not scalar.
std::optional<Address> scalar_address(Selector& selector, Value address);
/// A fixed place in the lane's private memory.
Address frame_address(Emitter& emitter, uint32_t position);

}  // namespace heddle::amdgpu
