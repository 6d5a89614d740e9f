"""The stand-in for NVRTC, on its own and with the real library behind it."""

import re
import shutil
import struct
import sys
from pathlib import Path

from call_nvrtc import Job, Outcome, compile_with
from dropin_test import BUILD, FAULTS, DropinTest, needs_toolkit

FOLDER = BUILD / "lib/heddle"
KERNEL = 'extern "C" __global__ void k(unsigned* out) { *out = 1; }'

CALLER = """
#include <nvrtc.h>
int main(void) {
  nvrtcProgram program;
  size_t size;
  const char* name;
  return nvrtcCreateProgram(&program, "__global__ void k() {}", 0, 0, 0, 0) ||
         nvrtcGetLoweredName(program, "k", &name) != NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION ||
         nvrtcCompileProgram(program, -1, 0) != NVRTC_ERROR_INVALID_INPUT ||
         nvrtcCompileProgram(program, 0, 0) || nvrtcGetPTXSize(program, &size) ||
         nvrtcGetPTX(program, 0) != NVRTC_ERROR_INVALID_INPUT ||
         nvrtcAddNameExpression(program, "k") != NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION ||
         nvrtcGetLoweredName(program, "k", &name) != NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID ||
         nvrtcDestroyProgram(&program) || nvrtcGetPTXSize(program, &size) != NVRTC_ERROR_INVALID_PROGRAM;
}
"""


# It ignores its children, as some hosts do.
THREADS = """
import signal, sys
from concurrent.futures import ThreadPoolExecutor
from call_nvrtc import Job, compile_here
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
jobs = [Job("template <int> __global__ void k() {}", name_expressions=[f"k<{n}>"]) for n in range(6)]
for outcome in ThreadPoolExecutor(6).map(lambda job: compile_here(sys.argv[1], job), jobs):
    print(*outcome.lowered_names)
"""


def bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<f", number), "little")


class NvrtcTest(DropinTest):
    def compile(self, job: Job, status: str = "SUCCESS", library: Path = FOLDER / "libnvrtc.so") -> Outcome:
        outcome = compile_with(library, job, self.environment)
        self.assertEqual(outcome.status.removeprefix("NVRTC_").removeprefix("ERROR_"), status, outcome.log)
        return outcome


