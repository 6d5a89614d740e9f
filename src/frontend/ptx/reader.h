// The PTX reader's one entry point.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace heddle {

/// Translates a PTX module into functions in normal form. Throws `InputError` for malformed PTX, and for any construct
/// that the IR cannot express.
Module read_ptx(std::string_view text, const std::string& path);

}  // namespace heddle
