// Sorts the flags of driver/flags.h, and those for dependency files, from the command line's other words.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace heddle {

/// Moves those flags into `common`, and gives the other words. The word after one of `options` that takes a value is
/// never a flag. Throws `UsageError`.
std::vector<std::string> take_clang_style_flags(std::span<const std::string> words, std::span<const Option> options,
                                                CommonOptions& common);

inline constexpr std::string_view clang_style_help = R"(Flags as in Clang, joined or separate, in any order:
  -O0 -O1 -O2 -O3             How hard to optimise (default: -O3)
  -x LANGUAGE                 opencl, llvm, ptx or hir (default: by content and extension)
  -D NAME[=VALUE], -U NAME    Define or undefine a macro
  -I FOLDER, -include FILE    Search a folder for headers; include a file first
  -std=VERSION, -cl-*         OpenCL C's version and options, such as -cl-fast-relaxed-math
  -w, -W*                     Silence or choose warnings
  -g, -lineinfo               Put source lines in the output; the code stays the same
  -Xptxas FLAG[,FLAG...]      Pass flags to ptxas
  -j N                        Use at most N threads (default: all cores); the output never depends on it)";

}  // namespace heddle
