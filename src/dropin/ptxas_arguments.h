// The arguments of ptxas with which Heddle may optimise.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace heddle::dropin {

struct PtxasArguments {
  std::vector<std::string> inputs;
  std::string output = "elf.o";
  std::string architecture;        ///< Such as `sm_90` or `compute_90`. Empty if none is given.
  std::vector<std::string> flags;  ///< All the others, but for `-v`.
  bool is_verbose = false;
  bool is_relocatable = false;
  bool may_fuse = true;
};

/// Throws `UsageError` for a debug build, and for any option that is not known to leave the PTX's meaning alone.
PtxasArguments read_ptxas_arguments(std::span<const std::string> words);

}  // namespace heddle::dropin
