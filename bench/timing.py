"""Runs a command, and finds what it cost."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEDDLE = ROOT / "build/bin/heddle"
TARGETS = ("sm_90", "gfx1100")
NO_CACHES = {"HEDDLE_CACHE": "off", "CUDA_CACHE_DISABLE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}


class BenchmarkError(Exception):
    """A tool is missing, or has failed."""


@dataclass(frozen=True)
class Run:
    seconds: float  # Of CPU time, with that of all threads and children.
    output: str


def find_program(name: str) -> Path:
    path = shutil.which(name)
    if path is None:
        raise BenchmarkError(f"{name} is missing")
    return Path(path)


def run(*command: object, variables: Mapping[str, str] | None = None) -> Run:
    words = [str(word) for word in command]
    find_program(words[0])
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(words, stdout=log, stderr=log, env={**os.environ, **NO_CACHES, **(variables or {})})
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if child.returncode != 0:
        raise BenchmarkError(f"{Path(words[0]).name} exited with {child.returncode}: {output[-500:].strip()}")
    return Run(usage.ru_utime + usage.ru_stime, output)


def best_run(*command: object, budget: float = 0.5, most: int = 5) -> Run:
    """The cheapest of as many runs as fit in `budget` seconds, since a short one is easily disturbed."""
    runs = [run(*command)]
    while len(runs) < most and sum(each.seconds for each in runs) < budget:
        runs.append(run(*command))
    return min(runs, key=lambda each: each.seconds)
