"""Run finished code with `heddle run`, check its results, and count what it executes."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

from peer import BenchmarkError, run
from workloads import Buffer, Launch

Counts = dict[str, int]
Results = list[Sequence[float]]

TOLERANCE = 1e-4  # For floats, as a part of the largest in their buffer.
COUNTED = re.compile(r"^\s*(@!?%\w+\s+)?(?:(bra|brx)\b|(?:ld|ldu|st|atom|red)\.(?!param))", re.MULTILINE)
END = re.compile(r"^\s*(@!?%\w+\s+)?(?:ret|exit);", re.MULTILINE)


def with_counter(ptx: str) -> str:
    """Make a kernel add to a last parameter the loads, stores and branches that each thread executes.

    An access under a predicate counts where that holds, and a branch whether it is taken or not.
    """
    if re.search(r"^\s*call\b", ptx, re.MULTILINE):
        raise BenchmarkError("the PTX has a call, in which nothing would be counted")
    ptx = COUNTED.sub(lambda it: f"\n{'' if it[2] else it[1] or ''}add.u64 %counted, %counted, 1;{it[0]}", ptx)
    ptx = END.sub(lambda it: f"\n{it[1] or ''}red.global.add.u64 [%counter], %counted;{it[0]}", ptx)
    start = ".reg .u64 %counter, %counted; ld.param.u64 %counter, [counter]; mov.u64 %counted, 0;"
    return re.sub(r"(\.entry[^)]*)(\)[^{]*\{)", rf"\1, .param .u64 counter\2\n{start}", ptx)


def check_agreement(what: str, launch: Launch, ours: Results, theirs: Results) -> None:
    for position, (argument, a, b) in enumerate(zip(launch.arguments, ours, theirs, strict=True)):
        is_float = isinstance(argument, Buffer) and argument.code == "f"
        slack = TOLERANCE * max(map(abs, b), default=0) if is_float else 0
        for index, (x, y) in enumerate(zip(a, b, strict=True)):
            if not abs(x - y) <= slack:
                raise BenchmarkError(f"{what} differ in element {index} of argument {position}: {x} and {y}")


def host_results(launch: Launch) -> Results:
    return [argument.expected if isinstance(argument, Buffer) else () for argument in launch.arguments]


def spell(argument: Buffer | str, file: Path) -> str:
    if isinstance(argument, str):
        return argument
    values = argument.given or [0] * len(argument.expected)
    file.write_bytes(struct.pack(f"<{len(values)}{argument.code}", *values))
    return f"inout={file}:{file}"


def read_back(argument: Buffer | str, file: Path) -> Sequence[float]:
    if isinstance(argument, str) or not argument.expected:
        return ()
    return struct.unpack(f"<{len(argument.expected)}{argument.code}", file.read_bytes())


def execute(heddle: Path, code: Path, kernel: str, launch: Launch, scratch: Path) -> tuple[Counts, Results]:
    files = [scratch / f"argument{position}" for position in range(len(launch.arguments))]
    words = ["--kernel", kernel, "--grid", launch.grid, "--block", launch.block, *map(spell, launch.arguments, files)]
    if code.suffix == ".ptx":
        counting = scratch / "counting.ptx"
        counting.write_text(with_counter(code.read_text()))
        counts = {"accesses and branches": int(run(heddle, "run", counting, "-O0", *words, "out=-:u64:1"))}
    else:
        printed = run(heddle, "run", code, "--stats", *words)
        found = {name: int(count) for name, count in re.findall(r"^(.+): (\d+)$", printed, re.MULTILINE)}
        working = found["warp instructions"] - found["waits"] - found["hints"]
        counts = {"instructions": working, "waits for a load": found["waits for a load"]}
    return counts, list(map(read_back, launch.arguments, files))
