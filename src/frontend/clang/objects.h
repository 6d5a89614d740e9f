// Objects: compiled OpenCL C that may be stored, linked and loaded. One is LLVM bitcode that no pass has touched.
//
// Several threads may call these at once. LLVM trusts bitcode, so an object that has been outside needs a checksum.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace llvm {
class Module;
}

namespace heddle {

/// What `clGetKernelArgInfo` and `clSetKernelArg` need to know.
struct KernelArgument {
  std::string name;
  std::string type_name;       ///< As declared, without qualifiers: `uint4*`.
  uint64_t size = 0;           ///< Its `sizeof`.
  Space space = Space::local;  ///< What a pointer points at: `global`, `constant` or `shared`. A value has `local`.
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;
};

struct KernelDescription {
  std::string name;
  std::vector<KernelArgument> arguments;  ///< One for each of the kernel's parameters.
  std::string attributes;                 ///< As `CL_KERNEL_ATTRIBUTES` spells them.
  std::array<uint32_t, 3> required_block = {};
};

struct OpenclProgram {
  Module module;
  std::vector<KernelDescription> kernels;  ///< In the order of the source.
};

std::string write_object(const llvm::Module& module);

/// Joins one or more objects into one, which may still use undefined names. Throws `InputError` if two define a name.
std::string link_objects(std::span<const std::string> objects);

/// The kernels and what they reach, not yet optimised. Throws `InputError` if any of that is undefined or unsupported.
OpenclProgram read_object(std::string_view object, bool has_global_offsets);

}  // namespace heddle
