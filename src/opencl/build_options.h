// The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::opencl {

struct BuildOptions {
  std::vector<std::string> clang_flags;
  bool optimises = true;
  bool creates_library = false;
};

/// Both throw `UsageError` for an option that the call does not take.
BuildOptions parse_compiler_options(std::string_view text);
BuildOptions parse_linker_options(std::string_view text);

}  // namespace heddle::opencl
