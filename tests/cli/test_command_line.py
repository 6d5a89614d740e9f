"""The program that the variable HEDDLE names, used as a user would: exit statuses, diagnostics, files and reports."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HEDDLE = str(Path(os.environ["HEDDLE"]).resolve())
TARGET = ("--target", "sm_90")
needs_ptxas = unittest.skipUnless(shutil.which("ptxas"), "ptxas is not installed")

KERNELS = """
#ifndef VALUE
#define VALUE 1
#endif
constant int table[4] = {3, 1, 4, 1};
kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void flip(global int *out) {
  local int tile[64];
  const int id = get_local_id(0);
  tile[id] = table[out[id] & 3];
  barrier(CLK_LOCAL_MEM_FENCE);
  while (out[id] > 0) out[id] -= tile[63 - id];
}
"""

PTX = """// A comment comes first.
.version 7.8
.target sm_90
.address_size 64
.visible .entry spill(.param .u64 out, .param .u64 index) {
  .local .align 4 .b8 depot[1024];
  .reg .b64 %rd<5>;
  .reg .b32 %r<2>;
  ld.param.u64 %rd0, [out];
  ld.param.u64 %rd1, [index];
  mov.u64 %rd2, depot;
  add.s64 %rd3, %rd2, %rd1;
  st.local.u32 [%rd3], 5;
  ld.local.u32 %r0, [depot];
  st.global.u32 [%rd0], %r0;
  ret;
}
"""


class HeddleTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = dict(os.environ)
        self.write("k.cl", KERNELS)
        self.write("p.ptx", PTX)
        self.write("bad.cl", "kernel void k(global int *out) {\n  out[0] = missing;\n}\n")

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def hide_ptxas(self) -> None:
        self.environment |= {"PATH": str(self.folder), "CUDA_HOME": str(self.folder)}

    def heddle(self, *words: str, status: int = 0, given: str = "") -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [HEDDLE, *words], cwd=self.folder, env=self.environment, input=given, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, status, f"{words}: {result.stderr}")
        if status != 0:
            self.assertEqual(result.stdout, "")
        return result

    def compile(self, *words: str, given: str = "") -> str:
        return self.heddle("compile", *TARGET, *words, given=given).stdout


class UsageTest(HeddleTest):
    def test_help_and_version(self) -> None:
        self.assertRegex(self.heddle("--version").stdout, r"^heddle \d+\.\d+\.\d+\n$")
        for command in ("compile", "report", "run", "targets"):
            self.assertIn(f"  {command} ", self.heddle("--help").stdout)
            self.assertIn(f"Usage: heddle {command}", self.heddle(command, "--help").stdout)

    def test_targets_are_listed(self) -> None:
        names = [line.split()[0] for line in self.heddle("targets").stdout.splitlines()]
        self.assertLessEqual({"sm_30", "sm_90a", "sm_100f", "sm_121"}, set(names))

    def test_wrong_usage_is_status_2_and_names_the_fault(self) -> None:
        self.write("notes.txt", "nothing to compile")
        for line, named in {
            "": "no command",
            "frobnicate": "frobnicate",
            "compile k.cl": "--target",
            "compile --target sm_90": "INPUT",
            "compile k.cl --target sm_91": "sm_91",
            "compile k.cl --target sm_90 --frobnicate": "--frobnicate",
            "compile k.cl --target sm_90 --emit exe": "exe",
            "compile k.cl --target sm_90 -O7": "-O7",
            "compile k.cl --target sm_90 -D": "-D",
            "compile k.cl --target sm_90 -j many": "many",
            "compile k.cl --target sm_90 -x cobol": "cobol",
            "compile k.cl --target sm_90 --disable-pass nonesuch": "nonesuch",
            "compile k.cl --target sm_90 -o nowhere/k.ptx": "nowhere/k.ptx",
            "compile k.cl --target sm_90 --emit cubin --ptxas nonesuch": "nonesuch",
            "compile k.cl p.ptx --target sm_90 -o both.ptx": "one input",
            "compile absent.cl --target sm_90": "absent.cl",
            "compile notes.txt --target sm_90": "-x",
            "report k.cl --target sm_90 --as-is": "pass the PTX",
            "report k.cl --target sm_90 --block 0": "--block",
        }.items():
            self.assertIn(named, self.heddle(*line.split(), status=2).stderr, line)

    def test_an_unknown_language_lists_the_known(self) -> None:
        self.assertIn("-x takes", self.heddle("compile", "k.cl", "-x", "sycl", *TARGET, status=2).stderr)

    def test_a_crash_is_status_3(self) -> None:
        os.mkfifo(self.folder / "pipe.cl")
        command = [HEDDLE, "compile", "pipe.cl", *TARGET]
        # Opening the pipe waits until the program has started and opened it too.
        with (
            subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as child,
            (self.folder / "pipe.cl").open("w"),
        ):
            child.send_signal(signal.SIGSEGV)
            self.assertIn("report it", child.communicate()[1])
        self.assertEqual(child.returncode, 3)


class CompileTest(HeddleTest):
    def test_errors_have_positions(self) -> None:
        self.write("bad.ptx", PTX.replace("%r0, [depot]", "%r0, [nowhere]"))
        self.write("bad.ll", "define void @f() {\n  ret i32 %x\n}\n")
        for name, position in {"bad.cl": "2:12", "bad.ptx": r"14:\d+", "bad.ll": r"2:\d+"}.items():
            self.assertRegex(self.heddle("compile", name, *TARGET, status=1).stderr, rf"^{name}:{position}: error: ")

    def test_a_failure_leaves_the_earlier_output(self) -> None:
        output = self.write("out.ptx", "earlier")
        before = set(self.folder.iterdir())
        self.heddle("compile", "bad.cl", *TARGET, "-o", "out.ptx", status=1)
        self.assertEqual(output.read_text(), "earlier")
        self.compile("k.cl", "-o", "out.ptx")
        self.assertIn(".entry fill", output.read_text())
        self.assertEqual(set(self.folder.iterdir()), before)

    def test_output_goes_through_links_and_to_devices(self) -> None:
        (self.folder / "link.ptx").symlink_to("real.ptx")
        self.compile("p.ptx", "-o", "link.ptx")
        self.assertTrue((self.folder / "link.ptx").is_symlink())
        self.assertEqual((self.folder / "real.ptx").read_text(), self.compile("p.ptx", "-o", "/dev/stdout"))
        self.assertEqual(self.compile("p.ptx", "-o", "/dev/null"), "")
        self.assertTrue(Path("/dev/null").is_char_device())

    def test_the_language_of_standard_input_is_found(self) -> None:
        self.assertIn(".entry fill", self.compile("-", given=KERNELS))
        self.assertIn(".entry spill", self.compile("-", given=PTX))
        self.assertIn(".func f", self.compile("-", given="; A comment\ndefine void @f() {\n ret void\n}"))
        self.assertIn(".entry flip", self.compile("-", given=self.heddle("compile", "k.cl", "--emit", "ir").stdout))
        self.write("really_opencl.ll", KERNELS)
        self.assertIn(".entry fill", self.compile("-xopencl", "really_opencl.ll"))

    def test_flags_are_joined_or_separate_in_any_order(self) -> None:
        (self.folder / "headers").mkdir()
        self.write("headers/value.h", "#define VALUE 4242\n")
        wanted = self.compile("-DVALUE=4242", "k.cl")
        self.assertIn("4242", wanted)
        for line in (
            "k.cl -D VALUE=4242 -w -O3 -j 4 --emit asm",
            "-Iheaders k.cl -include value.h -j1 -std=CL1.2",
            "-DVALUE=1 -I headers -U VALUE -includevalue.h -cl-std=CL1.2 -- k.cl",
        ):
            self.assertEqual(self.compile(*line.split()), wanted, line)

    def test_kernels_are_chosen_by_glob(self) -> None:
        for globs, wanted in {("f*",): 2, ("fil?",): 1, ("fl[a-z]p",): 1, ("fill", "flip"): 2}.items():
            words = [word for glob in globs for word in ("--kernel", glob)]
            self.assertEqual(self.compile(*words, "k.cl").count(".entry"), wanted, globs)
        self.assertIn("fill, flip", self.heddle("compile", "k.cl", *TARGET, "--kernel", "flop", status=1).stderr)

    def test_run_compiles_only_its_kernel(self) -> None:
        text = PTX + ".visible .entry waits() { bar.sync 1, 64; ret; }"
        launch = ("--kernel", "spill", "--grid", "1", "--block", "1", "out=-:i32:1", "u64=0")
        (self.folder / "two.ptx").write_text(text)
        self.heddle("compile", "two.ptx", "--target", "gfx1100", status=1)
        self.assertEqual(self.heddle("run", "two.ptx", "--target", "gfx1100", *launch).stdout, "5\n")

    def test_several_inputs_are_written_in_turn_or_not_at_all(self) -> None:
        self.assertEqual(self.compile("k.cl", "p.ptx"), self.compile("k.cl") + self.compile("p.ptx"))
        self.heddle("compile", "k.cl", "bad.cl", *TARGET, status=1)

    def test_lines_do_not_change_the_code(self) -> None:
        lines = self.compile("k.cl", "-g").splitlines()
        code = [line for line in lines if not line.lstrip().startswith((".loc ", ".file "))]
        self.assertLess(len(code), len(lines))
        self.assertEqual(code, self.compile("k.cl").splitlines())

    def test_lines_do_not_change_amd_code(self) -> None:
        command = ("compile", "k.cl", "--target", "gfx1100", "--emit", "asm")
        lines = self.heddle(*command, "-g").stdout.splitlines()
        code = [line for line in lines if not line.lstrip().startswith((".loc ", ".file "))]
        self.assertLess(len(code), len(lines))
        self.assertEqual(code, self.heddle(*command).stdout.splitlines())

    def test_pass_switches_write_to_standard_error(self) -> None:
        result = self.heddle("compile", "k.cl", *TARGET, "--verify", "--time-passes", "--dump-after", "all")
        self.assertEqual(result.stdout, self.compile("k.cl"))
        self.assertGreater(result.stderr.count("// after "), 2)
        self.assertRegex(result.stderr, r"\d ms  emit")

    @needs_ptxas
    def test_a_cubin_is_made_by_ptxas(self) -> None:
        result = self.heddle("compile", "k.cl", *TARGET, "--emit", "cubin", "-Xptxas", "-v,-O1")
        self.assertIn("Compiling entry function 'fill'", result.stderr)
        self.assertEqual((self.folder / "k.cubin").read_bytes()[:4], b"\x7fELF")
        self.heddle("compile", "k.cl", *TARGET, "--emit", "cubin", "-Xptxas=--nonesuch", status=2)

    def test_a_cubin_needs_ptxas(self) -> None:
        self.hide_ptxas()
        self.assertIn("ptxas", self.heddle("compile", "k.cl", *TARGET, "--emit", "cubin", status=2).stderr)


class ReportTest(HeddleTest):
    def report(self, *words: str) -> dict[str, Any]:
        document = json.loads(self.heddle("report", *TARGET, "--json", *words).stdout)
        self.assertEqual((document["schema"], document["target"]), (1, "sm_90"))
        return {kernel["name"]: kernel for kernel in document["kernels"]}

    def check_figures(self, measured_by: str, spills: int | None) -> None:
        kernels = self.report("k.cl")
        fields = ("local_bytes", "shared_bytes", "constant_bytes", "spill_store_bytes", "max_threads")
        self.assertEqual([kernels["flip"][field] for field in fields], [0, 256, 16, spills, 64])
        self.assertEqual([kernels["fill"][field] for field in fields], [0, 0, 16, spills, 1024])
        self.assertIn(kernels["flip"]["registers"], range(5, 33))
        self.assertRegex(kernels["flip"]["measured_by"], measured_by)
        self.assertTrue(any(block["loop_depth"] and block["divergent_depth"] for block in kernels["flip"]["blocks"]))
        flat = {"name": "b0", "loop_depth": 0, "divergent_depth": 0, "uniform_depth": 0}
        self.assertEqual(kernels["fill"]["blocks"], [flat])
        self.assertEqual(self.report("p.ptx", "--as-is")["spill"]["local_bytes"], 1024)

    @needs_ptxas
    def test_figures_come_from_ptxas(self) -> None:
        self.check_figures(r"^ptxas \d+\.\d+\.\d+$", 0)

    def test_figures_are_estimated_without_ptxas(self) -> None:
        self.hide_ptxas()
        self.check_figures("^estimate$", None)

    def test_a_launch_fits_or_says_why_not(self) -> None:
        kernels = self.report("k.cl", "--block", "128")
        self.assertEqual(kernels["fill"]["launch"], {"fits": True, "reason": None})
        self.assertEqual(kernels["flip"]["launch"], {"fits": False, "reason": "it requires blocks of 64,1,1"})
        table = self.heddle("report", "k.cl", *TARGET, "--dynamic-shared", str(227 * 1024)).stdout
        self.assertIn("fill: the launch fits", table)
        self.assertIn("flip: the launch does not fit", table)

    @needs_ptxas
    def test_as_is_lowers_the_version_and_says_so(self) -> None:
        self.write("new.ptx", PTX.replace(".version 7.8", ".version 9.9"))
        result = self.heddle("report", "new.ptx", *TARGET, "--as-is")
        self.assertIn("lowered .version from 9.9", result.stderr)
        self.assertRegex(result.stdout, r"spill +\d+ +1024")

    @needs_ptxas
    def test_as_is_measures_what_heddle_cannot_read(self) -> None:
        self.write("odd.ptx", PTX.replace("ret;", "{ .reg .b32 %i; ld.local.b32 %i, depot[1]; }\n  ret;"))
        kernel = self.report("odd.ptx", "--as-is")["spill"]
        self.assertEqual((kernel["local_bytes"], kernel["blocks"]), (1024, None))
