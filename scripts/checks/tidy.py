"""Run clang-tidy in parallel on every file of an up-to-date build, or on those under the given paths.

A file that passed is skipped until it, a header that it includes, its flags, the checks or clang-tidy change.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heddle" / "clang-tidy"
TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files_read() -> dict[Path, list[Path]]:
    """For each source file, all that its last compilation read. Ninja lists the source first."""
    records = output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n")
    lists = [[BUILD / line.strip() for line in record.splitlines() if line.startswith(" ")] for record in records]
    return {paths[0].resolve(): paths for paths in lists if paths}


def fingerprint(setup: str, command: str, inputs: list[Path]) -> str:
    parts = [setup, command.replace(str(ROOT), ""), *map(digest_of, inputs)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def passes(source: Path, mark: Path | None) -> bool:
    if mark and mark.exists():
        return True
    result = subprocess.run([TIDY, "--quiet", "-p", BUILD, source], check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    elif mark:
        mark.touch()
    return result.returncode == 0


def main() -> int:
    chosen = [Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT / "src", ROOT / "tests"]
    setup = output_of(TIDY, "--version").split("Host CPU")[0] + digest_of(ROOT / ".clang-tidy")
    inputs = files_read()
    marks: dict[Path, Path | None] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if any(map(source.is_relative_to, chosen)):
            marks[source] = PASSED / fingerprint(setup, entry["command"], inputs[source]) if source in inputs else None

    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))) as pool:
        results = list(pool.map(passes, marks, marks.values()))
    print(f"{sum(results)} of {len(results)} files pass clang-tidy")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