class Alone(NvrtcTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment["HEDDLE_NVRTC"] = "none"

    def test_only_nvrtcs_interface_is_exported_with_its_version(self) -> None:
        for version in (12, 13):
            listing = self.call("llvm-nm-22", "-D", "--defined-only", "-j", FOLDER / f"libnvrtc.so.{version}").stdout
            self.assertIn("nvrtcCompileProgram@@", listing)
            for symbol in listing.split():
                self.assertRegex(symbol, rf"^(__)?nvrtc\w+@@libnvrtc\.so\.{version}$")

    def test_templates_headers_and_name_expressions(self) -> None:
        source = """#include "math/power.h"
            namespace tables { __constant__ const unsigned unused[2] = {1, 2}; }
            template <int N> static __global__ void powers(unsigned* p) { p[threadIdx.x] = power<N>(threadIdx.x); }"""
        power = """#include "one.h"
            template <int N> __device__ unsigned power(unsigned x) { return x * power<N - 1>(x); }
            template <> __device__ unsigned power<0>(unsigned) { return ONE; }"""
        # Only the exact name counts: neither the header beside the includer in memory, nor the one on disk.
        self.write("math/power.h", "#error on disk")
        for one in (1, 2):
            headers = {"math/power.h": power, "math/one.h": "#error beside", "one.h": f"#define ONE {one}"}
            job = Job(source, [], headers, ["powers<3>", "&powers< 2 >", "&tables::unused"], str(self.folder / "k.cu"))
            # The second comes from the cache.
            for outcome in (self.compile(job), self.compile(job)):
                cubes, squares, table = map(str, outcome.lowered_names)
                self.assertEqual(self.execute(outcome.ptx, cubes, 5), [one * x**3 for x in range(5)])
                self.assertEqual(self.execute(outcome.ptx, squares, 5), [one * x**2 for x in range(5)])
                self.assertRegex(outcome.ptx, rf"\.const .* {table}\[2\] = {{1, 2}}")
        self.assertIn(f"{cubes}: compiled for compute_75\n", self.take_log())

    def test_options_in_every_spelling(self) -> None:
        self.write("folder/disk.h", "#define E 5")
        source = """#include <disk.h>
            static_assert(sizeof(XM2S(abc)) == 4 && __CUDA_ARCH__ == 860 && __cplusplus == 201402, "");
            #if defined(GONE) || defined(__CUDACC_RTC_INT128__) || !__has_include("first.h")
            #error
            #endif
            unsigned sum() { return A + B + C + D + E + F; }
            extern "C" __global__ void k(unsigned* out) { *out = sum(); }"""
        options = ["-D XM2S(x)=#x", "-DA=1", "-D", "B=2", "-D=C=3", "--define-macro=D=4", "-DGONE", "-U", "GONE"]
        options += ["--gpu-architecture", "compute_86", f"-I {self.folder}/folder", "--pre-include=first.h", "-w"]
        options += ["--restrict", "-default-device", "--std=c++14", "-lineinfo", "--diag-suppress=177", "-rdc=false"]
        outcome = self.compile(Job(source, options, {"first.h": "#define F 6"}))
        self.assertEqual(self.execute(outcome.ptx, "k", 1), [21])
        self.assertIn(".target sm_86", outcome.ptx)
        self.assertIn(".loc", outcome.ptx)
        self.assertEqual(outcome.cubin, "")

    def test_flushing_and_fusing(self) -> None:
        source = 'extern "C" __global__ void k(float* out, float x, float y) { *out = x * x + y; }'
        tiny = [f"f32={2.0**-70}", "f32=0"]
        plain = self.compile(Job(source)).ptx
        self.assertEqual(self.execute(plain, "k", 1, *tiny), [bits_of(2.0**-140)])
        self.assertEqual(self.execute(self.compile(Job(source, ["-ftz=true"])).ptx, "k", 1, *tiny), [0])
        unfused = self.compile(Job(source, ["--fmad=false"])).ptx
        self.assertEqual(re.findall(r"(?:fma|mul|add)\S*\.f32", unfused), ["mul.rn.f32", "add.rn.f32"])
        self.assertNotIn("mul.rn", plain)

    def test_the_log_has_warnings_and_errors(self) -> None:
        self.assertRegex(
            self.compile(Job('#include "h.h"', [], {"h.h": "\n#warning mind"})).log, r"h\.h:2:2: warning: mind"
        )
        log = self.compile(Job("\n__global__ void k() { missing(); }"), "COMPILATION").log
        self.assertRegex(log, r"(?s)program\.cu:2:23: error: .*HEDDLE_NVRTC")
        self.assertIn(
            "is not the address", self.compile(Job("__device__ void f() {}", [], {}, ["f"]), "COMPILATION").log
        )

    def test_threads_compile_side_by_side(self) -> None:
        names = self.call(sys.executable, "-B", "-c", THREADS, FOLDER / "libnvrtc.so").stdout.split()
        self.assertEqual(names, [f"_Z1kILi{n}EEvv" for n in range(6)])

    def test_no_option_that_matters_is_ignored(self) -> None:
        for words in ("-G", "-dlto", "-rdc=true", "--prec-div=false", "-use_fast_math -ftz=false", "-Xptxas -dlcm=cg"):
            self.assertIn("does not handle", self.compile(Job(KERNEL, words.split()), "INVALID_OPTION").log)


@needs_toolkit
class WithToolkit(NvrtcTest):
    def setUp(self) -> None:
        super().setUp()
        top = re.findall(r"TOP=(.*)", self.call("nvcc", "--dryrun", "-E", "-x", "cu", "/dev/null").stderr)
        self.toolkit = Path(top[0])
        if not (self.toolkit / "lib64/libnvrtc.so.13").exists():
            self.skipTest("NVRTC 13 is not installed")

    def test_a_cubin_obeys_the_limit_on_registers(self) -> None:
        source = """__global__ void k(volatile float* p) {
            float x[64];
            for (int i = 0; i < 64; ++i) x[i] = p[i];
            for (int i = 0; i < 64; ++i) p[i] = x[63 - i];
        }"""
        outcome = self.compile(Job(source, ["-arch=sm_90", "--maxrregcount=32", "-Xptxas", "-v"]))
        self.assertTrue(bytes.fromhex(outcome.cubin).startswith(b"\x7fELF"))
        self.assertIn("Used 32 registers", outcome.log)
        self.assertIn("compiled for sm_90", self.take_log())

    def test_what_heddle_refuses_goes_to_the_real_library(self) -> None:
        source = "template <int N> __global__ void k(float* p, cudaTextureObject_t t) { *p = tex1Dfetch<float>(t, N); }"
        outcome = self.compile(Job(source, ["-G"], {}, ["k<1>"]))
        self.assertIn("NVIDIA", outcome.ptx)
        self.assertIn(f".entry {outcome.lowered_names[0]}(", outcome.ptx)
        self.assertIn(f"{outcome.lowered_names[0]}: passed on: Heddle does not handle the option '-G'", self.take_log())
        self.assertNotEqual(self.compile(Job(KERNEL, ["-dlto"])).lto_ir, "")
        self.assertIn("program.cu(1): error", self.compile(Job("nonsense"), "COMPILATION").log)
        self.compile(Job(KERNEL, cancels=True), "CANCELLED")

    def test_a_fault_in_heddle_does_not_reach_the_caller(self) -> None:
        for fault, reason in FAULTS.items():
            library = self.copy_beside_faulty_heddle("lib/heddle/libnvrtc.so.13", fault)
            self.assertIn("NVIDIA", self.compile(Job(KERNEL), library=library).ptx)
            self.assertRegex(self.take_log(), f"k: passed on: .*{reason}")

    def test_a_program_that_is_linked_against_the_real_library(self) -> None:
        libraries = self.toolkit / "lib64"
        flags = [f"-I{self.toolkit}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries},--enable-new-dtags", "-lnvrtc"]
        self.call(shutil.which("clang-22"), self.write("caller.c", CALLER), *flags, "-o", "caller")
        self.call("./caller")
        self.assertEqual(self.take_log(), "")
        for variable, value in (("LD_LIBRARY_PATH", FOLDER), ("LD_PRELOAD", FOLDER / "libnvrtc.so")):
            self.assertEqual(self.call("env", f"{variable}={value}", "./caller").stderr, "")
            self.assertEqual(self.take_log(), "heddle-nvrtc: default_program: _Z1kv: compiled for compute_75\n")
