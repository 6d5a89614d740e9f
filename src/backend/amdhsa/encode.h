// The bits of instructions.
#pragma once

#include <vector>

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

/// Appends a real instruction in the shortest encoding that fits it. A branch's distance is its `offset`. Throws
/// `InternalError` if no encoding fits.
void encode(const Instruction& instruction, const Architecture& architecture, std::vector<uint32_t>& words);
void encode_pair(const Instruction& first, const Instruction& second, const Architecture& architecture,
                 std::vector<uint32_t>& words);

}  // namespace heddle::amdgpu
