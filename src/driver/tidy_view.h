#pragma once

#include "ir/module.h"

namespace heddle {

/// Another compiler's PTX as ptxas sees it: constants are folded, addresses are recovered from integers, and the copies
/// that the reader makes of parameters are gone. Its calls, loops, accesses and local variables stay as they are.
Module tidy_view(Module written);

}  // namespace heddle
