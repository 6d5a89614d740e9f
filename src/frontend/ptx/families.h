// The instruction set, in families. Each is translated in the file of its name.
#pragma once

#include <span>

#include "frontend/ptx/spelling.h"

namespace heddle::ptx {

std::span<const Opcode> integer_opcodes();
std::span<const Opcode> bitwise_opcodes();
std::span<const Opcode> floating_opcodes();
std::span<const Opcode> comparison_opcodes();
std::span<const Opcode> conversion_opcodes();
std::span<const Opcode> memory_opcodes();
std::span<const Opcode> collective_opcodes();
std::span<const Opcode> control_opcodes();

}  // namespace heddle::ptx
