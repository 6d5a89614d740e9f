#pragma once

#include "analysis/control_flow.h"

namespace heddle {

/// Brings any control-flow graph whose entry is block 0 into normal form (see ir/function.h): drops unreachable
/// blocks, repairs irreducible loops and renumbers the blocks. Values keep their ids.
void normalise_control_flow(Function& function);

/// Sends edges, which have two or more targets, through a new block that passes each on to its old one.
void route_through_guard(Function& function, const std::vector<EdgeId>& edges);

}  // namespace heddle
