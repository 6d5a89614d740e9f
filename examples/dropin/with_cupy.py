"""Launches a CuPy kernel, which needs a GPU. With `--compile-only` it needs none, and does only what CuPy does first.

LD_PRELOAD=$PWD/build/lib/heddle/libnvrtc.so CUPY_CACHE_DIR=/tmp/cupy-heddle python examples/dropin/with_cupy.py
"""

import sys

import cupy

SOURCE = """
#include <cupy/complex.cuh>
template <typename T> __global__ void squares(complex<T>* out) {
  const complex<T> z(threadIdx.x, 1);
  out[threadIdx.x] = z * z;
}
"""
EXPRESSION = "squares<float>"

if "--compile-only" in sys.argv:
    # CuPy's public functions ask the driver for the chip, so this calls what lies under them in CuPy 14.
    options = cupy._core.core.assemble_cupy_compiler_options(())
    options += ("-ftz=true", "-arch=sm_90", "--device-as-default-execution-space")
    program = cupy.cuda.compiler._NVRTCProgram(SOURCE, name_expressions=[EXPRESSION], method="cubin")
    cubin, symbols = program.compile(options)
    print(f"{symbols[EXPRESSION]}: a cubin of {len(cubin)} bytes")
else:
    out = cupy.zeros(8, cupy.complex64)
    cupy.RawModule(code=SOURCE, name_expressions=[EXPRESSION]).get_function(EXPRESSION)((1,), (8,), (out,))
    print(out)
