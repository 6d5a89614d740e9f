// What a caller of NVRTC asks for beside the code.
#pragma once

#include <string>
#include <vector>

namespace heddle {

struct NvrtcProgram {
  /// Constant addresses of kernels and variables, such as `scale<float>` or `&table`. Each is instantiated and kept.
  std::vector<std::string> name_expressions;
  std::vector<std::string> lowered_names;  ///< The symbol for each expression. Reading fills these in.
};

}  // namespace heddle
