// Register pressure at each instruction.
#pragma once

#include "machine/chip.h"
#include "report/study.h"

namespace heddle {

/// The 32-bit registers that are live just before each instruction that a block lists; 0 for other values.
IdVector<Value, uint32_t> pressure_at_instructions(const Study& study, const Chip& chip);

}  // namespace heddle
