"""`--never-worse`, heddle-ptxas and `heddle launch`. A mock of ptxas gives the figures that a test must choose."""

import re
import shutil
import sys
from pathlib import Path

from dropin_test import BUILD, FAULTS, HEDDLE, ROOT, DropinTest, needs_toolkit

STAND_IN = BUILD / "bin/heddle-ptxas"
MIXED = Path(__file__).with_name("mixed.ptx").read_text()
SOBOL = ROOT / "examples/dropin/cmake/sobol.cu"

# Its cubin is its arguments and the PTX. FIGURES maps a kernel to its stack, registers and shared memory once replaced.
MOCK_PTXAS = f"""#!{sys.executable} -IS
import os, sys
words = sys.argv[1:]
if words == ["--version"]:
    sys.exit(print("Cuda compilation tools, release 13.0, V13.0.1"))
ptx = open(next(word for word in words if word.endswith(".ptx"))).read()
new = ptx.partition("// Optimised by Heddle")[2]
if new and "REJECTS" in os.environ:
    sys.exit("ptxas input.ptx, line 1; error   : planted")
figures = eval(os.environ.get("FIGURES", "{{}}"))
for name in ("first", "second") * ("-v" in words):
    key = name if f".entry {{name}}(" in new else f"old {{name}}" if new else ""
    stack, registers, shared = figures.get(key, (16, 40, 0))
    print(f"ptxas info    : Compiling entry function '{{name}}' for 'sm_90'\\n    {{stack}} bytes stack frame\\n"
          f"ptxas info    : Used {{registers}} registers, {{shared}} bytes smem", file=sys.stderr)
print("ptxas warning : mock", file=sys.stderr)
open(words[words.index("-o") + 1], "w").write(" ".join(words) + "\\n" + ptx)
"""


def replaced(ptx: str) -> list[str]:
    return re.findall(r"\.entry (\w+)", ptx.partition("// Optimised by Heddle")[2])


def sobol_points(count: int) -> list[int]:
    """In dimension 1, whose direction numbers follow from the polynomial x + 1."""
    directions = [1 << 31]
    while len(directions) < 32:
        directions.append(directions[-1] ^ directions[-1] >> 1)
    points = [0] * count
    for n in range(count):
        for bit, direction in enumerate(directions):
            points[n] ^= (n + 1 >> bit & 1) * direction
    return points


