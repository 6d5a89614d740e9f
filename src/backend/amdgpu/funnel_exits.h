#pragma once

#include "ir/function.h"

namespace heddle::amdgpu {

/// Leaves few exits in each loop that had very many divergent ones. Takes and leaves normal form.
void funnel_exits(Function& function);

}  // namespace heddle::amdgpu
