#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/clang/opencl.h"
#include "ir/module.h"

namespace heddle {

struct HipOptions {
  std::vector<std::string> flags;  ///< Those of `read_opencl`, and `--use_fast_math`.
  std::string architecture;        ///< The AMD chip that the source is told of, such as `gfx942`.
  uint32_t wave_size = 32;         ///< That chip's.
  std::string rocm_headers;        ///< Their folder, or empty. They are for host code and libraries.
  std::string libdevice;           ///< Its file, or empty. Only the Bessel functions come from it.
  ClangSetting setting;
  std::span<const OpenclHeader> headers;
};

/// Compiles the device code of HIP. Throws `InputError` for errors in the source, and `UsageError` for a bad flag.
Module read_hip(std::string_view source, const std::string& path, const HipOptions& options);

}  // namespace heddle
