// Random OpenCL kernels that have one right answer: no undefined behaviour, no races and no endless loops.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/harness.h"

namespace heddle::test {

struct RandomKernel {
  /// The kernel is called `test`. Removing an indented line, or a block in braces, leaves a source that either still
  /// has one right answer or does not compile.
  std::string source;
  Launch launch;
  std::vector<Argument> arguments;  ///< With no expected contents.
};

RandomKernel random_kernel(uint64_t seed);

}  // namespace heddle::test
