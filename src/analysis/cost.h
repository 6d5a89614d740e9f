// Rough sizes in machine instructions, which all cost models share.
#pragma once

#include "ir/function.h"

namespace heddle {

uint32_t instruction_cost(const Function& function, Value instruction);
/// With its terminator.
uint32_t block_cost(const Function& function, BlockId block);
uint64_t function_cost(const Function& function);

}  // namespace heddle
