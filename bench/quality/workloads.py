"""The launch of each kernel in kernels/, with its inputs and the results that the host computes."""

import cmath
import hashlib
import itertools
import math
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from random import Random

WORD = 0xFFFFFFFF


@dataclass(frozen=True)
class Buffer:
    """`code` is the elements' type for the `struct` module. A buffer with nothing `expected` is only read."""

    code: str
    given: Sequence[float] = ()
    expected: Sequence[float] = ()


@dataclass(frozen=True)
class Launch:
    grid: str
    block: str
    arguments: Sequence[Buffer | str]  # A string is an argument of `heddle run`.


WORKLOADS: dict[str, Callable[[Random], Launch]] = {}


def workload(function: Callable[[Random], Launch]) -> Callable[[Random], Launch]:
    WORKLOADS[function.__name__] = function
    return function


def floats(random: Random, count: int, low: float = -1, high: float = 1) -> list[float]:
    """Each is exact in single precision."""
    return [random.randrange(int(low * 1024), int(high * 1024)) / 1024 for _ in range(count)]


def words(random: Random, count: int, bits: int = 32) -> list[int]:
    return [random.getrandbits(bits) for _ in range(count)]


def spans(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]


def inner(a: Iterable[float], b: Iterable[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=False))


def unpack(order: str, pieces: Iterable[bytes]) -> list[int]:
    return [word for piece in pieces for (word,) in struct.iter_unpack(order + "I", piece)]


def parts(numbers: Iterable[complex]) -> list[float]:
    return [part for number in numbers for part in (number.real, number.imag)]


@workload
def sha256(random: Random) -> Launch:
    messages = [random.randbytes(119) for _ in range(64)]
    padded = unpack(">", (message + b"\x80" + struct.pack(">Q", 8 * len(message)) for message in messages))
    digests = unpack(">", (hashlib.sha256(message).digest() for message in messages))
    return Launch("1", "64", [Buffer("I", padded), Buffer("I", expected=digests), "u32=2"])


@workload
def md5(random: Random) -> Launch:
    messages = [random.randbytes(55) for _ in range(64)]
    padded = unpack("<", (message + b"\x80" + struct.pack("<Q", 8 * len(message)) for message in messages))
    digests = unpack("<", (hashlib.md5(message).digest() for message in messages))
    return Launch("1", "64", [Buffer("I", padded), Buffer("I", expected=digests)])


@workload
def crc32(random: Random) -> Launch:
    records = random.randbytes(128 * 99)
    sums = [zlib.crc32(records[span]) for span in spans(len(records), 99)]
    return Launch("2", "64", [Buffer("B", records), Buffer("I", expected=sums), "i32=99"])


def key_stream(start: list[int]) -> list[int]:
    x = list(start)
    for step, column in itertools.product(range(20), range(4)):
        a, b, c, d = (4 * row + (column + row * (step % 2)) % 4 for row in range(4))
        for total, term, mixed, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            x[total] = (x[total] + x[term]) & WORD
            x[mixed] ^= x[total]
            x[mixed] = (x[mixed] << bits | x[mixed] >> (32 - bits)) & WORD
    return [(a + b) & WORD for a, b in zip(x, start, strict=True)]


@workload
def chacha20(random: Random) -> Launch:
    state, plain = words(random, 16, 31), words(random, 64 * 16)
    stream = [word for block in range(64) for word in key_stream([*state[:12], state[12] + block, *state[13:]])]
    cipher = [a ^ b for a, b in zip(plain, stream, strict=True)]
    return Launch("1", "64", [Buffer("I", state), Buffer("I", plain), Buffer("I", expected=cipher)])


@workload
def fnv64(random: Random) -> Launch:
    starts = list(itertools.accumulate((random.randrange(4, 60) for _ in range(128)), initial=0))
    text = random.randbytes(starts[-1])
    hashes = []
    for first, end in itertools.pairwise(starts):
        hashes.append(0xCBF29CE484222325)
        for byte in text[first:end]:
            hashes[-1] = (hashes[-1] ^ byte) * 0x100000001B3 % 2**64
    return Launch("2", "64", [Buffer("B", text), Buffer("I", starts), Buffer("Q", expected=hashes)])


