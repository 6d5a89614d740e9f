#pragma once

#include "ir/function.h"

namespace heddle {

/// Removes the instructions and block parameters that no effect depends on, and parameters that only ever receive one
/// value. Returns whether there were such parameters.
bool remove_dead_code(Function& function);

}  // namespace heddle
