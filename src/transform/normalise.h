#pragma once

#include "ir/function.h"

namespace heddle {

/// Brings any control-flow graph whose entry is block 0 into normal form (see ir/function.h): drops unreachable
/// blocks, repairs irreducible loops and renumbers the blocks. Values keep their ids.
void normalise_control_flow(Function& function);

}  // namespace heddle
