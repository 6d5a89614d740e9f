// From a module in LLVM's memory to one in Heddle's. Every reader that goes through LLVM IR ends here.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace llvm {
class AsmParserContext;
class Module;
}  // namespace llvm

namespace heddle {

struct FileLog;

struct ImportOptions {
  std::string path;
  /// Where each instruction is in the text, which stands in for debug information where there is none.
  const llvm::AsmParserContext* text_positions = nullptr;
  /// Whether the host may look up the module's external variables by name.
  bool exports_variables = true;
  /// Whether a launch has OpenCL's global offset and number of dimensions. Otherwise the offset is 0.
  bool has_global_offsets = false;
  /// The toolkit's bitcode library, in which undefined `__nv_*` functions are found. Empty if there is none.
  std::string libdevice;
  /// The NVIDIA chip that `__nvvm_reflect` tells of, in a function that names none.
  std::string architecture;
  FileLog* files = nullptr;  ///< If set, it is told when libdevice is read.
};

/// For an error that the lack of the toolkit causes.
inline constexpr std::string_view toolkit_advice =
    "install the CUDA toolkit (the packages cuda-nvcc, cuda-cudart-dev, cuda-cccl and libcurand-dev are enough) and "
    "set "
    "CUDA_HOME to its folder";

/// Imports the kernels and what they reach, or every external function if there is no kernel. The module must be valid,
/// but for the bodies that are still to be read from bitcode, and is of no use afterwards.
Module import_llvm(llvm::Module& source, const ImportOptions& options);

}  // namespace heddle
