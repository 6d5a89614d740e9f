"""Times Heddle beside Mesa's ACO, which needs no GPU, on the same text as GLSL and as OpenCL C."""

import math
from collections.abc import Iterator
from pathlib import Path

from compilers import Timer
from rows import Row, Times
from timing import ROOT, BenchmarkError, run

TARGET = "gfx1100"
MESA = {"RADV_FORCE_FAMILY": TARGET, "RADV_DEBUG": "nocache", "RADV_PERFTEST": "cswave32"}

COMMON = "#define ROTATE(x, n) (((x) >> n) | ((x) << (32 - n)))\n"
GLSL = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) restrict readonly buffer Given {{ uint given[]; }};
layout(binding = 1) restrict writeonly buffer Made {{ uint made[]; }};
#define FLOAT(x) float(x)
{common}void main() {{ uint id = gl_GlobalInvocationID.x; {body} }}
"""
OPENCL = """#define FLOAT(x) ((float)(x))
{common}__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global const uint *restrict given, global uint *restrict made) {{ uint id = get_global_id(0); {body} }}
"""

MANDELBROT = """float a = FLOAT(id % 1024u) * 0.003f - 2.0f, b = FLOAT(id / 1024u) * 0.003f - 1.5f, x = 0.0f, y = 0.0f;
uint steps = 0u;
for (; steps < given[0] && x * x + y * y <= 4.0f; steps++) {
  float next = x * x - y * y + a;
  y = 2.0f * x * y + b;
  x = next;
}
made[id] = steps;
"""


def sha256(blocks: int) -> str:
    """Written out, so that neither compiler decides how far to unroll."""
    primes = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, n))]

    def fraction(number: float) -> str:
        return f"{int(number % 1 * 2**32)}u"

    def mixed(word: str, first: int, second: int, third: str) -> str:
        return f"(ROTATE({word}, {first}) ^ ROTATE({word}, {second}) ^ {third})"

    lines = [f"uint sum{n} = {fraction(math.sqrt(primes[n]))}, s{n};" for n in range(8)]
    lines += [f"uint w{n};" for n in range(64)]
    for block in range(blocks):
        lines += [f"s{n} = sum{n};" for n in range(8)]
        for n in range(64):
            early, late = f"w{n - 15}", f"w{n - 2}"
            spread = f"{mixed(early, 7, 18, f'({early} >> 3)')} + {mixed(late, 17, 19, f'({late} >> 10)')}"
            word = f"given[{16 * blocks}u * id + {16 * block + n}u]" if n < 16 else f"w{n - 16} + w{n - 7} + {spread}"
            a, b, c, d, e, f, g, h = (f"s{(place - n) % 8}" for place in range(8))
            lines += [
                f"w{n} = {word};",
                f"{h} += {mixed(e, 6, 11, f'ROTATE({e}, 25)')} + ({g} ^ ({e} & ({f} ^ {g})));",
                f"{h} += w{n} + {fraction(math.cbrt(primes[n]))}; {d} += {h};",
                f"{h} += {mixed(a, 2, 13, f'ROTATE({a}, 22)')} + (({a} & {b}) | ({c} & ({a} | {b})));",
            ]
        lines += [f"sum{n} += s{n};" for n in range(8)]
    return "\n".join(lines + [f"made[8u * id + {n}u] = sum{n};" for n in range(8)])


def beside_aco(timer: Timer) -> Iterator[Row]:
    """ACO starts from SPIR-V and Heddle from LLVM bitcode. Each is excused its time for an empty kernel."""
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("radeon_icd*"))
    if not drivers:
        raise BenchmarkError("mesa-vulkan-drivers is missing")
    host, module = timer.scratch / "aco_host", timer.scratch / "shader.spv"
    run("clang-22", "-O1", ROOT / "bench/aco_host.c", "-lvulkan", "-o", host)

    def measure(body: str) -> Times:
        run("glslangValidator", "-V", timer.write("shader.comp", GLSL.format(common=COMMON, body=body)), "-o", module)
        printed = run(host, module, variables=MESA | {"VK_ICD_FILENAMES": str(drivers[0])}).output
        bitcode, _ = timer.bitcode(timer.write("shader.cl", OPENCL.format(common=COMMON, body=body)), (), TARGET)
        return Times(float(printed.split()[-1]), timer.compile(TARGET, bitcode))

    idle = measure("")
    for name, body in (("mandelbrot", MANDELBROT), ("SHA-256", sha256(1)), ("SHA-256 of 8 blocks", sha256(8))):
        yield Row("ACO", f"{name}, IR to {TARGET}", measure(body) - idle)
