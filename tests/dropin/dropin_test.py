"""What the tests of both stand-ins share. HEDDLE_BUILD names the build folder."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["HEDDLE_BUILD"]).resolve()
HEDDLE = BUILD / "bin/heddle"
needs_toolkit = unittest.skipUnless(shutil.which("nvcc") and shutil.which("ptxas"), "the CUDA toolkit is not installed")

# What stands in for the program `heddle`, and what the log should then say.
FAULTS = {
    "echo 'heddle: internal error: planted' >&2; exit 3": "internal error: planted",
    "kill -SEGV $$": "Heddle crashed: Segmentation fault",
    "exec sleep 100": "longer than HEDDLE_TIMEOUT",
    'echo 999 short > "$2/reply"': "cut short",
    "exit 0": "cannot read",
}


class DropinTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "tmp").mkdir()
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("HEDDLE_")}
        self.environment |= {
            "HEDDLE_LOG": str(self.folder / "log"),
            "HEDDLE_CACHE_DIR": str(BUILD / "tests/dropin/cache"),
            "TMPDIR": str(self.folder / "tmp"),
        }

    def tearDown(self) -> None:
        self.assertEqual(list((self.folder / "tmp").glob("heddle*")), [], "temporary files are left")

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def call(self, *command: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in command]
        result = subprocess.run(words, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def take_log(self) -> str:
        log = self.folder / "log"
        text = log.read_text() if log.exists() else ""
        log.unlink(missing_ok=True)
        return text

    def execute(self, ptx: str, kernel: str, count: int, *arguments: str) -> list[int]:
        """Runs the PTX as it is, in one block of `count` threads, whose first argument is a word for each."""
        self.write("run.ptx", ptx)
        launch = ["--kernel", kernel, "--grid", 1, "--block", count, f"out=-:u32:{count}"]
        return [int(word) for word in self.call(HEDDLE, "run", "run.ptx", "-O0", *launch, *arguments).stdout.split()]

    def copy_beside_faulty_heddle(self, stand_in: str, fault: str) -> Path:
        """A stand-in finds `heddle` from its own place, so a copy of it runs the script that is put there."""
        self.environment["HEDDLE_TIMEOUT"] = "0.2" if "sleep" in fault else "100"
        self.write("faulty/bin/heddle", f"#!/bin/sh\n{fault}\n")
        copy = self.folder / "faulty" / stand_in
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / stand_in, copy)
        return copy
