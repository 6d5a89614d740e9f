// Instructions as LLVM's assembler spells them.
#pragma once

#include <string>

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

/// Appends a real instruction, so that it assembles to what `encode` gives. If there is a `last`, that is written in
/// place of the last operand or of the immediate.
void spell(const Instruction& instruction, const Architecture& architecture, std::string& text,
           std::string_view last = {});
void spell_pair(const Instruction& first, const Instruction& second, const Architecture& architecture,
                std::string& text);

}  // namespace heddle::amdgpu
