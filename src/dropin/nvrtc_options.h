// What NVRTC's options ask of Heddle.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace heddle::dropin {

struct NvrtcOptions {
  std::string architecture;  ///< Such as `sm_90` or `compute_90`. Empty if none is given.
  std::vector<std::string> clang_flags;
  std::vector<std::string> ptxas_flags;
  bool line_info = false;
  bool is_fast = false;
  bool flushes = false;
  bool announces_int128 = false;
};

/// Throws `UsageError` for an option that Heddle does not know, or whose meaning it cannot give.
NvrtcOptions read_nvrtc_options(std::span<const std::string> words);

}  // namespace heddle::dropin
