#pragma once

#include "ir/function.h"

namespace heddle {

/// Replaces every `read_variable` and `write_variable` by SSA values and block parameters. The function must be in
/// normal form. Variables are numbered densely, each has one type, and one that is read before any write is undefined.
void construct_ssa(Function& function);

}  // namespace heddle
