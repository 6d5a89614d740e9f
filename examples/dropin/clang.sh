#!/usr/bin/env bash
# Compiles CUDA with Clang, and assembles it through Heddle. Arguments go to Clang, as in `-o sobol.o`.
# Without -O, Clang asks ptxas for a debug build, which Heddle leaves alone.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

HEDDLE_LOG=${HEDDLE_LOG:-1} clang-22 -x cuda --cuda-gpu-arch=sm_90 -O2 -Wno-unknown-cuda-version \
  --ptxas-path="${HEDDLE_BUILD:-$root/build}/bin/heddle-ptxas" -c "$root/examples/dropin/cmake/sobol.cu" "$@"
