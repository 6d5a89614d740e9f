"""The code objects of the program that the variable HEDDLE names, judged by LLVM's tools, and the judges themselves."""

import json
import os
import pty
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from llvm_tools import CheckError, Elf, run
from machine_ir import check_waits
from same_bytes import check_bytes, link
from twins import check_kernels, source_ir

HEDDLE = Path(os.environ["HEDDLE"]).resolve()
CHIP = "gfx1100"
TESTS = Path(__file__).resolve().parents[1]
FEATURES = TESTS / "amd_object/kernels/features.cl"


def heddle(command: str, source: Path, *words: object, chip: str = CHIP) -> str:
    return run(HEDDLE, command, source, "--target", chip, *words)


class AmdTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def climb(self, *words: object) -> None:
        command = [sys.executable, "-B", TESTS.parent / "scripts/amd_ladder", "--heddle", HEDDLE, "--verify", *words]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class Ladder(AmdTest):
    chip = CHIP

    def climb(self, *words: object) -> None:
        super().climb("--target", self.chip, *words)

    def test_the_written_kernels(self) -> None:
        founding = (TESTS / "kernels/founding").iterdir() if self.chip == CHIP else []
        self.climb(*FEATURES.parent.iterdir(), *founding)

    def test_with_spills_and_unoptimised(self) -> None:
        self.climb(FEATURES, "--", "--max-registers", 24)
        self.climb(FEATURES, "--", "-O0")

    def test_generated_kernels(self) -> None:
        texts = [run(os.environ["HEDDLE_FUZZ"], "--print", "--seeds", f"{seed}:1") for seed in range(4)]
        sources = [self.write(f"{seed}.cl", text) for seed, text in enumerate(texts)]
        self.climb(*sources[:2])
        self.climb(*sources[2:], "--", "--max-registers", 24)

    def test_jumps_beyond_the_reach_of_a_branch(self) -> None:
        steps = "".join(f"x = rotate(x, 5u) * {1001 + 2 * step}u + y; y ^= x;\n" for step in range(5000))
        source = self.write(
            "far.cl",
            "__attribute__((noinline)) uint triple(uint x) { return 3 * x + 1; }\n"
            "kernel void far(global uint *out, uint n) { uint x = triple(get_global_id(0)), y = n;\n"
            f"for (uint i = 0; i < n; ++i) {{ {steps} }} out[get_global_id(0)] = triple(x); }}\n",
        )
        assembly = heddle("compile", source, "--emit", "asm", chip=self.chip)
        for expected in ("s_call_b64", "s_swappc_b64", r"s_setpc_b64 s\[(104:105|92:93)\]"):
            self.assertRegex(assembly, expected)
        self.climb(source)

        def model(x: int, y: int) -> int:
            for step in list(range(5000)) * y:
                x = ((x << 5 | x >> 27) * (1001 + 2 * step) + y) % 2**32
                y ^= x
            return (3 * x + 1) % 2**32

        for rounds in (0, 2):
            launch = ("--kernel", "far", "--grid", 1, "--block", 2, "out=-:u32:2", f"u32={rounds}")
            printed = heddle("run", source, *launch, chip=self.chip)
            self.assertEqual(printed.split(), [str(model(3 * lane + 1, rounds)) for lane in range(2)])


class LadderOnRdna2(Ladder):
    chip = "gfx1030"


class LadderOnRdna4(Ladder):
    chip = "gfx1200"


class LadderOnCdna3(Ladder):
    chip = "gfx942"


class Siblings(AmdTest):
    def test_each_has_its_own_number_limits_and_hazards(self) -> None:
        source = self.write("root.cl", "kernel void k(global float *x) { x[get_global_id(0)] = native_rsqrt(*x) + 1; }")
        for chip in re.findall(r"gfx\w+", run(HEDDLE, "targets")):
            self.climb("--target", chip, source)