@workload
def jacobi(random: Random) -> Launch:
    n = 60
    given = floats(random, n * n)
    result = list(given)
    for i in (y * n + x for y in range(1, n - 1) for x in range(1, n - 1)):
        result[i] = 0.2 * sum(given[i + step] for step in (0, -1, 1, -n, n))
    return Launch("4,4", "16,16", [Buffer("f", given), Buffer("f", expected=result), f"i32={n}", f"i32={n}"])


@workload
def heat3d(random: Random) -> Launch:
    n = 32
    given, result = floats(random, n**3), [0.0] * n**3
    for z, y, x in itertools.product(range(1, n - 1), repeat=3):
        i = (z * n + y) * n + x
        result[i] = given[i] + 0.125 * (sum(given[i - d] + given[i + d] for d in (1, n, n * n)) - 6 * given[i])
    return Launch("2,2", "16,16", [Buffer("f", given), Buffer("f", expected=result), f"i32={n}", "f32=0.125"])


@workload
def convolve(random: Random) -> Launch:
    n = 32
    image, weights = floats(random, n * n), floats(random, 25)
    near = [[min(max(centre + step, 0), n - 1) for step in range(-2, 3)] for centre in range(n)]
    result = [inner(weights, (image[y * n + x] for y in rows for x in columns)) for rows in near for columns in near]
    buffers = [Buffer("f", image), Buffer("f", weights), Buffer("f", expected=result)]
    return Launch("2,2", "16,16", [*buffers, f"i32={n}", f"i32={n}"])


@workload
def fir(random: Random) -> Launch:
    signal, taps = floats(random, 128 + 62), floats(random, 63)
    result = [inner(taps, signal[first:]) for first in range(128)]
    return Launch("2", "64", [Buffer("f", signal), Buffer("f", taps), Buffer("f", expected=result), "u32=63"])


