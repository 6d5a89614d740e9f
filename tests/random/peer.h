// Another OpenCL implementation, as a judge from outside Heddle.
#pragma once

#include "random/generator.h"

namespace heddle::test {

/// Builds and runs a kernel on the first device of the loader's first platform. That happens in a child process,
/// as PoCL crashes on some valid kernels; there is no result if the peer fails or takes too long.
std::optional<Outcome> run_on_peer(const RandomKernel& kernel);

}  // namespace heddle::test
