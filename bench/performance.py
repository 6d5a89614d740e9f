#!/usr/bin/env python3
"""Measures Heddle beside LLVM, NVRTC, ACO and PoCL, and rewrites the tables and the chart of docs/performance.md."""

import argparse
import datetime
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from aco import beside_aco
from compilers import Timer
from executor import compare_cold_start, compare_kernels
from rows import Row, Times, chart, comparison_table, duration, ratio, table
from scaling import GROWTH, measure_growth
from timing import HEDDLE, NO_CACHES, ROOT, TARGETS, BenchmarkError

PAGE = ROOT / "docs/performance.md"
PACKAGES = "glslang-tools hashcat libvulkan-dev llvm-22 mesa-vulkan-drivers pocl-opencl-icd time"


def beside_pocl(timer: Timer) -> Iterator[Row]:
    library = timer.heddle.parents[1] / "lib/libheddle-opencl.so"
    for each in compare_kernels(library, threads=1):
        yield Row("PoCL", f"running {each.name}", Times(each.pocl.cpu, each.heddle.cpu))
    start = compare_cold_start(library, threads=1)
    yield Row("PoCL", start.name, Times(start.pocl.cpu, start.heddle.cpu))


PEERS: dict[str, Callable[[Timer], Iterator[Row]]] = {
    "LLVM": Timer.beside_llvm,
    "NVRTC": Timer.beside_nvrtc,
    "ACO": beside_aco,
    "PoCL": beside_pocl,
}


def peers_section(timer: Timer) -> str:
    rows, notes = [], ""
    for name, measure in PEERS.items():
        try:
            for row in measure(timer):
                print(f"{row.peer}: {row.work}: {ratio(row.times.speedup)}", file=sys.stderr)
                rows.append(row)
        except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            notes += f"\nThe comparison with {name} did not finish.\n"
    PAGE.with_suffix(".svg").write_text(chart(rows))
    return f"![The speed-ups of the table below](performance.svg)\n\n{comparison_table(rows)}{notes}"


def small_section(timer: Timer) -> str:
    lines = [[name, *map(duration, seconds)] for name, seconds in timer.small_kernel()]
    lines.append(["CUDA, in `nvcc -ptx`", duration(timer.small_kernel_in_nvcc()), ""])
    return table(["Input", *(f"`{target}`" for target in TARGETS)], lines)


def scaling_section(timer: Timer) -> str:
    lines: dict[str, list[str]] = {}
    for row in measure_growth(timer.heddle):
        cells = lines.setdefault(row.shape.name, [f"{GROWTH * row.shape.size:,} {row.shape.name}"])
        cells += [
            f"{duration(row.large.seconds)}, {ratio(row.time)}",
            f"{row.large.megabytes:.0f} MB, {ratio(row.memory)}",
        ]
    heading = [f"{kind} for `{target}`" for target in TARGETS for kind in ("Time", "Memory")]
    return table(["The larger input", *heading], lines.values())


SECTIONS = {"peers": peers_section, "small": small_section, "scaling": scaling_section}


def provenance() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    return f"Measured on {datetime.date.today()}, on {machine}.\n"


def replace_section(name: str, text: str) -> None:
    start, end = f"<!-- {name}: written by bench/performance.py -->\n", "<!-- end -->"
    before, rest = PAGE.read_text().split(start)
    PAGE.write_text(before + start + text + rest[rest.index(end) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", type=Path, default=HEDDLE)
    parser.add_argument("--only", action="append", choices=SECTIONS, help="a section to measure; may be repeated")
    parser.add_argument("--full", action="store_true", help="compile every module of the suite")
    options = parser.parse_args()
    subprocess.run([ROOT / "scripts/install-packages", *PACKAGES.split()], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= NO_CACHES | {"HEDDLE_CACHE_DIR": f"{scratch}/cache"}
        timer = Timer(options.heddle.resolve(), Path(scratch), options.full)
        for name in options.only or SECTIONS:
            text = f"{SECTIONS[name](timer)}\n{provenance()}"
            print(text)
            replace_section(name, text)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
