"""What a build relies on: threads, dependency files, the cache and precompiled headers."""

import os
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from test_command_line import HEDDLE, TARGET, HeddleTest

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
needs_toolkit = unittest.skipUnless((TOOLKIT / "include/cuda_runtime.h").exists(), "the CUDA toolkit is not installed")

STORES_VALUE = '#include "value.h"\nkernel void k(global int *out) { *out = VALUE; }\n'


def large_kernel(number: int, rounds: int, extra: str = "") -> str:
    """It is large enough for a thread of its own, and has a private table that some other kernels have too."""
    table = "".join(f"table[{index}] = {index * index + number % 3};" for index in range(40))
    body = f"x = mix_in(x, table[x % 40]) + out[x >> {20 + number}];\n" * rounds
    return f"kernel void k{number}(global uint *out) {{ {extra} uint table[40], x = *out; {table} {body} *out = x; }}\n"


HELPER = "uint mix_in(uint x, uint y) { return rotate(x, 5u) * y + (x >> 3); }\n"


class ThreadTest(HeddleTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment["HEDDLE_CACHE"] = "off"

    def test_output_does_not_depend_on_threads(self) -> None:
        kept = "__attribute__((noinline)) uint kept(uint *p) { return p[*p & 1]; }\n"
        caller = large_kernel(9, 50, "uint two[2] = {out[1], out[2]}; out[3] = kept(two);")
        self.write("many.cl", HELPER + kept + caller + "".join(large_kernel(n, 200 + 20 * n) for n in range(6)))
        for target in ("sm_90", "gfx1100"):
            words = ("compile", "many.cl", "--target", target, "--emit", "asm", "-g")
            alone = self.heddle(*words, "-j1").stdout
            self.assertIn("__heddle_table", alone)
            for threads in ("2", "3", "16"):
                self.assertTrue(self.heddle(*words, "-j", threads).stdout == alone, f"{target} with {threads} threads")

    def test_the_first_error_is_reported(self) -> None:
        # The later kernels are larger, so threads start on them first.
        too_much = "volatile int huge[1 << 20]; huge[*out] = 1;"
        self.write("many.cl", HELPER + "".join(large_kernel(n, 200 + 50 * n, too_much * (n > 0)) for n in range(5)))
        for threads in ("1", "8"):
            errors = self.heddle("compile", "many.cl", "--target", "gfx1100", "-j", threads, status=1).stderr
            self.assertIn("'k1' needs", errors)


class DependencyTest(HeddleTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("k.cl", STORES_VALUE)
        self.write("value.h", '#include "odd $name#.h"\n')
        self.write("odd $name#.h", "#define VALUE 1234\n")

    def rule(self, *words: str, path: str = "k.d") -> str:
        self.compile("k.cl", *words)
        return (self.folder / path).read_text()

    def test_rules(self) -> None:
        rule = "k.ptx: k.cl \\\n  value.h \\\n  odd\\ $$name\\#.h\n"
        for _ in ("compiled", "cached"):
            self.assertEqual(self.rule("-MMD", "-o", "k.ptx"), rule)
        self.assertIn("/opencl-c-base.h", self.rule("-MD", "-o", "k.ptx"))
        self.assertEqual(self.rule("-MMD", "-MP", "-o", "k.ptx"), rule + "value.h:\nodd\\ $$name\\#.h:\n")
        self.assertRegex(self.rule("-MMD", "-MF", "other", "-MT$(A)", "-MT", "b", path="other"), r"^\$\(A\) b: k.cl ")

    def test_wrong_usage(self) -> None:
        for words in (["-MD"], ["-MF", "k.d", "-o", "k.ptx"], ["-MD", "-MF", "k.d", "-MT", "k", "p.ptx"]):
            self.heddle("compile", "k.cl", *TARGET, *words, status=2)

    def test_a_failure_writes_none(self) -> None:
        self.heddle("compile", "bad.cl", *TARGET, "-MD", "-o", "bad.ptx", status=1)
        self.assertFalse((self.folder / "bad.d").exists())

    @unittest.skipUnless(shutil.which("ninja"), "Ninja is not installed")
    def test_ninja_rebuilds_when_a_header_changes(self) -> None:
        command = f"'{HEDDLE}' compile $in --target sm_90 -o $out -MD -MF $out.d"
        self.write("build.ninja", f"rule cl\n  command = {command}\n  depfile = $out.d\nbuild k.ptx: cl k.cl\n")

        def build() -> str:
            return subprocess.check_output(["ninja"], cwd=self.folder, env=self.environment, text=True)

        build()
        self.assertIn("no work to do", build())
        os.utime(self.write("odd $name#.h", "#define VALUE 4321\n"), (time.time() + 5,) * 2)
        build()
        self.assertIn("4321", (self.folder / "k.ptx").read_text())


class CheckAllTest(HeddleTest):
    def test_unused_functions_are_parsed_only_on_request(self) -> None:
        self.write("k.cl", STORES_VALUE)
        self.write("k.cu", '#include "value.h"\n__global__ void k(int *out) { *out = VALUE; }\n')
        self.write("value.h", "#define VALUE 1\nint unused(void) { return missing; }\n")
        for words in (["k.cl"], ["k.cu", "-x", "nvrtc"]):
            self.compile(*words)
            self.assertIn("value.h:2:", self.heddle("compile", *words, *TARGET, "--check-all", status=1).stderr)


class CachingTest(HeddleTest):
    """With a cache of its own."""

    def setUp(self) -> None:
        super().setUp()
        self.cache = self.folder / "cache"
        self.environment |= {"HEDDLE_CACHE_DIR": str(self.cache), "HEDDLE_CACHE": "", "HEDDLE_CACHE_SIZE": ""}
        for name in ("first", "second"):
            (self.folder / name).mkdir()

    def entries(self) -> dict[Path, int]:
        """Writing an entry, even over an old one, gives it a new inode."""
        return {path: path.stat().st_ino for path in self.cache.glob("[0-9a-f]*")}


class CacheTest(CachingTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("v.cl", STORES_VALUE)
        self.header = self.write("second/value.h", "#ifndef VALUE\n#define VALUE 1111\n#endif\n")

    def build(self, *words: str) -> str:
        return self.compile("v.cl", "-Ifirst", "-Isecond", *words)

    def test_a_result_is_used_again_with_its_warnings(self) -> None:
        self.write("v.cl", "#warning careful\nkernel void k(global int *out) { *out = 1; }\n")
        first = self.heddle("compile", "v.cl", *TARGET)
        entries = self.entries()
        second = self.heddle("compile", "v.cl", *TARGET, "-j2")
        self.assertIn("careful", first.stderr)
        self.assertEqual((second.stdout, second.stderr, len(entries)), (first.stdout, first.stderr, 1))
        self.assertEqual(self.entries(), entries)

    def test_flags_are_part_of_the_key(self) -> None:
        variants = [["-O0"], ["-g"], ["-DVALUE=7"], ["--kernel", "flip"], ["--max-registers", "20"], ["--emit", "ir"]]
        variants += [[], ["--target", "sm_80"], ["--disable-pass", "simplify"]]
        self.assertEqual(len({self.compile("k.cl", *words) for words in variants}), len(variants))

    def test_a_header_that_changes_but_keeps_its_size_and_time(self) -> None:
        self.assertIn("1111", self.build())
        before = self.header.stat()
        self.header.write_text(self.header.read_text().replace("1111", "2222"))
        os.utime(self.header, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertIn("2222", self.build())

    def test_a_new_header_that_hides_another(self) -> None:
        self.assertIn("1111", self.build("-Inew"))
        self.write("first/value.h", '#if __has_include("x/y.h")\n#define VALUE 3333\n#else\n#define VALUE 2222\n#endif')
        self.assertIn("2222", self.build("-Inew"))
        (self.folder / "new/x").mkdir(parents=True)
        self.write("new/x/y.h", "")
        self.assertIn("3333", self.build("-Inew"))
        self.write("value.h", "#define VALUE 4444\n")
        self.assertIn("4444", self.build("-Inew"))

    def test_what_reads_the_clock_is_not_kept(self) -> None:
        for macro in ("__TIME__", "__DATE__", "__TIMESTAMP__", "JOIN(__TI, ME__)"):
            self.build("-w", "-DJOIN(a, b)=a##b", f"-DVALUE={macro}[7]")
        self.assertEqual(self.entries(), {})

    def test_it_can_be_turned_off(self) -> None:
        self.build("--verify")
        self.environment["HEDDLE_CACHE"] = "off"
        self.build()
        self.assertFalse(self.cache.exists())

    def test_a_damaged_entry_is_ignored(self) -> None:
        expected = self.build()
        (entry,) = self.entries()
        good = entry.read_bytes()
        for damaged in (b"", good[:10], good[:-8], good.replace(b"1111", b"1112"), bytes(len(good))):
            entry.write_bytes(damaged)
            self.assertEqual(self.build(), expected)
            self.assertEqual(entry.read_bytes(), good)

    def test_a_folder_that_cannot_be_written(self) -> None:
        self.environment["HEDDLE_CACHE_DIR"] = str(self.header / "below a file")
        result = self.heddle("compile", "v.cl", "-Isecond", *TARGET)
        self.assertIn("1111", result.stdout)
        self.assertEqual(result.stderr, "")

    def test_the_least_recently_used_entries_go(self) -> None:
        self.environment["HEDDLE_CACHE_SIZE"] = "1"
        self.write(
            "big.cl", "constant int t[15000] = {[0 ... 14999] = N}; kernel void k(global int *p) { *p = t[*p]; }"
        )
        self.build()
        (favourite,) = self.entries().items()
        others_file = self.write("cache/notes.txt", "")
        for number in range(12):
            self.compile("big.cl", f"-DN={0x7070_7070 + number}")
            self.build()
            self.assertLessEqual(sum(path.stat().st_size for path in self.entries()), 1 << 20)
        self.assertLess(len(self.entries()), 13)
        self.assertIn(favourite, self.entries().items())
        self.assertTrue(others_file.exists())
        self.environment["HEDDLE_CACHE_SIZE"] = "1G"
        self.heddle("compile", "k.cl", *TARGET, status=2)

    def test_processes_that_race_or_are_killed(self) -> None:
        def start(number: int) -> subprocess.Popen[str]:
            command = [HEDDLE, "compile", "v.cl", "-Isecond", *TARGET, f"-DVALUE={5550 + number % 3}"]
            return subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True)

        doomed, others = [start(number) for number in range(9)], [start(number) for number in range(9)]
        for process in doomed:
            time.sleep(0.005)
            process.kill()
            process.communicate()
        for number, process in enumerate([*others, *map(start, range(3))]):
            self.assertIn(str(5550 + number % 3), process.communicate()[0])
            self.assertEqual(process.returncode, 0)


class PreludeTest(CachingTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment["HEDDLE_CACHE"] = "off"
        body = "assert(*p); atomicAdd(p, 1); p[threadIdx.x] = sinf(p[1]) + __popc(p[2]) + MY_VALUE;"
        self.write("k.cu", f"#warning careful\n__global__ void k(int *p) {{ {body} }}\n")

    def check(self, *words: str, headers: int) -> None:
        """A precompiled header changes nothing, and afterwards there are that many."""
        results = []
        for size in ("0", ""):
            self.environment["HEDDLE_CACHE_SIZE"] = size
            result = self.heddle("compile", "k.cu", *TARGET, "-g", "-MMD", "-MT", "k", "-MF", "-", *words)
            results.append((result.stdout, result.stderr))
        self.assertEqual(results[0], results[1])
        self.assertEqual(len(self.entries()), headers)

    def test_only_flags_that_matter_get_their_own(self) -> None:
        self.write("k.cu", (self.folder / "k.cu").read_text().replace("sinf", "fabsf"))
        self.write("early.h", "#define MY_VALUE 3\n")
        self.check("-xnvrtc", "-DMY_VALUE=1", headers=1)
        self.check("-xnvrtc", "-DMY_VALUE=2", "-w", "-Ifirst", headers=1)
        self.check("-xnvrtc", "-include", "early.h", "--device-as-default-execution-space", headers=1)
        self.check("-xnvrtc", "-DMY_VALUE=1", "-DNDEBUG", headers=2)
        for value in (4, 5):
            self.write("first/heddle_after.cuh", f"#define MY_VALUE {value}\n")
            self.check("-xnvrtc", f"-I{self.folder}/first", headers=3)
        self.check("-xnvrtc", "-Ifirst", headers=4)

    @needs_toolkit
    def test_with_the_hosts_headers(self) -> None:
        self.check("-DMY_VALUE=1", headers=1)