@workload
def reduce(random: Random) -> Launch:
    given = floats(random, 10_000)
    sums = [sum(value for i, value in enumerate(given) if i // 256 % 2 == group) for group in range(2)]
    return Launch("2", "256", [Buffer("f", given), Buffer("f", expected=sums), "shared=1024", "u32=10000"])


@workload
def dot_product(random: Random) -> Launch:
    a, b = words(random, 2 * 128 * 8 * 4, 8), words(random, 2 * 128 * 8 * 4, 8)
    return Launch("2", "128", [Buffer("i", a), Buffer("i", b), Buffer("i", expected=[inner(a, b)]), "i32=8"])


@workload
def scan(random: Random) -> Launch:
    given = words(random, 512, 16)
    sums = [total for span in spans(512, 256) for total in itertools.accumulate(given[span][:-1], initial=0)]
    return Launch("2", "128", [Buffer("i", given), Buffer("i", expected=sums), "shared=1024"])


@workload
def scan_doubling(random: Random) -> Launch:
    given = words(random, 512, 16)
    sums = [total for span in spans(512, 256) for total in itertools.accumulate(given[span])]
    return Launch("2", "256", [Buffer("i", given), Buffer("i", expected=sums)])


def matrix_product(random: Random, grid: str, block: str) -> Launch:
    n = 64
    a, b = floats(random, n * n), floats(random, n * n)
    c = [inner(a[row], b[column::n]) for row in spans(n * n, n) for column in range(n)]
    return Launch(grid, block, [Buffer("f", a), Buffer("f", b), Buffer("f", expected=c), f"i32={n}"])


@workload
def matmul(random: Random) -> Launch:
    return matrix_product(random, "4,4", "16,16")


@workload
def matmul_tiled(random: Random) -> Launch:
    return matrix_product(random, "4,4", "16,16")


@workload
def matmul_blocked(random: Random) -> Launch:
    return matrix_product(random, "2,2", "8,8")


def signal_of(random: Random, count: int) -> list[complex]:
    return [complex(*floats(random, 2)) for _ in range(count)]


def root_of_unity(power: int, order: int) -> complex:
    return cmath.exp(-2j * math.pi * power / order)


@workload
def fft(random: Random) -> Launch:
    n = 256
    given, roots = signal_of(random, n), [root_of_unity(power, n) for power in range(n)]
    result = [sum(point * roots[j * k % n] for j, point in enumerate(given)) for k in range(n)]
    return Launch("1", "128", [Buffer("f", parts(given)), Buffer("f", parts(roots)), Buffer("f", (), parts(result))])


@workload
def fft_pass(random: Random) -> Launch:
    quarter, span = 128, 16
    given, result = signal_of(random, 4 * quarter), [0j] * 4 * quarter
    for i, row in itertools.product(range(quarter), range(4)):
        k = i % span + row * span
        terms = (given[i + j * quarter] * root_of_unity(j * k, 4 * span) for j in range(4))
        result[i // span * span * 4 + k] = sum(terms)
    return Launch("2", "64", [Buffer("f", parts(given)), Buffer("f", expected=parts(result)), f"i32={span}"])


def gravity(random: Random, *further: str) -> Launch:
    bodies = [floats(random, 4) for _ in range(128)]
    result: list[float] = []
    for own in bodies:
        pulls = [other[3] * (math.dist(other[:3], own[:3]) ** 2 + 0.25) ** -1.5 for other in bodies]
        result += [*(inner(pulls, (other[axis] - own[axis] for other in bodies)) for axis in range(3)), 0]
    given = Buffer("f", list(itertools.chain(*bodies)))
    return Launch("2", "64", [given, Buffer("f", expected=result), "i32=128", "f32=0.25", *further])


@workload
def nbody(random: Random) -> Launch:
    return gravity(random)


@workload
def nbody_tiled(random: Random) -> Launch:
    return gravity(random, "shared=1024")


def sorted_rows(keys: list[int], length: int) -> list[int]:
    return [key for span in spans(len(keys), length) for key in sorted(keys[span])]


@workload
def bitonic(random: Random) -> Launch:
    keys = words(random, 512)
    return Launch("2", "256", [Buffer("I", keys), Buffer("I", expected=sorted_rows(keys, 256)), "shared=1024"])


@workload
def rank_sort(random: Random) -> Launch:
    keys = words(random, 256, 10)
    return Launch("4", "64", [Buffer("I", keys), Buffer("I", expected=sorted(keys)), "i32=256"])


@workload
def insertion_sort(random: Random) -> Launch:
    keys = words(random, 64 * 20, 31)
    return Launch("1", "64", [Buffer("i", keys, sorted_rows(keys, 20)), "i32=20"])


@workload
def histogram(random: Random) -> Launch:
    pixels = random.randbytes(4 * 3000)
    counts = [pixels.count(value) for value in range(256)]
    return Launch("2", "64", [Buffer("B", pixels), Buffer("I", expected=counts), "i32=3000"])


@workload
def spmv(random: Random) -> Launch:
    starts = list(itertools.accumulate((random.randrange(40) for _ in range(128)), initial=0))
    columns, values, x = words(random, starts[-1], 7), floats(random, starts[-1]), floats(random, 128)
    y = [sum(values[i] * x[columns[i]] for i in range(*row)) for row in itertools.pairwise(starts)]
    given = [Buffer("i", starts), Buffer("i", columns), Buffer("f", values), Buffer("f", x)]
    return Launch("2", "64", [*given, Buffer("f", expected=y)])


@workload
def kmeans(random: Random) -> Launch:
    n, count, features = 128, 8, 18
    points, centres = floats(random, n * features), floats(random, count * features)
    distances = [[math.dist(points[i::n], centres[c]) for c in spans(len(centres), features)] for i in range(n)]
    nearest = Buffer("i", expected=[row.index(min(row)) for row in distances])
    return Launch("2", "64", [Buffer("f", points), Buffer("f", centres), nearest, f"i32={count}", f"i32={features}"])


@workload
def options(random: Random) -> Launch:
    rate, volatility = 0.02, 0.3
    prices, strikes, years = floats(random, 128, 5, 30), floats(random, 128, 5, 30), floats(random, 128, 0.25, 10)
    calls = []
    for price, strike, time in zip(prices, strikes, years, strict=True):
        spread = volatility * math.sqrt(time)
        d = (math.log(price / strike) + rate * time) / spread + spread / 2
        held, paid = (math.erfc(-x / math.sqrt(2)) / 2 for x in (d, d - spread))
        calls.append(price * held - strike * math.exp(-rate * time) * paid)
    buffers = [Buffer("f", prices), Buffer("f", strikes), Buffer("f", years), Buffer("f", expected=calls)]
    return Launch("2", "64", [*buffers, f"f32={rate}", f"f32={volatility}"])


@workload
def transpose(random: Random) -> Launch:
    n = 64
    given = floats(random, n * n)
    result = [value for column in range(n) for value in given[column::n]]
    return Launch("2,2", "32,8", [Buffer("f", given), Buffer("f", expected=result), f"i32={n}"])