class WithMock(DropinTest):
    def setUp(self) -> None:
        super().setUp()
        self.mock = self.write("mock/ptxas", MOCK_PTXAS)
        self.environment["HEDDLE_PTXAS"] = str(self.mock)
        self.input = self.write("mixed.ptx", MIXED)

    def never_worse(self, *flags: str, **figures: tuple[int, int, int]) -> str:
        self.environment["FIGURES"] = repr({name.replace("_", " "): each for name, each in figures.items()})
        words = ["mixed.ptx", "--target", "sm_90", "--never-worse", "--ptxas", self.mock, *flags]
        return self.call(HEDDLE, "compile", *words).stdout

    def assert_passed_on(self, *flags: str, reason: str, program: Path = STAND_IN) -> None:
        words = ["-arch=sm_90", *flags, "mixed.ptx", "-o", "out"]
        warning = self.call(program, *words).stderr
        self.assertEqual((self.folder / "out").read_text(), " ".join(words) + "\n" + self.input.read_text())
        self.assertRegex(warning, f"^heddle-ptxas: warning: .*{reason}")
        self.assertRegex(self.take_log(), f"first: passed on: .*{reason}.*\n.*second: passed on")

    def test_every_mixture_computes_the_same(self) -> None:
        worse = (24, 40, 0)
        for figures, expected in (({}, "first second"), ({"first": worse}, "second"), ({"second": worse}, "first")):
            ptx = self.never_worse(**figures)
            self.assertEqual(replaced(ptx), expected.split())
            self.assertEqual(self.execute(ptx, "first", 1, "u32=5"), [7 * 20 + 1005 + 1])
            self.assertEqual(self.execute(ptx, "second", 1), [100 + 20])
        self.assertEqual(self.never_worse(first=worse, second=worse), MIXED)

    def test_occupancy_decides_and_not_the_count_of_registers(self) -> None:
        # `first` allows blocks of 64 threads at most, and 32 of those fill a multiprocessor with 32 registers each.
        self.assertEqual(replaced(self.never_worse(first=(0, 41, 0), second=(0, 33, 0))), ["second"])
        self.assertEqual(replaced(self.never_worse(first=(0, 40, 100), second=(0, 32, 40_000))), ["first"])

    def test_a_change_that_harms_another_kernel_is_undone(self) -> None:
        self.assertEqual(self.never_worse(second=(24, 40, 0), old_second=(32, 40, 0)), MIXED)

    def test_all_but_the_bodies_stays(self) -> None:
        ptx = self.never_worse()
        self.assertIn(MIXED[: MIXED.index(".entry first")], ptx)
        self.assertIn(MIXED[MIXED.index("// Declared after") :], ptx)
        self.assertIn('\n.entry first(.param .u64 $param0, .param .u32 $param1) .maxntid 64, 1, 1 .pragma "', ptx)
        self.assertRegex(ptx, r"\$param1\).*{\s*\.shared .* own\[4\];")

    def test_lines_keep_their_files(self) -> None:
        new = self.never_worse().partition("// Optimised by Heddle")[2]
        self.assertRegex(new, r"\.loc 3 31 1\n\s*ld\.global\S* %r\d+, \[extra\]")
        self.assertRegex(new, r"\.loc 7 12 3\n\s*st\.")
        self.assertEqual(set(re.findall(r"\.loc (\d+)", new)), {"3", "7"})

    def test_a_weak_function_is_inlined_only_if_no_linker_follows(self) -> None:
        self.assertNotIn("hook", self.never_worse().partition("// Optimised by Heddle")[2])
        self.assertIn("hook", self.never_worse("-Xptxas", "-c").partition("// Optimised by Heddle")[2])

    def test_a_debug_target_stays(self) -> None:
        text = MIXED.replace(".target sm_80", ".target sm_80, debug")
        self.input.write_text(text)
        self.assertEqual(self.never_worse(), text)

    def test_wrong_usage(self) -> None:
        self.write("k.cl", "kernel void k() {}")
        for words in ("k.cl", "mixed.ptx --emit ir", "mixed.ptx --kernel first", "mixed.ptx -Xptxas -g"):
            self.call(HEDDLE, "compile", *words.split(), "--target", "sm_90", "--never-worse", status=2)

    def test_the_stand_in_logs_each_kernel_and_leaves_its_input(self) -> None:
        self.environment["FIGURES"] = repr({"first": (0, 24, 0), "second": (16, 64, 0)})
        result = self.call(
            STAND_IN, "-m64", "-O2", "--gpu-name", "sm_90", "-maxrregcount", 64, "mixed.ptx", "-o", "out"
        )
        self.assertEqual(result.stderr, "ptxas warning : mock\n")
        words, _, ptx = (self.folder / "out").read_text().partition("\n")
        self.assertIn("--machine=64 --opt-level=2 --maxrregcount=64", words)
        self.assertEqual(replaced(ptx), ["first"])
        self.assertEqual(self.input.read_text(), MIXED)
        self.assertEqual(
            self.take_log().replace("heddle-ptxas: mixed.ptx for sm_90: ", "").splitlines(),
            [
                "first: improved: stack 16 -> 0 bytes, registers 40 -> 24",
                "second: passed on: Heddle's has lower occupancy: stack 16 -> 16 bytes, registers 40 -> 64",
            ],
        )
        self.assertIn("Used 24 registers", self.call(STAND_IN, "-v", "-arch=sm_90", "mixed.ptx", "-o", "out").stderr)

    def test_what_is_not_handled_is_passed_on(self) -> None:
        self.assert_passed_on("-g", reason="debug build")
        self.assert_passed_on("-O0", reason="debug build")
        self.assert_passed_on("-dlcm=cg", reason="option '-dlcm=cg'")
        self.environment["REJECTS"] = ""
        self.assert_passed_on(reason="ptxas rejects Heddle's PTX")
        self.input.write_text(MIXED.replace(".address_size 64", ".address_size 32"))
        self.assert_passed_on(reason="address size")

    def test_a_fault_in_heddle_does_not_fail_the_build(self) -> None:
        for fault, reason in FAULTS.items():
            self.assert_passed_on(reason=reason, program=self.copy_beside_faulty_heddle("bin/heddle-ptxas", fault))
        (self.folder / "faulty/bin/heddle").unlink()
        self.assert_passed_on(reason="cannot run", program=self.folder / "faulty/bin/heddle-ptxas")

    def test_version_is_the_real_text_and_then_heddles(self) -> None:
        # It may itself come first on PATH, under the real name.
        del self.environment["HEDDLE_PTXAS"]
        (self.folder / "ptxas").symlink_to(STAND_IN)
        self.environment["PATH"] = f"{self.folder}:{self.mock.parent}"
        lines = self.call("ptxas", "--version").stdout.splitlines()
        heddle = self.call(HEDDLE, "--version").stdout.strip().capitalize()
        self.assertEqual(lines, ["Cuda compilation tools, release 13.0, V13.0.1", heddle])

    def test_launch_runs_another_compiler_as_it_is(self) -> None:
        result = self.call(HEDDLE, "launch", self.write("cc", '#!/bin/sh\necho "$@"\nexit 7\n'), "-O2", "-h", status=7)
        self.assertEqual(result.stdout, "-O2 -h\n")
        self.assertIn("compiling without Heddle", result.stderr)
        self.call(HEDDLE, "launch", status=2)
        self.call(HEDDLE, "launch", "./missing", status=2)


