"""Compiles and runs each case for each target, and checks that docs/supported.md says what happened.

A wrong result, a crash and a refusal that names no line are failures, whatever the table says.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import SECTIONS, THREADS, Case

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "supported.md"
TARGETS = ("sm_90", "gfx1030", "gfx1100", "gfx1200", "gfx942")
NEEDING_TOOLKIT = ("CUDA C++", "HIP")
INPUT_IS_AT_FAULT = 1


def heddle(program: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode in (0, INPUT_IS_AT_FAULT), done.stderr
    return done


def outcome(program: Path, case: Case, source: Path, target: str) -> str:
    where = f"{case.name} ({case.suffix}) for {target}"
    compiled = heddle(program, "compile", source, "--target", target, "-o", source.with_suffix(".out"))
    if compiled.stderr:
        assert re.search(rf"{re.escape(source.name)}:\d+", compiled.stderr), f"{where}: no line in {compiled.stderr}"
        return "refused" if compiled.returncode else "warning"
    launch = ("--kernel", "k", "--grid", "1", "--block", str(THREADS), "--timeout", "20", f"out=-:i32:{THREADS}")
    ran = heddle(program, "run", source, "--target", target, *launch)
    if re.search("cannot run|does not define", ran.stderr):
        return "compiles"
    expected = case.printed + " ".join(str(case.expected(t)) for t in range(THREADS))
    assert ran.stdout.split() == expected.split(), f"{where}:\n{ran.stderr}got      {ran.stdout}expected {expected}"
    return "runs"


def row(program: Path, case: Case) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / f"case{case.suffix}"
        source.write_text(case.source)
        return f"| {case.name} | {' | '.join(outcome(program, case, source, target) for target in TARGETS)} |\n"


def with_tables(program: Path, page: str) -> str:
    head = f"| Feature | {' | '.join(f'`{target}`' for target in TARGETS)} |\n|{'---|' * (len(TARGETS) + 1)}\n"
    for title, cases in SECTIONS.items():
        if title in NEEDING_TOOLKIT and shutil.which("nvcc") is None:
            print(f"{title} is left out: it needs the CUDA toolkit")
            continue
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            rows = "".join(pool.map(lambda case: row(program, case), cases))
        old = re.search(rf"^## {re.escape(title)}\n\n((?:\|.*\n)*)", page, re.MULTILINE)
        assert old, f"{PAGE.name} has no section for {title}"
        page = page[: old.start(1)] + head + rows + page[old.end(1) :]
    return page


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", type=Path, default=ROOT / "build" / "bin" / "heddle")
    parser.add_argument("--update", action="store_true", help="rewrite the tables")
    options = parser.parse_args()
    old = PAGE.read_text()
    new = with_tables(options.heddle, old)
    if options.update:
        PAGE.write_text(new)
        return 0
    sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), "the page", "now"))
    return int(new != old)


if __name__ == "__main__":
    sys.exit(main())
