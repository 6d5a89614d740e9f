#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// A text file without its byte order mark, and converted if that says UTF-16, which Windows PowerShell writes.
std::string as_utf8(std::string_view file);

}  // namespace heddle
