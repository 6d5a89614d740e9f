"""Compiles a Triton kernel ahead of time, which needs no GPU.

TRITON_PTXAS_PATH=$PWD/build/bin/heddle-ptxas HEDDLE_LOG=/tmp/heddle.log python examples/dropin/with_triton.py
"""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def softmax(out, rows, width, block: tl.constexpr):
    columns = tl.arange(0, block)
    places = tl.program_id(0) * width + columns
    row = tl.load(rows + places, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + places, powers / tl.sum(powers, 0), mask=columns < width)


@triton.jit
def product(a, b, c, depth, tile: tl.constexpr):
    lanes = tl.arange(0, tile)
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, depth, tile):
        left = tl.load(a + lanes[:, None] * depth + (start + lanes)[None, :])
        right = tl.load(b + (start + lanes)[:, None] * tile + lanes[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + lanes[:, None] * tile + lanes[None, :], total)


SOURCES = [
    ASTSource(softmax, {"out": "*fp32", "rows": "*fp32", "width": "i32", "block": "constexpr"}, {"block": 1024}),
    ASTSource(product, {"a": "*fp16", "b": "*fp16", "c": "*fp32", "depth": "i32", "tile": "constexpr"}, {"tile": 64}),
]
for source in SOURCES:
    for chip in (80, 90):
        kernel = triton.compile(source, target=GPUTarget("cuda", chip, 32))
        print(f"{kernel.name} for sm_{chip}: a cubin of {len(kernel.asm['cubin'])} bytes")
