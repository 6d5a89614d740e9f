// What a caller of NVRTC gives beside the source and the options, and what it asks for beside the code.
#pragma once

#include <string>
#include <vector>

#include "frontend/clang/opencl.h"

namespace heddle {

struct NvrtcProgram {
  /// An `#include` of exactly one of these names means that header, whatever lies beside the file that says it.
  std::vector<OpenclHeader> headers;
  /// Constant addresses of kernels and variables, such as `scale<float>` or `&table`. Each is instantiated and kept.
  std::vector<std::string> name_expressions;
  std::vector<std::string> lowered_names;  ///< The symbol for each expression. Reading fills these in.
};

}  // namespace heddle
