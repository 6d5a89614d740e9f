"""An installed Heddle: the one in HEDDLE_PREFIX, or else the build in HEDDLE_BUILD, installed and then moved."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FROM_C = ".target sm_90\n2.5 5 7.5 10\n"


def run(*words: object, **environment: object) -> str:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    result = subprocess.run(list(map(str, words)), env=variables, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        raise AssertionError(f"{words} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


class InstalledTest(unittest.TestCase):
    work: Path
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.work = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = Path(os.environ.get("HEDDLE_PREFIX", cls.work / "moved here")).resolve()
        if "HEDDLE_PREFIX" not in os.environ:
            run("cmake", "--install", os.environ["HEDDLE_BUILD"], "--prefix", cls.work / "installed")
            (cls.work / "installed").rename(cls.prefix)

    def test_a_cmake_project_builds_and_follows_headers(self) -> None:
        source = Path(shutil.copytree(ROOT / "examples/embedding", self.work / "a project"))
        build = self.work / "its build"
        strict = "-Wall -Wextra -Wpedantic -Werror"
        flags = [
            f"-DCMAKE_PREFIX_PATH={self.prefix}",
            f"-DCMAKE_C_FLAGS=-std=c99 {strict}",
            f"-DCMAKE_CXX_FLAGS={strict}",
        ]
        run("cmake", "-GNinja", "-S", source, "-B", build, *flags)
        run("cmake", "--build", build)
        self.assertEqual(run(build / "from_c"), FROM_C)
        self.assertEqual(run(build / "from_cpp"), "count<int>(int*, int) may have 1024 threads\n7 to 37\n")
        self.assertEqual((build / "kernels/gfx1100/smooth.hsaco").read_bytes()[:4], b"\x7fELF")

        ptx = build / "kernels/sm_90/smooth.ptx"
        self.assertIn("no work to do", run("cmake", "--build", build))
        self.assertNotIn("41100000", ptx.read_text())
        (source / "include/weights.h").write_text("constant float weights[] = {9, 9, 9};")
        run("cmake", "--build", build)
        self.assertIn("41100000", ptx.read_text())

    def test_pkg_config_gives_the_flags(self) -> None:
        flags = run("pkg-config", "--cflags", "--libs", "heddle", PKG_CONFIG_PATH=self.prefix / "lib/pkgconfig")
        run("cc", ROOT / "examples/embedding/from_c.c", "-o", self.work / "from_c", *shlex.split(flags))
        self.assertEqual(run(self.work / "from_c", LD_LIBRARY_PATH=self.prefix / "lib"), FROM_C)

    def test_reads_its_own_copy_of_clangs_headers_even_through_a_link(self) -> None:
        link = self.work / "link"
        link.symlink_to(self.prefix / "bin/heddle")
        (self.work / "a.cl").write_text("kernel void k(global float *x) { *x = sin(*x); }")
        (self.work / "a.cu").write_text("__global__ void k(int *x) { *x = threadIdx.x; }")
        for words in ([self.work / "a.cl"], [self.work / "a.cu", "-xnvrtc"]):
            run(link, "compile", *words, "--target", "sm_90", "-o", self.work / "a.ptx", "-MD")
            rule = (self.work / "a.d").read_text().replace("\\ ", " ")
            self.assertIn(f"{self.prefix}/lib/heddle/clang/", rule)
            self.assertNotIn("/llvm-", rule)

    def test_the_stand_in_for_nvrtc_finds_the_program(self) -> None:
        script = """if True:
            import sys, call_nvrtc
            job = call_nvrtc.Job('extern "C" __global__ void found() {}', ["-arch=compute_90"])
            print(call_nvrtc.compile_with(sys.argv[1], job, {"HEDDLE_NVRTC": "none"}).ptx)"""
        library = self.prefix / "lib/heddle/libnvrtc.so"
        self.assertIn(".entry found", run(sys.executable, "-B", "-c", script, library, PYTHONPATH=ROOT / "scripts"))

    def test_the_manual_page_has_every_option(self) -> None:
        (path,) = (self.prefix / "share/man/man1").glob("heddle.1*")
        page = run("gzip", "--decompress", "--force", "--stdout", path).replace("\\-", "-")
        for command in ("compile", "report", "diff", "check", "run"):
            self.assertIn(f".SS {command}\n", page)
            for option in re.findall(
                r"^  (-[-\w,]+)", run(self.prefix / "bin/heddle", command, "--help"), re.MULTILINE
            ):
                self.assertIn(f"\\fB\\&{option}", page)

    @unittest.skipUnless(Path("/usr/share/common-licenses").exists(), "the notices come from Debian's packages")
    def test_carries_notices(self) -> None:
        notices = self.prefix / "share/doc/heddle/notices"
        self.assertIn("LLVM", (notices / "llvm-22-dev").read_text())
        self.assertIn("Apache License", (notices / "common-licenses/Apache-2.0").read_text())
