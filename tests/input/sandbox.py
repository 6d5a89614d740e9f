"""Runs the program that the variable HEDDLE names in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HEDDLE = str(Path(os.environ["HEDDLE"]).resolve())
TARGET = ("--target", "sm_90")
needs_ptxas = unittest.skipUnless(shutil.which("ptxas"), "ptxas is not installed")

PTX = """.version 7.8
.target sm_90
.address_size 64
.visible .entry k(.param .u64 out) {
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out];
  st.global.u32 [%rd0], 1234;
  ret;
}
"""
SPIN = "kernel void k(volatile global int *p) {\n  while (p[0] == 0)\n    p[1] += 1;\n}\n"


class SandboxTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, contents: str | bytes) -> str:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def heddle(self, *words: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        result = subprocess.run([HEDDLE, *words], cwd=self.folder, text=True, errors="replace", **options)
        self.assertEqual(result.returncode, status, f"{words}: {(result.stderr or '')[:1000]}")
        return result

    def compile(self, *words: str, **options: Any) -> str:
        result = self.heddle("compile", *TARGET, *words, **options)
        self.assertEqual(result.stderr, "")
        return result.stdout
