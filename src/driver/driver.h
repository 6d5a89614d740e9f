// Read, optimise, emit: the one path that every entry point calls.
#pragma once

#include <string>
#include <vector>

#include "driver/source.h"
#include "frontend/clang/opencl.h"
#include "ir/module.h"
#include "machine/chip.h"

namespace heddle {

struct NvrtcProgram;

/// The switches that every pass has. Their output goes to standard error.
struct PassSwitches {
  std::vector<std::string> disabled;
  std::vector<std::string> dump_after;  ///< Names of passes, `read` or `all`.
  bool time = false;
  bool verify = false;
};

struct CompileOptions {
  std::vector<std::string> clang_flags;  ///< For OpenCL C and CUDA.
  std::vector<std::string> kernels;      ///< Globs. If there are any, the kernels that match none are dropped.
  int level = 3;
  bool line_info = false;
  uint32_t max_registers = 0;  ///< For each thread of a kernel; on AMD, vector registers. 0 sets no limit.
  PassSwitches passes;
  /// For OpenCL C: `get_global_offset` and `get_work_dim` come from the launch. Otherwise the offset is 0.
  bool has_global_offsets = false;
  /// The name of the chip that the code is for, if that is known. CUDA's `__CUDA_ARCH__` follows it.
  std::string target;
  unsigned jobs = 0;  ///< The most threads, or 0 for one on each core. The output never depends on it.
  ClangSetting clang;
  /// Headers in memory. An `#include` of exactly one of these names means that header, wherever it is written.
  std::vector<OpenclHeader> headers;
  /// For a caller of NVRTC: its name expressions, which reading answers.
  NvrtcProgram* nvrtc_program = nullptr;
};

/// Whether any of the globs matches the name, or there are none.
bool is_chosen(const std::string& name, const std::vector<std::string>& globs);

/// The module as the source has it, with only the chosen kernels. Throws `InputError` if a glob matches no kernel.
Module read_module(const Source& source, const CompileOptions& options);

/// Makes a module that has been read legal, and optimises it as far as `options.level` asks.
void optimise(Module& module, const CompileOptions& options);

/// `read_module`, then `optimise`.
Module compile_to_ir(const Source& source, const CompileOptions& options);

/// The PTX for an optimised module.
std::string compile_to_ptx(const Module& module, const Chip& chip, const CompileOptions& options);

/// The PTX for an optimised module, read back and only made legal, so that the executor runs what a GPU would be given.
Module through_ptx(const Module& module, const Chip& chip, CompileOptions options);

/// The bytes of the code object for an optimised module and an AMD chip. `options.passes.verify` checks the back end
/// too.
std::string compile_to_code_object(Module module, const Chip& chip, const CompileOptions& options);

}  // namespace heddle
