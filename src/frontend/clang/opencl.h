#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace heddle {

/// Compiles OpenCL C. `clang_flags` are `-D`, `-U`, `-I`, `-include`, `-std`, `-cl-*` and `-w`, joined or separate.
/// Warnings go to standard error. Throws `InputError` for errors in the source and `UsageError` for a bad flag.
Module read_opencl(std::string_view source, const std::string& path, const std::vector<std::string>& clang_flags);

}  // namespace heddle
