// Optimises PTX, and keeps the original of each kernel for which ptxas finds Heddle's to be worse.
#pragma once

#include <string>
#include <vector>

#include "driver/driver.h"
#include "dropin/ptxas_arguments.h"

namespace heddle::dropin {

struct Outcome {
  std::string kernel;
  bool is_replaced = false;
  std::string description;  ///< Such as `improved: stack 640 -> 0 bytes, registers 32 -> 18`.
};

struct NeverWorse {
  std::string ptx;
  std::string cubin;
  std::string messages;  ///< What ptxas printed for that cubin.
  std::vector<Outcome> outcomes;
};

/// Worse is more stack, or lower occupancy at any block size that the kernel allows. Both are assembled for `chip`, and
/// the PTX keeps its own `.target`. `ptxas` is its path, or empty to search. Throws `InputError` if either Heddle or
/// ptxas refuses the PTX, and `UsageError` if there is no ptxas.
NeverWorse compile_never_worse(const Source& source, const Chip& chip, CompileOptions options, const std::string& ptxas,
                               const PtxasArguments& arguments);

}  // namespace heddle::dropin
