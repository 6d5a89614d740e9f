#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// Throws `InputError` if LLVM's parser would run out of stack or time on a text, whose next byte must be zero.
void check_text_limits(std::string_view text, const std::string& path);

}  // namespace heddle
