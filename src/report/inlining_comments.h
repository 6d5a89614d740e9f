#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// LLVM says where code was inlined only in a comment: `.loc 2 88 0 // int.jl:88 @[ sobol.jl:52 ]`. This gives the PTX
/// with that in the directives, as nvcc writes it, and every statement on the line that it was on.
std::string with_inlining_from_comments(std::string_view ptx);

}  // namespace heddle
