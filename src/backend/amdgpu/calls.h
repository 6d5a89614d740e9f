// Who calls whom, once every call is direct.
#pragma once

#include <vector>

#include "ir/module.h"

namespace heddle::amdgpu {

/// Functions that all reach each other by calls, or one that is on no cycle.
struct Component {
  std::vector<FunctionId> members;
  std::vector<FunctionId> callees;  ///< Those outside it that have bodies.
  bool is_recursive = false;
};

/// Of the functions with bodies that exported ones reach. Callees come first.
std::vector<Component> find_components(const Module& module);

}  // namespace heddle::amdgpu
