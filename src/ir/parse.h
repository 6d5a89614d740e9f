#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace heddle {

/// Reads what `print` writes. Values keep their ids, and take their places in the text as their locations.
/// Throws `InputError` if the text is malformed or the module fails the verifier.
Module parse_ir(std::string_view text, const std::string& path);

}  // namespace heddle
