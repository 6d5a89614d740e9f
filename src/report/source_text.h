// Finds the source file that line information names.
#pragma once

#include <optional>
#include <string>

namespace heddle {

/// Tries the path itself, then the path and at last its final name in the folder of `input`, since code is often
/// compiled elsewhere. Only a regular file of a size that a browser can hold counts.
std::optional<std::string> find_source_file(const std::string& path, const std::string& input);

/// Nothing if the file cannot be read, or is not text.
std::optional<std::string> read_source_text(const std::string& path);

}  // namespace heddle
