// Work on the module as a whole.
#pragma once

#include "ir/module.h"

namespace heddle {

ValueList calls_in(const Function& function);

/// The functions that exported ones reach, each after all that it calls or takes the address of, except
/// along a cycle.
std::vector<FunctionId> callees_first(const Module& module);

/// Functions of which none reaches another by calls, so that they can be changed at the same time.
using Wave = std::vector<FunctionId>;

/// Groups the functions of `order`, which is from `callees_first`, and keeps callees first.
std::vector<Wave> in_waves(const Module& module, const std::vector<FunctionId>& order);

/// Forbids inlining one function of every cycle. `order` is from `callees_first`.
void mark_recursion(Module& module, const std::vector<FunctionId>& order);

/// Marks the functions whose address is in some function or variable.
IdVector<FunctionId, uint8_t> addresses_taken(const Module& module);

/// The number of calls to each function in those of `callers`. Taking its address counts as one.
IdVector<FunctionId, uint32_t> count_calls(const Module& module, const std::vector<FunctionId>& callers);

/// Drops the internal functions that nothing exported reaches.
void remove_unused_functions(Module& module);

/// Drops the internal variables and the slots that nothing uses.
void remove_unused_objects(Module& module);

}  // namespace heddle
