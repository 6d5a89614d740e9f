// What stands in for a function of ROCm's device libraries that a module leaves undefined.
#pragma once

#include <llvm/IR/Function.h>

#include <string>

namespace heddle::importer {

/// The mangled name that OpenCL C would have for an `__ocml_*` math function or an `__ockl_get_*` work-item function.
/// Empty for any other.
std::string opencl_name_for_rocm(const llvm::Function& function);

/// libdevice's name for a math function that OpenCL C lacks. Empty if that has none of the same meaning.
std::string libdevice_name_for_rocm(const llvm::Function& function);

}  // namespace heddle::importer
