// Where the headers are that Clang needs from the disk.
#pragma once

#include <string>
#include <vector>

namespace heddle {

/// Clang's own: the copy in `lib/heddle/clang` of an installed Heddle, or else those that it was built with. Throws
/// `UsageError` if there are neither.
const std::string& clang_header_folder();

/// The search path of the host's C++ compiler, with Clang's own headers in the place of that compiler's.
std::vector<std::string> host_header_folders();

}  // namespace heddle