class ChecksCanFail(AmdTest):
    def setUp(self) -> None:
        super().setUp()
        self.code_object = self.folder / "features.hsaco"
        heddle("compile", FEATURES, "-o", self.code_object)
        self.assembly = heddle("compile", FEATURES, "--emit", "asm")

    def changed(self, old: str, new: str) -> str:
        text, count = re.subn(old, new, self.assembly, count=1)
        self.assertEqual(count, 1, old)
        return text

    def test_other_code_data_or_metadata(self) -> None:
        for old, new in (
            ("s_endpgm", "s_nop 0"),
            (r"byte 2,", "byte 4,"),
            ("ieee_mode 1", "ieee_mode 0"),
            ("e: 32", "e: 64"),
        ):
            with self.assertRaisesRegex(CheckError, "Heddle has"):
                check_bytes(self.code_object, self.changed(old, new), CHIP, self.folder)

    def test_a_missing_or_loose_wait_and_a_missing_hazard_fix(self) -> None:
        for old, new in (
            (r"s_waitcnt vmcnt\(0\)\n", "\n"),
            (r"s_waitcnt vmcnt\(0\)\n", "s_waitcnt vmcnt(9)\n"),
            (r"s_waitcnt lgkmcnt\(0\)\n", "\n"),
            (r"s_waitcnt_depctr.*", ""),
            (r"s_call_b64", "global_load_b32 v40, v[0:1], off\ns_call_b64"),
        ):
            with self.assertRaisesRegex(CheckError, "LLVM .*S_WAITCNT"):
                check_waits(self.changed(old, new), CHIP)

    def test_missing_wait_states_and_waits_for_scalars(self) -> None:
        for chip, removed, added in (("gfx942", "s_nop", "S_NOP"), ("gfx1200", "s_wait_alu", "S_WAITCNT_DEPCTR")):
            assembly = heddle("compile", FEATURES, "--emit", "asm", chip=chip)
            with self.assertRaisesRegex(CheckError, f"LLVM .*{added}"):
                check_waits(re.sub(f"{removed} .*", "", assembly), chip)

    def test_a_wrong_descriptor_argument_or_occupancy(self) -> None:
        report = json.loads(heddle("report", FEATURES, "--json"))["kernels"]
        ir = source_ir(FEATURES, [], CHIP)
        with self.assertRaisesRegex(CheckError, "argument|kernarg"):
            check_kernels(self.code_object, ir.replace("i16 noundef", "i64"), report, CHIP, self.folder)
        with self.assertRaisesRegex(CheckError, "waves"):
            check_kernels(
                self.code_object, ir, [kernel | {"waves_per_simd": 3} for kernel in report], CHIP, self.folder
            )
        few_scalars = self.changed(r"user_sgpr_count \d+", "user_sgpr_count 2")
        link(few_scalars, Elf(self.code_object), CHIP, self.folder)
        with self.assertRaisesRegex(CheckError, "that the launch sets"):
            check_kernels(self.folder / "linked.so", ir, report, CHIP, self.folder)


