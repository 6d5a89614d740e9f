"""What other compilers leave behind, against the figures that they printed while making it."""

import random
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from support import HeddleTest, needs_toolkit, tool

PROJECT = Path(__file__).parent / "project"
KEYS = ("registers", "local_bytes", "spill_store_bytes", "spill_load_bytes", "shared_bytes")
Row = tuple[Any, ...]

HIP = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
__attribute__((global)) void stacked(float* out, int index) {
  __attribute__((shared)) volatile float tile[3000];
  float table[300];
  for (int each = 0; each < 300; ++each) table[each] = out[each];
  table[index] += tile[index];
  *out = table[index + 1];
}
"""


def printed_by_ptxas(log: str) -> list[Row]:
    entry = (
        r"entry function '(\w+)' for '(\w+)'\n.*\n\s*(\d+) bytes stack frame, (\d+) bytes spill stores, "
        r"(\d+) bytes spill loads\n.*Used (\d+) registers(?:.* (\d+) bytes smem)?"
    )
    return sorted(
        (name, target, int(registers), int(stack), int(stores), int(loads), int(shared or 0))
        for name, target, stack, stores, loads, registers, shared in re.findall(entry, log)
    )


class FinishedCodeTest(HeddleTest):
    def rows(self, line: str) -> list[Row]:
        kernels = self.json(f"check {line}")["kernels"]
        return sorted((kernel["name"], kernel["target"], *(kernel[key] for key in KEYS)) for kernel in kernels)

    def survives_damage(self, name: str) -> None:
        whole = self.read(name)
        generator = random.Random(name)
        self.write("cut", whole[: len(whole) // 2])
        self.assertRegex(self.heddle("check cut", 1).stderr, "^cut: error: the file is damaged")
        for _ in range(25):
            damaged = bytearray(whole)
            for position in generator.choices(range(8, 200), k=1) + generator.choices(range(8, len(whole)), k=20):
                damaged[position] = generator.choice((0, 0xFF, generator.randrange(256)))
            self.write("damaged", bytes(damaged))
            result = self.attempt("check damaged")
            self.assertIn(result.returncode, (0, 1), result.stderr)


@needs_toolkit
class CMakeProjectTest(FinishedCodeTest):
    root: Path
    logs: dict[str, str]

    @classmethod
    def setUpClass(cls) -> None:
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.logs = {}
        for place in ("elsewhere", "here"):
            sources = shutil.copytree(PROJECT, cls.root / place)
            settings = (f"-DSOURCES={sources}", "-DCMAKE_CUDA_ARCHITECTURES=90")
            tool("cmake", "-GNinja", "-S", PROJECT, "-B", "build", *settings, folder=cls.root)
            for name in ("whole", "separable"):
                cls.logs[name] = tool("ninja", "-C", "build", "-j1", name, folder=cls.root)
                shutil.copy(cls.root / "build" / f"lib{name}.so", sources)

    def setUp(self) -> None:
        super().setUp()
        for place in ("elsewhere", "here"):
            (self.folder / place).symlink_to(self.root / place)

    def test_figures_are_those_that_ptxas_printed(self) -> None:
        printed = printed_by_ptxas(self.logs["whole"])
        self.assertEqual(len(printed), 5)
        self.assertTrue(any(row[4] > 0 for row in printed), "-maxrregcount makes a kernel spill")
        self.assertEqual(self.rows("here/libwhole.so"), printed)

    def test_linking_adds_the_costs_of_callees(self) -> None:
        log = self.logs["separable"]
        linked = re.search(r"for '_Z6callerPfi':\n.*used (\d+) registers.* (\d+) stack", log)
        assert linked
        self.assertGreaterEqual(int(linked[2]), 200)
        expected = [
            (*row[:2], int(linked[1]), int(linked[2]), *row[4:]) if "caller" in row[0] else row
            for row in printed_by_ptxas(log)
        ]
        self.assertEqual(len(expected), 6)
        self.assertEqual(self.rows("here/libseparable.so"), expected)

    def test_objects_and_archives_have_figures_from_before_linking(self) -> None:
        objects = [path for path in (self.root / "build").rglob("*.cu.o") if "separable" in str(path)]
        tool("ar", "rc", "libkernels.a", *(path for path in objects if "here" in path.parts), folder=self.folder)
        self.assertEqual(self.rows("libkernels.a"), printed_by_ptxas(self.logs["separable"]))
        self.assertIn("have not been linked", self.heddle("check libkernels.a").stderr)

    def test_a_baseline_holds_in_another_folder(self) -> None:
        for library in ("libwhole.so", "libseparable.so"):
            self.assertNotEqual(self.rows(f"here/{library}"), self.rows(f"elsewhere/{library}"), "symbols differ")
            self.heddle(f"check elsewhere/{library} --baseline {library}.json --update")
            self.assertEqual(self.heddle(f"check here/{library} --baseline {library}.json").stderr, "")
            self.assertRegex(self.read(f"{library}.json").decode(), r'"ptxas \d[^}]*-maxrregcount 32')
        self.assertEqual(
            self.heddle("diff elsewhere/libseparable.so here/libseparable.so").stdout,
            "0 kernels changed, 6 unchanged.\n",
        )

    def test_static_kernels_that_nothing_tells_apart_are_ambiguous(self) -> None:
        (group,) = self.json("diff elsewhere/libwhole.so here/libwhole.so")["ambiguous"]
        self.assertEqual([kernel["readable_name"] for kernel in group["old"] + group["new"]], ["quiet(float*)"] * 4)

    def test_embedded_ptx_explains_the_stack(self) -> None:
        self.write("budget.toml", '[[kernel]]\npattern = "hidden<*>"\nlocal_bytes = 0\n')
        for library in ("here/libwhole.so", "here/libseparable.so"):
            errors = self.heddle(f"check {library} --budget budget.toml", 1).stderr
            self.assertIn("hidden<64>(float*, int) on sm_90 has 256 bytes of stack; the budget is 0", errors)
            self.assertRegex(errors, r"kernels\.cu:1\d\b.*: note: ")
            (kernel,) = self.json(f"report {library} --kernel hidden*")["kernels"]
            self.assertIn("indexed-array", [finding["kind"] for finding in kernel["findings"]])


@needs_toolkit
class ContainerTest(FinishedCodeTest):
    def test_every_target_and_compression(self) -> None:
        self.tool(f"nvcc -ptx -arch=sm_75 {PROJECT}/kernels.cu -o k.ptx")
        targets = ("sm_75", "sm_90a", "sm_120f")
        logs = {name: self.tool(f"ptxas -v -maxrregcount=32 -arch={name} k.ptx -o {name}.cubin") for name in targets}
        for name, log in logs.items():
            self.assertEqual(self.rows(f"{name}.cubin"), printed_by_ptxas(log))
        images = " ".join(f"--image3=kind=elf,sm={name[3:]},file={name}.cubin" for name in targets)
        for mode, mark in {"none": b"\x7fELF\2\1\1", "speed": b"ELF", "size": b"\x28\xb5\x2f\xfd"}.items():
            self.tool(f"fatbinary -64 --create={mode}.fatbin --compress-all --compress-mode={mode} {images}")
            self.assertIn(mark, self.read(f"{mode}.fatbin"))
            self.assertEqual(self.rows(f"{mode}.fatbin"), printed_by_ptxas("".join(logs.values())))
            self.survives_damage(f"{mode}.fatbin")
        self.survives_damage("sm_90a.cubin")
        self.assertEqual(self.rows("size.fatbin --target sm_90"), printed_by_ptxas(logs["sm_90a"]))
        self.assertIn("code for sm_120f, sm_75, sm_90a", self.heddle("report size.fatbin --target sm_80", 1).stderr)

    def test_ptx_alone_is_assembled_with_its_flags(self) -> None:
        self.tool(f"nvcc -fatbin -gencode=arch=compute_80,code=compute_80 -maxrregcount=32 {PROJECT}/kernels.cu -o k")
        (hungry,) = (row for row in self.rows("k") if "hungry" in row[0])
        self.assertEqual(hungry[1:3], ("sm_80", 32))


class AmdTest(FinishedCodeTest):
    def test_bundles_have_the_figures_that_llvm_printed(self) -> None:
        self.write("k.hip", HIP)
        command = "clang-22 -nogpuinc -nogpulib -O2 -c k.hip --offload-arch=gfx1101,gfx90a"
        log = self.tool(f"{command} -Rpass-analysis=kernel-resource-usage -o plain.o")
        self.tool(f"{command} --offload-compress -o packed.o")
        labels = ("VGPRs", r"ScratchSize \[bytes/lane\]", r"LDS Size \[bytes/block\]", r"Occupancy \[waves/SIMD\]")
        printed = list(zip(*(map(int, re.findall(rf" {label}: (\d+)", log)) for label in labels), strict=True))
        for name in ("plain.o", "packed.o"):
            kernels = self.json(f"report {name}")["kernels"]
            keys = ("registers", "local_bytes", "shared_bytes", "waves_per_simd")
            self.assertCountEqual([tuple(kernel[key] for key in keys) for kernel in kernels], printed)
            self.assertEqual([row[1] for row in self.rows(f"{name} --target gfx1101")], ["gfx1101"])
            self.survives_damage(name)

    def test_code_objects_that_a_linker_joined_keep_every_kernel(self) -> None:
        for name in "ab":
            self.write(f"{name}.cl", f"kernel void {name}(global int *p) {{ *p = 1; }}")
            self.tool(f"clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -O2 -c {name}.cl")
        self.tool("ld.lld-22 -shared a.o b.o -o both.hsaco")
        self.assertEqual([row[0] for row in self.rows("both.hsaco")], ["a", "b"])

    def test_heddles_own_code_object_equals_its_source(self) -> None:
        self.write("k.cl", "constant int t[9] = {1, 5};\nkernel void k(global int *p) { *p = t[*p]; }")
        self.heddle("compile k.cl --target gfx1100 -o k.hsaco")
        self.assertEqual(self.heddle("diff k.cl k.hsaco --target gfx1100").stdout, "0 kernels changed, 1 unchanged.\n")
        self.survives_damage("k.hsaco")

    def test_host_code_is_no_input(self) -> None:
        self.write("host.c", "int value;")
        self.tool("clang-22 -c host.c")
        self.assertIn("it has no GPU kernels", self.heddle("check host.o", 1).stderr)
        self.assertIn("only for report, diff and check", self.heddle("compile host.o --target sm_90", 2).stderr)
