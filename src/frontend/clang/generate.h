// Clang, from source to LLVM IR, for every language. Nothing of Clang's own shows here.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/clang/opencl.h"

namespace heddle {

/// Where a job's headers are, unless their names are absolute.
inline constexpr const char* header_folder = "/<headers>";

/// What a job's first `-include` arguments give, precompiled.
struct Prelude {
  MappedFile file;
  std::string_view bytes;  ///< In `file`.
  bool has_all_macros;     ///< The job's `-D` and `-U` arguments have been applied already.
};

struct ClangJob {
  std::string_view source;
  std::string name;                    ///< As diagnostics give it.
  std::vector<std::string> arguments;  ///< As for `clang -cc1`, with `-x` and no input.
  std::span<const OpenclHeader> headers;
  /// An `#include` of exactly one of these names means that header, whatever lies beside the file that says it.
  std::span<const OpenclHeader> named_headers;
  /// Included functions that no kernel mentions are not parsed. That costs one more run of the preprocessor.
  bool skips_bodies = false;
  bool keeps_all = false;           ///< OpenCL C: also generate the functions that no kernel reaches.
  bool defaults_to_device = false;  ///< CUDA: a global variable that names no memory is `__device__`.
  FileLog* files = nullptr;
  DeclaredKernels* declared = nullptr;
  std::optional<Prelude> prelude;
};

/// Whether a source seems to, so that skipping bodies may pay.
inline bool includes_files(std::string_view source) { return source.find("#include") != std::string_view::npos; }

/// Adds the warnings to `log`. Throws `InputError` with all the diagnostics, or `UsageError` for a bad argument.
std::unique_ptr<llvm::Module> generate_ir(const ClangJob& job, llvm::LLVMContext& context, std::string& log);

struct Precompiled {
  std::string bytes;
  std::string identifiers;  ///< All that the preprocessor met, each between spaces.
};

/// Nothing if there is any diagnostic.
std::optional<Precompiled> precompile(const ClangJob& job);

}  // namespace heddle
