// The PTX reader's entry points.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace heddle {

/// Translates a PTX module into functions in normal form. Throws `InputError` for malformed PTX, and for any construct
/// that the IR cannot express.
Module read_ptx(std::string_view text, const std::string& path);

/// For PTX that ptxas has rejected. Throws `InputError` if the cause is something that was copied along with it.
void refuse_stray_text(std::string_view text, const std::string& path);

}  // namespace heddle
