#!/usr/bin/env python3
"""Times the CPU executor beside PoCL, both as OpenCL platforms under the same host code.

    bench/executor.py [--library build/lib/libheddle-opencl.so] [--threads N] [--cold-start]

`compare_kernels` and `compare_cold_start` are the entry points for other scripts.
"""

import argparse
import ctypes
import hashlib
import json
import math
import os
import random
import resource
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEDDLE = HERE.parent / "build/lib/libheddle-opencl.so"
POCL = "libpocl.so.2"
TIMED_LAUNCHES = 5

Argument = bytes | ctypes.c_uint32 | ctypes.c_float


@dataclass(frozen=True)
class Time:
    """In seconds. `cpu` is summed over all threads."""

    wall: float
    cpu: float


@dataclass(frozen=True)
class Comparison:
    name: str
    heddle: Time
    pocl: Time


@dataclass(frozen=True)
class Workload:
    """A launch. Bytes stand for a buffer, and the kernel's results are in the first."""

    kernel: str
    global_size: Sequence[int]
    group_size: Sequence[int]
    arguments: Sequence[Argument]
    is_right: Callable[[bytes], bool]


def single(number: float) -> float:
    return ctypes.c_float(number).value


def mandelbrot(side: int = 1024, limit: int = 256) -> Workload:
    step = 3 / side

    def count_at(pixel: int) -> int:
        cx, cy = pixel % side * step - 2, pixel // side * step - 1.5
        x = y = 0.0
        for count in range(limit):
            xx, yy = single(x * x), single(y * y)
            if single(xx + yy) > 4:
                return count
            x, y = single(single(xx - yy) + cx), single(single(2 * x * y) + cy)
        return limit

    def is_right(result: bytes) -> bool:
        counts = array("I", result)
        return all(counts[pixel] == count_at(pixel) for pixel in range(0, side * side, 1009))

    arguments: list[Argument] = [bytes(4 * side * side), ctypes.c_float(step), ctypes.c_uint32(limit)]
    return Workload("mandelbrot", [side, side], [16, 16], arguments, is_right)


def sha256(count: int = 16384, repeats: int = 64) -> Workload:
    messages = random.Random(1).randbytes(32 * count)

    def is_right_at(result: bytes, start: int) -> bool:
        digest = struct.pack(">8I", *struct.unpack_from("=8I", messages, start))
        for _ in range(repeats):
            digest = hashlib.sha256(digest).digest()
        return struct.unpack(">8I", digest) == struct.unpack_from("=8I", result, start)

    def is_right(result: bytes) -> bool:
        return all(is_right_at(result, 32 * index) for index in range(0, count, 17))

    return Workload("sha256", [count], [256], [bytes(32 * count), messages, ctypes.c_uint32(repeats)], is_right)


def matrix_product(side: int = 512) -> Workload:
    """The elements are small integers, so that every sum is exact."""
    generator = random.Random(2)
    a, b = (array("f", generator.choices(range(-8, 9), k=side * side)) for _ in range(2))
    probe = [float(generator.randrange(1, 1000)) for _ in range(side)]

    def times(matrix: Sequence[float], vector: Sequence[float]) -> list[float]:
        rows = (matrix[start : start + side] for start in range(0, side * side, side))
        return [sum(x * y for x, y in zip(row, vector, strict=True)) for row in rows]

    def is_right(result: bytes) -> bool:
        return times(array("f", result), probe) == times(a, times(b, probe))

    arguments: list[Argument] = [bytes(4 * side * side), a.tobytes(), b.tobytes(), ctypes.c_uint32(side)]
    return Workload("matrix_product", [side, side], [16, 16], arguments, is_right)


def kernel_source() -> str:
    """SHA-256's tables are the fractions of the first primes' square and cube roots."""
    primes = [number for number in range(2, 312) if all(number % factor for factor in range(2, number))]

    def table(roots: Sequence[float]) -> str:
        return ", ".join(f"{int(root % 1 * 2**32):#x}u" for root in roots)

    return (
        f"#define INITIAL_HASH {table([math.sqrt(prime) for prime in primes[:8]])}\n"
        f"#define ROUND_CONSTANTS {table([math.cbrt(prime) for prime in primes])}\n"
        + (HERE / "executor.cl").read_text()
    )


