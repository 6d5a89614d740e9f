#!/usr/bin/env bash
# Runs hashcat with Heddle in NVRTC's place. It needs an NVIDIA GPU. Arguments go to hashcat, as in `-b -m 1400`.
# hashcat does not key its kernel cache on the compiler, so this run gets a cache of its own.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}/hashcat-with-heddle
mkdir -p "$XDG_CACHE_HOME"
HEDDLE_LOG=${HEDDLE_LOG:-1} LD_LIBRARY_PATH=$root/build/lib/heddle${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec hashcat "$@"
