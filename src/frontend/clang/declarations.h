// What the source says of a kernel's parameters, and the IR does not keep.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace clang {
class Decl;
}

namespace heddle {

struct DeclaredParameter {
  std::string name;
  /// The numbers that it holds or points at, as `heddle run` names them: `f32` for `float`, `float4` and `float*`.
  /// Empty if they are of several types, or if that is not known.
  std::string number_type;
  bool is_bool = false;
};

/// By the kernel's symbol.
struct DeclaredKernels : std::map<std::string, std::vector<DeclaredParameter>> {};

std::vector<DeclaredParameter> declared_parameters(const clang::Decl& kernel);

}  // namespace heddle
