#!/usr/bin/env python3
"""Checks that ten times the input costs at most thirteen times the time and memory."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from shapes import SHAPES, Shape
from timing import HEDDLE, TARGETS, BenchmarkError, run

GROWTH = 10
LIMIT = 13
MOST_ROUNDS = 5
SECONDS_FOR_LARGE = 2


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Growth:
    shape: Shape
    target: str
    large: Cost
    time: float  # Both less what the smallest input costs, so that starting the program hides nothing.
    memory: float

    def is_linear(self) -> bool:
        return max(self.time, self.memory) <= LIMIT


def compile_input(heddle: Path, source: Path, target: str) -> Cost:
    command = (heddle, "compile", source, "--target", target, "-j1", "-o", source.with_name("output"))
    # A child of this process would count as having had all of its memory.
    result = run("time", "--format=%M", *command)
    return Cost(result.seconds, int(result.output.split()[-1]) / 1024)


def mean(costs: list[Cost]) -> Cost:
    return Cost(fmean(cost.seconds for cost in costs), fmean(cost.megabytes for cost in costs))


def compare(heddle: Path, shape: Shape, sources: list[Path], target: str) -> Growth:
    """Each large run stands between small ones, so that the machine's other work weighs on both alike."""
    least_runs: list[Cost] = []
    small_runs: list[Cost] = []
    large_runs: list[Cost] = []
    while len(large_runs) < MOST_ROUNDS and sum(cost.seconds for cost in large_runs) < SECONDS_FOR_LARGE:
        least_runs.append(compile_input(heddle, sources[0], target))
        small_runs += [compile_input(heddle, sources[1], target) for _ in range(2)]
        large_runs.append(compile_input(heddle, sources[2], target))
        small_runs += [compile_input(heddle, sources[1], target) for _ in range(2)]
    least, small, large = map(mean, (least_runs, small_runs, large_runs))
    time = (large.seconds - least.seconds) / (small.seconds - least.seconds)
    memory = (large.megabytes - least.megabytes) / (small.megabytes - least.megabytes)
    return Growth(shape, target, large, time, memory)


def measure_growth(heddle: Path, only: str = "") -> Iterator[Growth]:
    for shape in (each for each in SHAPES if re.search(only, each.name)):
        with tempfile.TemporaryDirectory() as folder:
            sources = []
            for size in (shape.least, shape.size, GROWTH * shape.size):
                sources.append(Path(folder) / f"{size}{shape.suffix}")
                sources[-1].write_text(shape.text(size))
            yield from (compare(heddle, shape, sources, target) for target in TARGETS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", type=Path, default=HEDDLE)
    parser.add_argument("--only", default="", help="a regular expression for the shapes' names")
    options = parser.parse_args()
    failed = False
    for row in measure_growth(options.heddle, options.only):
        print(
            f"{GROWTH * row.shape.size:6} {row.shape.name:32}{row.target:8}{row.large.seconds:7.2f} s{row.time:6.1f}x"
            f"{row.large.megabytes:7.0f} MB{row.memory:6.1f}x{'' if row.is_linear() else '  too much'}",
            flush=True,
        )
        failed |= not row.is_linear()
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
