"""The findings of `heddle report`. A comment such as `// @spot` marks a line that a finding must name.

What has to outlast the optimiser is large and indexed by data, volatile, or given to a function that is not inlined.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, ClassVar

HEDDLE = str(Path(os.environ["HEDDLE"]).resolve())
KERNELS = Path(__file__).with_name("findings")
needs_ptxas = unittest.skipUnless(shutil.which("ptxas"), "ptxas is not installed")
Json = dict[str, Any]


def run_report(path: Path, *flags: str, target: str = "sm_90") -> subprocess.CompletedProcess[str]:
    command = [HEDDLE, "report", str(path), "--target", target, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def report(path: Path, *flags: str, target: str = "sm_90") -> dict[str, Json]:
    kernels = json.loads(run_report(path, "--json", *flags, target=target).stdout)["kernels"]
    return {kernel["readable_name"].split("(")[0]: kernel for kernel in kernels}


def marked_line(path: Path, mark: str) -> int:
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"// @{mark}")]
    return number


class FindingsTest(unittest.TestCase):
    def scratch(self, name: str) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name) / name

    def finding(self, kernel: Json, kind: str, source: Path | None = None, mark: str = "") -> Json:
        """The one finding of a kind, or the one at a marked line."""
        found: list[Json] = [each for each in kernel["findings"] if each["kind"] == kind]
        if source:
            place = (source.name, marked_line(source, mark))
            found = [each for each in found if (Path(each["file"]).name, each["line"]) == place]
        self.assertEqual(len(found), 1, f"{kind} {mark} in {json.dumps(kernel['findings'], indent=1)}")
        return found[0]

    def check_accounts(self, kernels: dict[str, Json]) -> None:
        for name, kernel in kernels.items():
            findings = kernel["findings"]
            self.assertEqual(sum(each["bytes"] for each in findings), kernel["local_bytes"], name)
            costs = [each["cost"] for each in findings]
            self.assertEqual(costs, sorted(costs, reverse=True), name)
            self.assertEqual(len({each["key"] for each in findings}), len(findings), name)


class OwnCodeTest(FindingsTest):
    source = KERNELS / "costs.cl"
    targets: ClassVar[dict[str, dict[str, Json]]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.targets = {target: report(cls.source, target=target) for target in ("sm_90", "gfx1100")}

    def each(self, name: str, kind: str, mark: str) -> list[Json]:
        return [self.finding(kernels[name], kind, self.source, mark) for kernels in self.targets.values()]

    def test_the_stack_is_accounted_for(self) -> None:
        for kernels in self.targets.values():
            self.check_accounts(kernels)
        for finding in self.each("histogram", "indexed-array", "indexed"):
            self.assertEqual((finding["object"], finding["bytes"], finding["removed_by_heddle"]), ("bins", 4000, None))
            self.assertEqual(finding["related"], [])
        for finding in self.each("escapes", "escaping-address", "escapes"):
            self.assertEqual((finding["object"], finding["bytes"]), ("buffer", 2048))
            self.assertIn("`fill`", finding["message"])
        for finding in self.each("touchy", "volatile-object", "volatile"):
            self.assertEqual((finding["object"], finding["bytes"]), ("marks", 1024))

    def test_clean_kernels_have_no_findings(self) -> None:
        for kernels in self.targets.values():
            clean = {name: kernel["findings"] for name, kernel in kernels.items() if name.startswith("clean_")}
            self.assertEqual(len(clean), 7)
            self.assertEqual(clean, {name: [] for name in clean})

    def test_divergence_has_its_cause_and_depths(self) -> None:
        for finding in self.each("nested", "divergent-branch", "odd"):
            self.assertRegex(finding["message"], "index along x.*divergent depth 0 and its uniform depth 1")
        for finding in self.each("nested", "divergent-branch", "by data"):
            self.assertIn(f"loaded at line {marked_line(self.source, 'data')}", finding["message"])
            self.assertIn("divergent depth 1", finding["message"])
        for finding in self.each("chase", "divergent-loop", "chase"):
            self.assertIn("data that is loaded", finding["message"])
        self.each("walk", "divergent-loop", "walk")
        for finding in self.each("triangle", "divergent-loop", "triangle"):
            self.assertIn("index along x", finding["message"])

    def test_strides_are_found(self) -> None:
        for finding in self.each("strides", "uncoalesced-access", "fixed stride"):
            self.assertRegex(finding["message"], "stride of 64 bytes.* 32 sectors .* 4 would")
        for finding in self.each("strides", "uncoalesced-access", "unknown stride"):
            self.assertIn("run-time number", finding["message"])
        for finding in self.each("tiles", "bank-conflict", "column"):
            self.assertIn("32-way", finding["message"])
        for finding in self.each("tiles", "bank-conflict", "pairs"):
            self.assertIn("2-way", finding["message"])
        self.assertEqual(len(self.targets["sm_90"]["tiles"]["findings"]), 2)  # Not the padded or the swizzled one.

    def test_the_shape_of_the_block_counts(self) -> None:
        # Two rows of 16 lanes read two columns.
        kernel = report(self.source, "--kernel", "tiles", "--block", "16,16")["tiles"]
        self.assertIn("16-way", self.finding(kernel, "bank-conflict", self.source, "column")["message"])

    def test_slow_arithmetic_is_found(self) -> None:
        self.each("slow", "wide-division", "division")
        self.each("slow", "double-precision", "double")

    def test_pressure_and_spills(self) -> None:
        for target, limit in (("sm_90", "32"), ("gfx1100", "48")):
            kernels = report(self.source, "--kernel", "crowded", "--max-registers", limit, target=target)
            self.check_accounts(kernels)
            self.assertGreater(self.finding(kernels["crowded"], "spills")["bytes"], 0)
            pressure = self.finding(kernels["crowded"], "register-pressure")
            live = [re.match(r"\d+", place["message"]) for place in pressure["related"]]
            self.assertGreaterEqual(sum(int(count[0]) for count in live if count), 64)
            self.assertFalse(pressure["measured"])

    def test_occupancy_says_what_to_save(self) -> None:
        flags = ("--kernel", "clean_guarded", "--block", "256", "--dynamic-shared", "102400")
        kernel = report(self.source, *flags)["clean_guarded"]
        # Each of three blocks may have a third of 228 KB, less the 1 KB that the driver keeps.
        step = {"registers_to_save": 0, "shared_bytes_to_save": 102400 - 75 * 1024, "warps": 24}
        wanted = {"threads": 256, "blocks": 2, "warps": 16, "max_warps": 64, "fraction": 0.25}
        self.assertEqual(kernel["occupancy"], {**wanted, "limit": "shared memory", "next_step": step})
        self.assertIn("Save 25600 bytes of shared memory", self.finding(kernel, "occupancy")["advice"])

    def test_text_is_quiet_unless_asked(self) -> None:
        flags = ("--kernel", "clean_guarded")
        self.assertRegex(run_report(self.source, *flags).stdout, r"\nclean_guarded .* 100%\n\Z")
        self.assertIn("loops  divergent  uniform", run_report(self.source, *flags, "--blocks").stdout)

    def test_llvm_debug_information_names_variables(self) -> None:
        kernel = report(KERNELS / "named.ll")["named"]
        finding = self.finding(kernel, "indexed-array")
        self.assertEqual((finding["object"], finding["file"], finding["line"]), ("weights", "/src/named.zig", 7))


class AsIsTest(FindingsTest):
    ptx = KERNELS / "foreign.ptx"
    kernels: ClassVar[dict[str, Json]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.kernels = report(cls.ptx, "--as-is")

    def test_a_depot_is_split_into_its_objects(self) -> None:
        self.check_accounts(self.kernels)
        found = {each["kind"]: (each["bytes"], each["line"]) for each in self.kernels["depot"]["findings"]}
        wanted = {"constant-table": (640, 10), "indexed-array": (4096, 22), "copied-argument": (1024, 32)}
        self.assertEqual({kind: found.get(kind) for kind in wanted}, wanted)

    def test_inlining_is_read_from_comments(self) -> None:
        table = self.finding(self.kernels["depot"], "constant-table")
        self.assertEqual([(place["file"], place["line"]) for place in table["related"]], [("/home/user/k.jl", 12)])

    def test_each_finding_says_whether_heddle_removes_it(self) -> None:
        self.assertIs(self.finding(self.kernels["table"], "constant-table")["removed_by_heddle"], True)
        self.assertIs(self.finding(self.kernels["depot"], "indexed-array")["removed_by_heddle"], False)
        self.assertIn("Heddle's optimiser removes this.", run_report(self.ptx, "--as-is", "--kernel", "table").stdout)

    def test_an_argument_that_is_read_in_place_is_no_finding(self) -> None:
        self.assertEqual(self.kernels["in_place"]["findings"], [])

    def test_a_loaded_pointer_is_generic(self) -> None:
        self.assertIn("loaded from memory", self.finding(self.kernels["pointers"], "generic-access")["message"])

    @needs_ptxas
    def test_a_target_with_a_letter_is_assembled_for_it(self) -> None:
        special = self.scratch("special.ptx")
        special.write_text(self.ptx.read_text().replace(".target sm_90", ".target sm_90a"))
        self.assertIn("assembled for sm_90a", run_report(special, "--as-is", "--kernel", "pointers").stderr)


@unittest.skipUnless(shutil.which("nvcc"), "nvcc is not installed")
class NvccTest(FindingsTest):
    source = KERNELS / "stack.cu"

    def test_relocatable_code(self) -> None:
        ptx = self.scratch("stack.ptx")
        subprocess.run(["nvcc", "-arch=sm_90", "-rdc=true", "-lineinfo", "-ptx", self.source, "-o", ptx], check=True)
        kernels = report(ptx, "--as-is")
        self.check_accounts(kernels)
        self.assertTrue(kernels["clean"]["unlinked"])
        self.assertEqual((kernels["clean"]["local_bytes"], kernels["clean"]["findings"]), (0, []))
        for name, kind, mark, size in (
            ("three", "indexed-array", "indexed", 800),
            ("three", "constant-table", "table", 640),
            ("three", "escaping-address", "escapes", 64),
            ("by_value", "copied-argument", "by value", 256),
            ("prints", "call-arguments", "prints", 16),
            ("calls", "indexed-array", "in callee", 0),
            ("recurses", "recursion", "recursion", 0),
        ):
            self.assertEqual(self.finding(kernels[name], kind, self.source, mark)["bytes"], size, mark)
