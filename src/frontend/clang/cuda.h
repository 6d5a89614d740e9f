#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/clang/opencl.h"
#include "ir/module.h"

namespace heddle {

struct NvrtcProgram;

struct CudaOptions {
  /// Those of `read_opencl`, and NVRTC's `--restrict`, `--device-as-default-execution-space` and `--use_fast_math`.
  std::vector<std::string> flags;
  std::string architecture;  ///< The NVIDIA chip that the source is told of, such as `sm_90a`.
  std::string toolkit;       ///< Its folder. Empty if there is none, which only NVRTC's dialect can do without.
  std::string libdevice;     ///< Its file, or empty.
  bool is_nvrtc = false;
  ClangSetting setting;
  std::span<const OpenclHeader> headers;
  NvrtcProgram* program = nullptr;  ///< Only for a caller of NVRTC.
};

/// Compiles the device code of CUDA C++. Throws `InputError` for errors in the source,
/// and `UsageError` for a bad flag or a missing toolkit.
Module read_cuda(std::string_view source, const std::string& path, const CudaOptions& options);

}  // namespace heddle
