"""The Python package, as its users call it."""

import ast
import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from typing import Any

import numpy as np

import heddle
from heddle import _native

HERE = Path(__file__).parent
SCALE = """kernel void scale(global float *y, global const float *x, float a) {
  y[get_global_id(0)] = a * x[get_global_id(0)];
}"""
WAIT = "kernel void wait(global volatile int *flags) { flags[0] = 1; while (flags[1] == 0); }"


def only_kernel(source: str, target: str | None = None, **options: Any) -> heddle.Kernel:
    (kernel,) = heddle.compile(source, target, **options).kernels
    return kernel


def python(*words: object) -> str:
    return subprocess.run(
        [sys.executable, "-B", *map(str, words)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def wait_for_start(flags: Any) -> None:
    while flags[0] == 0:
        time.sleep(0.001)


class CompileTest(unittest.TestCase):
    def test_gives_code_and_figures(self) -> None:
        source = """kernel void k(global int *x, int n) {
            volatile int stack[50]; local int tile[32];
            stack[n] = tile[n] = *x; barrier(CLK_LOCAL_MEM_FENCE); *x = stack[*x] + tile[*x]; }"""
        for target, start in (("sm_90", b".target sm_90"), ("gfx1100", b"\x7fELF")):
            self.assertIn(target, heddle.targets())
            program = heddle.compile(source, target=target)
            kernel = program.kernel("k")
            self.assertIn(start, program.code())
            self.assertIs(kernel, program.kernels[0])
            self.assertEqual((kernel.memory.shared, kernel.memory.constant, kernel.max_threads), (128, 0, 1024))
            self.assertIn(kernel.memory.local, range(200, 257))
            self.assertEqual(kernel.registers, kernel.report["registers"])
            self.assertIn("volatile", program.report())

    def test_takes_paths_macros_folders_and_headers(self) -> None:
        with tempfile.TemporaryDirectory(suffix=" é") as folder:
            (Path(folder) / "disk.h").write_text("#define A 1")
            path = Path(folder) / os.fsdecode(b"\xff.cl")
            path.write_text(
                "#include <disk.h>\n#include <b.h>\n#warning w\nkernel void k(global int *x) { *x = A+B+C+D+E; }"
            )
            defines = {"C": 100, "D": None, "E": True}
            program = heddle.compile(
                path, include_dirs=[Path(folder)], headers={"b.h": "#define B 10"}, defines=defines
            )
        x = np.zeros(1, np.int32)
        program.kernel("k")(x, grid=1, block=1)
        self.assertEqual(x[0], 113)
        self.assertEqual(program.warnings, (heddle.Diagnostic("warning", "w [-W#warnings]", str(path), 3, 2),))

    def test_errors_carry_diagnostics(self) -> None:
        with self.assertRaises(heddle.CompileError) as raised:
            heddle.compile("kernel void k() {\n  oops;\n}", name="a.cl")
        for error in (raised.exception, pickle.loads(pickle.dumps(raised.exception))):
            self.assertEqual(
                list(map(str, error.diagnostics)), ["a.cl:2:3: error: use of undeclared identifier 'oops'"]
            )
            self.assertIn("  oops;", str(error))

    def test_refuses_wrong_requests(self) -> None:
        requests: list[dict[str, Any]] = [
            {"target": "sm_1"},
            {"flags": "-O2"},
            {"flags": ["-\0"]},
            {"language": "cobol"},
        ]
        for request in requests:
            with self.subTest(request), self.assertRaises(heddle.UsageError):
                heddle.compile(SCALE, **request)
        with self.assertRaisesRegex(heddle.UsageError, "pathlib.Path"):
            heddle.compile("kernels/blur.cl")
        with self.assertRaisesRegex(heddle.UsageError, "needs a target"):
            _ = only_kernel(SCALE).registers


class LaunchTest(unittest.TestCase):
    def test_works_on_arrays_in_place(self) -> None:
        x = np.arange(12, dtype=np.float32).reshape(3, 4)
        x.flags.writeable = False
        for target in (None, "sm_90", "gfx1100"):
            y = np.zeros((5, 4), np.float32)
            only_kernel(SCALE, target)(y[1:4], x, 2, grid=3, block=(4, 1))
            np.testing.assert_array_equal(y, np.pad(2 * x, [(1, 1), (0, 0)]))

    def test_passes_every_kind_of_argument(self) -> None:
        kernel = only_kernel("""typedef struct { int a; float b; } Pair;
            kernel void k(global double *out, ulong u, short s, Pair p, global Pair *ps, float2 v, float2 w,
                          global float2 *z, global char *text, local int *tile, global int *none) {
              *tile = 9;
              double all[] = {u, s, p.b, ps[1].a, v.y, w.x, z->y, text[1], *tile, none == 0};
              for (int i = 0; i < 10; ++i) out[i] = all[i];
            }""")
        pairs = np.array([(1, 2.5), (3, 4.5)], [("a", "i4"), ("b", "f4")])
        out = np.zeros(10)
        vectors = np.array([5, 6], np.float32), np.complex64(7), np.array([8j], np.complex64)
        kernel(
            out, 2**63, np.int8(-2), pairs[0], pairs, *vectors, np.array(b"AB"), heddle.Shared(4), None, grid=1, block=1
        )
        self.assertEqual(out.tolist(), [2**63, -2, 2.5, 3, 6, 7, 8, 66, 9, 1])
        self.assertEqual(kernel.parameters[7], heddle.Parameter("z", "buffer", 0, np.dtype("f4")))

    def test_refuses_what_does_not_suit(self) -> None:
        scale = only_kernel(SCALE)
        y = np.zeros(4, np.float32)
        cases: list[tuple[str, tuple[Any, ...]]] = [
            ("takes 3 arguments, but got 2", (y, y)),
            ("'x' is float64, but the kernel takes float32", (y, np.ones(4), 1)),
            ("'x' is int32", (y, y.view(np.int32), 1)),
            ("'x' is big-endian", (y, y.astype(">f4"), 1)),
            ("'x' holds Python objects", (y, y.astype(object), 1)),
            ("'y' is not contiguous", (np.zeros(8, np.float32)[::2], y, 1)),
            ("'y' is not contiguous", (np.zeros((2, 2), np.float32, order="F"), y, 1)),
            ("'x' is a list", (y, [1.0] * 4, 1)),
            ("does not suit parameter 'x'", (y, y.ctypes.data, 1)),
            ("does not suit parameter 'a'", (y, y, y)),
            ("does not suit parameter 'a'", (y, y, None)),
            ("'a' must be from", (y, y, 2**64)),
        ]
        for message, arguments in cases:
            with self.subTest(message), self.assertRaisesRegex(heddle.ArgumentError, message):
                scale(*arguments, grid=1, block=4)
        shapes: list[Any] = [0, -1, 2**32, 1.5, (), (1, 1, 1, 1), 2048]
        for block in shapes:
            with self.subTest(block), self.assertRaises(heddle.ArgumentError):
                scale(y, y, 1, grid=1, block=block)

    def test_never_writes_a_read_only_array_or_past_an_end(self) -> None:
        scale = only_kernel(SCALE)
        x = np.ones(4, np.float32)
        frozen = np.frombuffer(bytes(16), np.float32)
        with self.assertRaisesRegex(heddle.LaunchError, "read-only"):
            scale(frozen, x, 1, grid=1, block=4)
        y = np.zeros(4, np.float32)
        for size in (0, 3):
            with self.assertRaisesRegex(heddle.LaunchError, f"buffer 'y', which has {4 * size} bytes"):
                scale(y[:size], x, 1, grid=1, block=4)
        self.assertEqual((frozen[0], y[3]), (0, 0))

    def test_prints_and_keeps_variables(self) -> None:
        source = '__device__ int total; __global__ void add(int n) { printf("%d\\n", total += n); }'
        program = heddle.compile(source, language="nvrtc")
        program.write_variable("total", np.int32(40))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            program.kernel("add")(2, grid=1, block=1)
        self.assertEqual((printed.getvalue(), program.read_variable("total", np.int32)), ("42\n", 42))

    def test_sanitizes(self) -> None:
        kernel = only_kernel("kernel void k(global int *x) { *x = get_local_id(0); }", sanitize=True)
        with self.assertRaisesRegex(heddle.LaunchError, "data race"):
            kernel(np.zeros(1, np.int32), grid=1, block=2)


class ProcessTest(unittest.TestCase):
    def test_other_threads_run_during_a_launch(self) -> None:
        flags = np.zeros(2, np.int32)

        def release() -> None:
            wait_for_start(flags)
            flags[1] = 1

        threading.Thread(target=release, daemon=True).start()
        only_kernel(WAIT)(flags, grid=1, block=1, timeout=60)
        self.assertEqual(flags.tolist(), [1, 1])

    def test_other_threads_run_during_a_compile(self) -> None:
        # The compiler waits for a header that only this thread can write. With the lock held, neither would go on.
        script = """if True:
            import concurrent.futures, faulthandler, heddle, os, sys
            faulthandler.dump_traceback_later(60, exit=True)
            os.mkfifo(sys.argv[1])
            with concurrent.futures.ThreadPoolExecutor() as pool:
                source = f'#include "{sys.argv[1]}"'
                program = pool.submit(heddle.compile, source, language="opencl", flags=["--check-all"])
                with open(sys.argv[1], "w") as header:
                    header.write("kernel void late() {}")
            print(program.result().kernels[0].name)"""
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(python("-c", script, Path(folder) / "pipe.h"), "late\n")

    def test_a_timeout_or_an_interrupt_ends_a_launch(self) -> None:
        wait = only_kernel(WAIT)
        with self.assertRaisesRegex(heddle.LaunchError, "timeout"):
            wait(np.zeros(2, np.int32), grid=1, block=1, timeout=0.01)
        flags = np.zeros(2, np.int32)

        def interrupt() -> None:
            wait_for_start(flags)
            os.kill(os.getpid(), signal.SIGINT)

        # A process that is started in the background ignores the signal.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        threading.Thread(target=interrupt, daemon=True).start()
        with self.assertRaises(KeyboardInterrupt):
            wait(flags, grid=1, block=1, timeout=60)

    def test_shares_a_process_with_llvmlite(self) -> None:
        for order in (("heddle", "llvmlite.binding"), ("llvmlite.binding", "heddle")):
            for scope in ("local", "global"):
                self.assertEqual(python(HERE / "beside_llvmlite.py", scope, *order), "12\n")

    def test_prints_a_point_in_any_locale(self) -> None:
        script = """if True:
            import heddle, locale, os, sys
            os.environ["LOCPATH"] = sys.argv[1]
            locale.setlocale(locale.LC_NUMERIC, "comma")
            print(locale.str(1.5))
            heddle.compile('kernel void k(float x) { printf("%.1f", x); }').kernel("k")(2.5, grid=1, block=1)"""
        with tempfile.TemporaryDirectory() as folder:
            definition = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
            # It warns of the categories that are left out, and its status then is not 0.
            subprocess.run(
                ["localedef", "--quiet", "--force", f"{folder}/comma"], input=definition.encode(), check=False
            )
            self.assertEqual(python("-c", script, folder), "1,5\n2.5")

    def test_the_stub_names_what_the_extension_has(self) -> None:
        def public(thing: object) -> set[str]:
            return {name for name in vars(thing) if not name.startswith("_")}

        def defined(body: list[ast.stmt]) -> set[str]:
            return {each.name for each in body if isinstance(each, ast.ClassDef | ast.FunctionDef)} - {"__init__"}

        stub = ast.parse((heddle.prefix() / "_native.pyi").read_text())
        self.assertEqual(defined(stub.body), public(_native))
        for each in stub.body:
            if isinstance(each, ast.ClassDef):
                self.assertEqual(defined(each.body), public(getattr(_native, each.name)))

    def test_the_example(self) -> None:
        self.assertEqual(
            python(HERE / "../../examples/embedding/from_python.py"),
            "Memory(local=0, shared=0, constant=0) 1024\n[1. 3. 5. 7.]\nline 4\n",
        )
