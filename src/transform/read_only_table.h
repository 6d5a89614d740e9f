#pragma once

#include "ir/module.h"

namespace heddle {

/// A read-only variable in global memory with these contents, which is added unless the module has one. Only a pass
/// that runs alone may call this.
VariableId read_only_table(Module& module, std::vector<uint8_t> bytes, uint32_t alignment);

}  // namespace heddle
