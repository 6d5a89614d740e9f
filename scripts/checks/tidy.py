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


def files_read() -> dict[str, list[Path]]:
    """For each object file, all that its last compilation read."""
    records = output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n")
    lists = [record.splitlines() for record in records if record.strip()]
    return {first.split(": #deps")[0]: [BUILD / line.strip() for line in rest] for first, *rest in lists}


def fingerprint(setup: str, command: str, inputs: list[Path]) -> str:
    # A precompiled header holds paths, and nothing that the other inputs do not.
    digests = [digest_of(path) for path in inputs if path.suffix != ".pch"]
    parts = [setup, command.replace(str(ROOT), ""), *digests]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def passes(source: Path, mark: Path | None) -> bool:
    command = [TIDY, "--quiet", "-p", str(BUILD), str(source)]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    elif mark:
        mark.touch()
    return result.returncode == 0


def check(marks: dict[Path, Path | None]) -> int:
    """Returns how many of the files fail."""
    pending = [source for source, mark in marks.items() if not (mark and mark.exists())]
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(lambda source: passes(source, marks[source]), pending)).count(False)


def main() -> int:
    chosen = [Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT / "python", ROOT / "src", ROOT / "tests"]
    setup = output_of(TIDY, "--version").split("Host CPU")[0] + digest_of(ROOT / ".clang-tidy")
    inputs = files_read()
    marks: dict[Path, Path | None] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if any(map(source.is_relative_to, chosen)):
            read = inputs.get(entry["command"].split(" -o ")[1].split(" -c ")[0])
            marks[source] = PASSED / fingerprint(setup, entry["command"], read) if read else None

    PASSED.mkdir(parents=True, exist_ok=True)
    failures = check(marks)
    print(f"{len(marks) - failures} of {len(marks)} files pass clang-tidy")
    return 0 if marks and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