class Fences(AmdTest):
    """LLVM's pass does not restore these waits, so they are matched here."""

    def steps(self, body: str) -> str:
        start = "heddle-ir\nkernel @k(a: global, b: global) exported {\nb0(v0: global, v1: global):\n"
        source = self.write("fence.hir", f"{start}{body}\nret\n}}\n")
        text = heddle("compile", source, "--emit", "asm")
        kept = re.findall(r"(?m)^\t(s_waitcnt_vscnt|s_barrier|buffer_\w+|ds_[a-z]+|global_[a-z]+|s_waitcnt .*)", text)
        return " ".join(kept).partition("lgkmcnt(0) ")[2]

    def test_a_release_waits_for_earlier_stores(self) -> None:
        steps = self.steps("v2: b32 = special thread_x\nstore align 4 v0, v2\nstore align 4 release device v1, v2")
        self.assertEqual(steps, "global_store s_waitcnt_vscnt global_store")

    def test_an_acquire_waits_and_then_empties_the_caches(self) -> None:
        steps = self.steps("v2: b32 = load align 4 acquire device v0\nstore align 4 v1, 1")
        self.assertEqual(steps, "global_load s_waitcnt vmcnt(0) buffer_gl1_inv buffer_gl0_inv global_store")

    def test_each_generation_has_its_own_cache_controls(self) -> None:
        """They are what LLVM makes of the same accesses. Only waits, and the names of registers, may differ."""
        accesses = "".join(
            f"%a{number} = load atomic i32, ptr addrspace(1) %p {scope} acquire, align 4\n"
            f"store atomic i32 %a{number}, ptr addrspace(1) %p {scope} release, align 4\n"
            f"%b{number} = atomicrmw xchg ptr addrspace(1) %p, i32 1 {scope} acq_rel\n"
            f"store volatile i32 %b{number}, ptr addrspace(1) %p\n"
            f"load volatile i32, ptr addrspace(1) %p\n"
            for number, scope in enumerate(('syncscope("workgroup")', 'syncscope("agent")', ""))
        )
        kernel = f"define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n{accesses}ret void\n}}\n"
        source = self.write("scopes.ll", f'target triple = "amdgcn-amd-amdhsa"\n{kernel}')

        def controls(text: str) -> list[str]:
            lines = re.findall(r"(?m)^\t((?:global|buffer)_.*)", text)
            return [re.sub(r" (v\d+|s\[\d+:\d+\]),?", "", line) for line in lines]

        for chip in ("gfx1030", "gfx1100", "gfx1200", "gfx942"):
            theirs = run("llc-22", f"-mcpu={chip}", source, "-o", "-")
            self.assertEqual(controls(heddle("compile", source, "--emit", "asm", chip=chip)), controls(theirs), chip)

    def test_a_barrier_waits_for_both_kinds_of_store(self) -> None:
        source = self.write(
            "barrier.cl",
            "kernel void k(global int *g, local int *l) { g[get_local_id(0)] = 1; l[get_local_id(0)] = 2;\n"
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); g[99] = g[get_local_id(0) ^ 32]; }",
        )
        before, _, after = heddle("compile", source, "--emit", "asm").partition("s_barrier")
        self.assertIn("s_waitcnt_vscnt null, 0", before.rpartition("global_store")[2])
        self.assertIn("lgkmcnt(0)", before.rpartition("ds_store")[2])
        self.assertIn("buffer_gl0_inv", after.partition("global_load")[0])


class CommandLine(AmdTest):
    def status(self, *words: object, output: int = subprocess.PIPE) -> tuple[int, str]:
        done = subprocess.run(
            [HEDDLE, *map(str, words)], cwd=self.folder, stdout=output, stderr=subprocess.PIPE, text=True, check=False
        )
        return done.returncode, done.stderr

    def test_the_default_output_is_a_code_object_in_a_file(self) -> None:
        status, times = self.status("compile", FEATURES, "--target", CHIP, "--time-passes")
        self.assertEqual((status, (self.folder / "features.hsaco").read_bytes()[:4]), (0, b"\x7fELF"))
        self.assertRegex(times, r"ms  generate\n.*ms  emit\n")

    def test_wrong_usage_is_named(self) -> None:
        for words, named in {
            ("compile", "--emit", "ptx"): "hsaco",
            ("compile", "--max-registers", "3"): "at least 16",
            ("report", "--as-is"): "--as-is",
        }.items():
            status, message = self.status(*words, FEATURES, "--target", CHIP)
            self.assertEqual(status, 2)
            self.assertIn(named, message)
        descriptors = pty.openpty()
        status, message = self.status("compile", FEATURES, "--target", CHIP, "-o", "-", output=descriptors[1])
        for descriptor in descriptors:
            os.close(descriptor)
        self.assertEqual(status, 2)
        self.assertIn("terminal", message)

    def test_a_register_limit_shows_in_the_report(self) -> None:
        words = ("--kernel", "pressure", "--json")
        (free,) = json.loads(heddle("report", FEATURES, *words))["kernels"]
        (limited,) = json.loads(heddle("report", FEATURES, *words, "--max-registers", 24))["kernels"]
        self.assertEqual((free["measured_by"], free["spill_store_bytes"]), ("heddle", 0))
        self.assertTrue(limited["registers"] <= 24 < free["registers"])
        self.assertTrue(limited["spill_load_bytes"] > 0 and limited["local_bytes"] > free["local_bytes"])
        self.assertIn(1, [block["loop_depth"] for block in free["blocks"]])
        self.assertRegex(heddle("report", FEATURES), r"kernel +vector +scalar +local")

    def test_for_nvidia_the_limit_is_a_directive(self) -> None:
        ptx = run(HEDDLE, "compile", FEATURES, "--target", "sm_90", "--kernel", "nothing", "--max-registers", 40)
        self.assertIn(".maxnreg 40", ptx)
