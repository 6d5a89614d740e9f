#pragma once

#include <llvm/ADT/StringSet.h>

#include <optional>

namespace clang {
class Preprocessor;
}

namespace heddle {

/// Preprocesses the main file, and returns the names of the functions that its kernels mention, directly or through
/// other functions. Returns nothing if there is no kernel. An unusual declarator, such as `int (f)(void)`, is missed.
std::optional<llvm::StringSet<>> names_mentioned_by_kernels(clang::Preprocessor& preprocessor);

}  // namespace heddle
