#pragma once

#include <string>

namespace heddle {

/// The C++ name of a symbol, or the symbol if it has none. The C++ library's demangler gives up at 1,024 characters,
/// which CUTLASS's kernels exceed.
std::string demangle(const std::string& symbol);

}  // namespace heddle
