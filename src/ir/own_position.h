// Where in the user's own code something is, as opposed to the library's header that it was inlined from.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace heddle {

bool is_library_file(std::string_view path);

/// For a diagnostic: the innermost of an instruction's places that is in no library, or else the outermost.
std::string own_position(const Module& module, const Function& function, Value instruction);

}  // namespace heddle
