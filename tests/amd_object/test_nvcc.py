"""What nvcc makes of warp-level CUDA gives the right results on every generation of AMD's chips."""

import itertools
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from llvm_tools import run

HEDDLE = Path(os.environ["HEDDLE"]).resolve()
THREADS = 160
SOURCE = """
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

__device__ int own() { return threadIdx.x * threadIdx.x % 101 - 40; }

extern "C" __global__ void warp_sums(int* out) {
  int sum = own();
  for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % warpSize == 0) out[threadIdx.x / warpSize] = sum;
}

extern "C" __global__ void block_scan(int* out) {
  using Scan = cub::BlockScan<int, THREADS>;
  __shared__ Scan::TempStorage storage;
  Scan(storage).InclusiveSum(own(), out[threadIdx.x]);
}

extern "C" __global__ void block_sum(int* out) {
  using Reduce = cub::BlockReduce<int, THREADS>;
  __shared__ Reduce::TempStorage storage;
  const int sum = Reduce(storage).Sum(own());
  if (threadIdx.x == 0) *out = sum;
}

__device__ __noinline__ int tree(int* tile, int step, int x) {
  if (step == 0) return x;
  tile[threadIdx.x] = x;
  __syncthreads();
  const int other = tile[(threadIdx.x + step) % THREADS];
  __syncthreads();
  return 3 * tree(tile, step / 2, x + other) + __shfl_xor_sync(~0u, x, step % 32) + __ballot_sync(~0u, other & 1);
}

extern "C" __global__ void cooperates_while_recursing(int* out) {
  __shared__ int tile[THREADS];
  out[threadIdx.x] = tree(tile, 64, own());
}
"""


@unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
class FromNvcc(unittest.TestCase):
    def test_shuffles_cub_and_recursion(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "warps.cu").write_text(SOURCE)
        run("nvcc", "-ptx", "-arch=sm_80", f"-DTHREADS={THREADS}", folder / "warps.cu", "-o", folder / "warps.ptx")
        numbers = [thread * thread % 101 - 40 for thread in range(THREADS)]
        on_cpu = ("--kernel", "cooperates_while_recursing", "--grid", 1, "--block", THREADS, f"out=-:i32:{THREADS}")
        expected = {
            "cooperates_while_recursing": list(map(int, run(HEDDLE, "run", folder / "warps.ptx", *on_cpu).split())),
            "warp_sums": [sum(numbers[first : first + 32]) for first in range(0, THREADS, 32)],
            "block_scan": list(itertools.accumulate(numbers)),
            "block_sum": [sum(numbers)],
        }
        for chip, (kernel, values) in itertools.product(("gfx1030", "gfx1100", "gfx1200", "gfx942"), expected.items()):
            launch = ("--kernel", kernel, "--grid", 1, "--block", THREADS, f"out=-:i32:{len(values)}")
            printed = run(HEDDLE, "run", folder / "warps.ptx", "--target", chip, "--verify", *launch)
            self.assertEqual(list(map(int, printed.split())), values, f"{kernel} on {chip}")
