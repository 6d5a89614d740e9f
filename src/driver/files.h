// Reads and writes whole files. The path `-` is standard input or output. Failures throw `UsageError`.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

std::string read_file(const std::string& path);

/// Replaces a file in one step, so that a failure leaves the earlier one untouched. A symbolic link is followed, and a
/// device or a pipe is written in place.
void write_file(const std::string& path, std::string_view contents);

}  // namespace heddle
