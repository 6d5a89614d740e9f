"""Prints a Numba kernel's PTX, which needs no GPU. Numba calls neither ptxas nor NVRTC for it, so Heddle comes after.

python examples/dropin/with_numba.py | heddle compile - --target sm_90 --never-worse -o pick.cubin
"""

from numba import cuda, types


def pick(out, index):
    squares = cuda.local.array(256, types.int32)
    for position in range(256):
        squares[position] = position * position
    out[cuda.threadIdx.x] = squares[index & 255]


print(cuda.compile_ptx(pick, (types.CPointer(types.int32), types.int32), cc=(9, 0))[0])
