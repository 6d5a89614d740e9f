"""Runs the program that the variable HEDDLE names in a folder of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HEDDLE = str(Path(os.environ["HEDDLE"]).resolve())
needs_toolkit = unittest.skipUnless(shutil.which("nvcc"), "the CUDA toolkit is not installed")


def tool(*words: str | Path, folder: Path) -> str:
    result = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    return result.stdout


class HeddleTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, contents: str | bytes) -> None:
        (self.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def tool(self, line: str) -> str:
        return tool(*line.split(), folder=self.folder)

    def attempt(self, line: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [HEDDLE, *line.split()], cwd=self.folder, capture_output=True, text=True, errors="replace"
        )

    def heddle(self, line: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = self.attempt(line)
        self.assertEqual(result.returncode, status, f"{line}: {result.stderr}")
        return result

    def json(self, line: str, status: int = 0) -> Any:
        return json.loads(self.heddle(f"{line} --json", status).stdout)