@needs_toolkit
class WithToolkit(DropinTest):
    def symbols(self, cubin: str) -> list[tuple[str, ...]]:
        """The type, binding and name of each, less the sections and those that a linker need not see."""
        table = self.call("llvm-readelf-22", "--symbols", "--wide", cubin).stdout
        rows = re.findall(r"\d+ (FUNC|OBJECT|<.*?>: \d+) +(\w+) .* (\S+)$", table, re.M)
        return sorted(row for row in rows if row[1] != "LOCAL" or row[2] in ("first", "base", "extra"))

    def test_relocatable_code_keeps_its_symbols_and_lines(self) -> None:
        self.write("mixed.ptx", MIXED + ".section .debug_info { .b64 $L__first }\n")
        for program, output in ((shutil.which("ptxas"), "old"), (STAND_IN, "new")):
            self.assertEqual(self.call(program, "-arch=sm_90", "-c", "-lineinfo", "mixed.ptx", "-o", output).stderr, "")
        self.assertNotIn("passed on", self.take_log())
        self.assertEqual(self.symbols("new"), self.symbols("old"))
        self.assertIn(("FUNC", "LOCAL", "first"), self.symbols("new"))
        self.assertIn(b"late.cuh", (self.folder / "new").read_bytes())

    def test_invalid_input_fails_as_in_ptxas(self) -> None:
        self.write("bad.ptx", MIXED.replace("sub.u32", "sub.b32"))
        self.assertIn("bad.ptx, line", self.call(STAND_IN, "-arch=sm_90", "bad.ptx", status=255).stderr)

    def test_launch_rewrites_nvccs_ptx_for_every_chip(self) -> None:
        codes = "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]"
        self.call(HEDDLE, "launch", "nvcc", codes, "--no-compress", "-MD", "-MF", "deps", "-fatbin", SOBOL, "-o", "out")
        # The second chip is compared with nvcc's PTX too, and not with what the first left.
        self.assertEqual(
            re.findall(r"for (\w+): sobol_store: improved: stack 640 -> 0", self.take_log()), ["sm_80", "sm_86"]
        )
        ptx = re.findall(rb"\.version [^\0]*", (self.folder / "out").read_bytes())[-1].decode()
        self.assertNotIn(".local", ptx)
        self.assertEqual(self.execute(ptx, "sobol_store", 40, "u32=1"), sobol_points(40))
        headers = (self.folder / "deps").read_text().partition(":")[2].replace("\\\n", "").split()
        self.assertIn(str(SOBOL.with_suffix(".cuh")), headers)
        self.assertEqual([header for header in headers if not Path(header).exists()], [])

    def test_launch_never_rewrites_the_users_ptx(self) -> None:
        path = self.write("mixed.ptx", MIXED)
        self.call(HEDDLE, "launch", "nvcc", "-arch=sm_90", "-cubin", path)
        self.assertIn("second: ", self.take_log())
        self.assertEqual(path.read_text(), MIXED)

    def test_clang_assembles_through_the_stand_in(self) -> None:
        source = self.write("k.cu", 'extern "C" __attribute__((global)) void k(int* out) { *out = 1; }')
        flags = ["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", "-nocudainc", "-nocudalib", "-O2", "-g"]
        self.call("clang-22", *flags, "-w", f"--ptxas-path={STAND_IN}", "-c", source, "-o", "k.cubin")
        self.assertRegex(self.take_log(), "k: (compiled|improved)")
        self.assertIn(("FUNC", "GLOBAL", "k"), self.symbols("k.cubin"))

        self.call("clang-22", *flags, "-w", f"--ptxas-path={shutil.which('ptxas')}", "-c", source, "-o", "plain")
        crashing = self.copy_beside_faulty_heddle("bin/heddle-ptxas", "kill -SEGV $$")
        result = self.call("clang-22", *flags, "-w", f"--ptxas-path={crashing}", "-c", source, "-o", "crashed")
        self.assertIn("Heddle crashed", result.stderr)
        self.assertEqual((self.folder / "crashed").read_bytes(), (self.folder / "plain").read_bytes())
