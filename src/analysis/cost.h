// Rough sizes in machine instructions, which all cost models share.
#pragma once

#include "ir/function.h"

namespace heddle {

/// A loop is judged by all that it holds, so judging every level of a deep nest would be quadratic.
inline constexpr uint32_t deepest_loop_to_optimise = 16;

uint32_t instruction_cost(const Function& function, Value instruction);
/// With its terminator.
uint32_t block_cost(const Function& function, BlockId block);
uint64_t function_cost(const Function& function);

}  // namespace heddle