class Device:
    """The first device of the first OpenCL platform, with the kernels built. It lasts as long as the process."""

    ALL_TYPES = ctypes.c_uint64(0xFFFFFFFF)
    COPY_HOST_POINTER = ctypes.c_uint64(1 << 5)

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libOpenCL.so.1")
        platform, device = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("clGetPlatformIDs", 1, ctypes.byref(platform), None)
        self.call("clGetDeviceIDs", platform, self.ALL_TYPES, 1, ctypes.byref(device), None)
        self.context = self.create("clCreateContext", None, 1, ctypes.byref(device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, device, ctypes.c_uint64(0))
        source = ctypes.c_char_p(kernel_source().encode())
        self.program = self.create("clCreateProgramWithSource", self.context, 1, ctypes.byref(source), None)
        self.call("clBuildProgram", self.program, 0, None, b"-w", None, None)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def create(self, name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(self.library, name)
        function.restype = ctypes.c_void_p
        status = ctypes.c_int32()
        handle = function(*arguments, ctypes.byref(status))
        if status.value:
            raise RuntimeError(f"{name} returned {status.value}")
        return ctypes.c_void_p(handle)

    def buffer(self, contents: bytes) -> ctypes.c_void_p:
        size = ctypes.c_size_t(len(contents))
        return self.create("clCreateBuffer", self.context, self.COPY_HOST_POINTER, size, contents)

    def read(self, buffer: object, size: int) -> bytes:
        contents = ctypes.create_string_buffer(size)
        start, count = ctypes.c_size_t(0), ctypes.c_size_t(size)
        self.call("clEnqueueReadBuffer", self.queue, buffer, 1, start, count, contents, 0, None, None)
        return contents.raw

    def launch(self, kernel: ctypes.c_void_p, work: Workload) -> Time:
        axes = len(work.global_size)
        sizes = [(ctypes.c_size_t * axes)(*size) for size in (work.global_size, work.group_size)]
        wall, cpu = time.perf_counter(), time.process_time()
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, axes, None, *sizes, 0, None, None)
        self.call("clFinish", self.queue)
        return Time(time.perf_counter() - wall, time.process_time() - cpu)

    def measure(self, work: Workload) -> Time:
        """The least time of several launches. The first does not count: both platforms finish compiling in it."""
        kernel = self.create("clCreateKernel", self.program, work.kernel.encode())
        values = [self.buffer(value) if isinstance(value, bytes) else value for value in work.arguments]
        for position, value in enumerate(values):
            self.call("clSetKernelArg", kernel, position, ctypes.c_size_t(ctypes.sizeof(value)), ctypes.byref(value))
        times = [self.launch(kernel, work) for _ in range(1 + TIMED_LAUNCHES)][1:]
        assert isinstance(work.arguments[0], bytes)
        if not work.is_right(self.read(values[0], len(work.arguments[0]))):
            raise RuntimeError(f"the results of {work.kernel} are wrong")
        return Time(min(each.wall for each in times), min(each.cpu for each in times))


def run_on(library: str, command: Sequence[str], threads: int | None) -> tuple[str, Time]:
    """Runs a program with one platform and empty caches. Returns what it printed and how long it took."""

    def children_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"OCL_ICD_VENDORS": library, "HEDDLE_CACHE": "off"}
        environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "POCL_CACHE_DIR"], home)
        if threads is not None:
            environment |= dict.fromkeys(["HEDDLE_THREADS", "POCL_MAX_PTHREAD_COUNT"], str(threads))
        wall, cpu = time.perf_counter(), children_cpu()
        output = subprocess.check_output(command, env=environment, cwd=home, stdin=subprocess.DEVNULL, text=True)
        return output, Time(time.perf_counter() - wall, children_cpu() - cpu)


def time_kernels(library: str, threads: int | None) -> dict[str, Time]:
    output, _ = run_on(library, [sys.executable, str(HERE / "executor.py"), "--host"], threads)
    return {name: Time(*seconds) for name, seconds in json.loads(output).items()}


def time_cold_start(library: str, threads: int | None) -> Time:
    """hashcat builds its kernels, tests and tunes them, and finds a word of three letters from its MD5."""
    word = "wft"
    options = "-m 0 -a 3 -O -D 1,2,3 --force --quiet --potfile-disable --backend-ignore-cuda --backend-ignore-hip"
    command = ["hashcat", *options.split(), hashlib.md5(word.encode()).hexdigest(), "?l?l?l"]
    output, taken = run_on(library, command, threads)
    if f":{word}\n" not in output:
        raise RuntimeError(f"hashcat did not find the word on {library}")
    return taken


def compare_kernels(library: Path = HEDDLE, threads: int | None = None) -> list[Comparison]:
    """The time of each kernel alone. Without `threads` both platforms use every core."""
    heddle, pocl = time_kernels(str(library.resolve()), threads), time_kernels(POCL, threads)
    return [Comparison(name, heddle[name], pocl[name]) for name in heddle]


def compare_cold_start(library: Path = HEDDLE, threads: int | None = None) -> Comparison:
    """This takes about a minute, nearly all of it PoCL's."""
    heddle, pocl = time_cold_start(str(library.resolve()), threads), time_cold_start(POCL, threads)
    return Comparison("hashcat's cold start", heddle, pocl)


def print_row(row: Comparison) -> None:
    pairs = zip(astuple(row.heddle), astuple(row.pocl), strict=True)
    print(f"{row.name:<22}" + "".join(f"{ours:12.3f}{theirs:11.3f}{ours / theirs:7.2f}" for ours, theirs in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the CPU executor beside PoCL.")
    parser.add_argument("--library", type=Path, default=HEDDLE, help="Heddle's OpenCL platform")
    parser.add_argument("--threads", type=int, help="for each platform; by default, one for each core")
    parser.add_argument("--cold-start", action="store_true", help="also time hashcat with empty caches")
    parser.add_argument("--host", action="store_true", help="time the kernels on the current platform, as JSON")
    options = parser.parse_args()
    if options.host:
        device = Device()
        workloads = [mandelbrot(), sha256(), matrix_product()]
        print(json.dumps({work.kernel: astuple(device.measure(work)) for work in workloads}))
        return

    rows = compare_kernels(options.library, options.threads)
    print(
        f"{'seconds':<22}" + "".join(f"{'Heddle ' + kind:>12}{'PoCL ' + kind:>11}  ratio" for kind in ("wall", "CPU"))
    )
    for row in rows:
        print_row(row)
    wall = statistics.geometric_mean(row.heddle.wall / row.pocl.wall for row in rows)
    cpu = statistics.geometric_mean(row.heddle.cpu / row.pocl.cpu for row in rows)
    print(f"{'geometric mean':<22}{wall:30.2f}{cpu:30.2f}")
    if options.cold_start:
        print_row(compare_cold_start(options.library, options.threads))


if __name__ == "__main__":
    main()
