#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/clang/setting.h"
#include "ir/module.h"

namespace heddle {

/// A file that `#include` finds by this name, before any on disk.
struct OpenclHeader {
  std::string name;
  std::string contents;
};

/// Compiles OpenCL C. `clang_flags` are `-D`, `-U`, `-I`, `-include`, `-std`, `-cl-*` and `-w`, joined or separate.
/// Throws `InputError` for errors in the source and `UsageError` for a bad flag.
Module read_opencl(std::string_view source, const std::string& path, const std::vector<std::string>& clang_flags,
                   bool has_global_offsets = false, const ClangSetting& setting = {},
                   std::span<const OpenclHeader> headers = {});

/// The extensions of the language, in the form of `CL_DEVICE_EXTENSIONS`.
inline constexpr std::string_view opencl_extensions =
    "cl_khr_byte_addressable_store cl_khr_fp64 cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics "
    "cl_khr_int64_extended_atomics";

struct OpenclUnit {
  std::string_view source;
  std::string path;  ///< As diagnostics name it.
  std::vector<std::string> clang_flags;
  std::vector<OpenclHeader> headers;
  /// Nothing will be linked with it, so the functions that no kernel reaches are checked and then left out.
  bool is_whole_program = false;
};

/// Compiles to an *object*, for the functions of objects.h, as an OpenCL device does: every function is checked, and
/// the extensions are exactly `opencl_extensions`. Warnings are added to `log`. Throws `InputError` with all the
/// diagnostics, or `UsageError` for a bad flag. Several threads may call this at once.
std::string compile_opencl(const OpenclUnit& unit, std::string& log);

}  // namespace heddle
