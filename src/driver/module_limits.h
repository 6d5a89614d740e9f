#pragma once

#include "ir/module.h"

namespace heddle {

/// Throws `InputError` if a module that has just been read, in any language, is beyond the limits.
void check_limits(const Module& module, const std::string& path);

}  // namespace heddle
