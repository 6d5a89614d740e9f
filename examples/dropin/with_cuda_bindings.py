"""Compiles a kernel template with a header in memory, and prints its symbol. It needs no GPU.

LD_PRELOAD=$PWD/build/lib/heddle/libnvrtc.so HEDDLE_LOG=1 python examples/dropin/with_cuda_bindings.py powers.ptx
"""

import sys
from pathlib import Path

from cuda.bindings import nvrtc

HEADER = b"""
template <int N, typename T> __device__ T power(T x) {
  if constexpr (N == 0) return 1;
  else return x * power<N - 1>(x);
}
"""
SOURCE = b"""
#include "power.cuh"
template <typename T, int N> __global__ void powers(T* out) { out[threadIdx.x] = power<N>(T(threadIdx.x)); }
"""
EXPRESSION = b"powers<unsigned, 3>"


def checked(answer):
    status, *values = answer
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise SystemExit(nvrtc.nvrtcGetErrorString(status)[1].decode())
    return values[0] if values else None


program = checked(nvrtc.nvrtcCreateProgram(SOURCE, b"powers.cu", 1, [HEADER], [b"power.cuh"]))
checked(nvrtc.nvrtcAddNameExpression(program, EXPRESSION))
checked(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=compute_90"]))
ptx = b" " * checked(nvrtc.nvrtcGetPTXSize(program))
checked(nvrtc.nvrtcGetPTX(program, ptx))
Path(sys.argv[1]).write_bytes(ptx.rstrip(b"\0"))
print(checked(nvrtc.nvrtcGetLoweredName(program, EXPRESSION)).decode())
checked(nvrtc.nvrtcDestroyProgram(program))
