"""`heddle diff` and `heddle check`, mostly for AMD, whose figures are exact with no other tool."""

import json
from pathlib import Path
from typing import Any

from support import HeddleTest, needs_toolkit

AMD = "--target gfx1100"
CHECK = f"check k.cl {AMD}"

KERNELS = """#ifndef WORDS
#define WORDS 100
#endif
kernel void stacked(global int *out, int index) {
  int table[WORDS];
  for (int each = 0; each < index; ++each) table[each] = out[each];
  *out = table[out[index]];
}
kernel void tiled(global int *out) {
  volatile local int tile[8192];
  *out = tile[*out];
}
#ifdef EXTRA
kernel void extra(global int *out) { volatile int table[EXTRA]; *out = table[*out]; }
#endif
"""

SOBOL = Path(__file__).parents[1] / "kernels" / "founding" / "sobol_store.ptx"


def empty_kernels(*symbols: str) -> str:
    return ".version 7.8\n.target sm_90\n.address_size 64\n" + "".join(f".entry {s}() {{ ret; }}\n" for s in symbols)


class DiffTest(HeddleTest):
    def diff_of(self, old: list[str], new: list[str]) -> Any:
        self.write("old.ptx", empty_kernels(*old))
        self.write("new.ptx", empty_kernels(*new))
        return self.json(f"diff old.ptx new.ptx {AMD}")

    def test_names_match_without_what_varies_between_builds(self) -> None:
        names = {
            "(anonymous namespace)::k()": "_ZN36_GLOBAL__N__664dea8{0}_4_a_cu_f9e5a70b1kEv",
            "ns1::(anonymous namespace)::k()": "_ZN3ns136_GLOBAL__N__664dea8{0}_4_a_cu_f9e5a70b1kEv",
            "apply<f()::S>()": "_Z5applyIZN34_INTERNAL_664dea8{0}_4_a_cu_f9e5a70b1fEvE1SEvv",
            "quiet(float*)": "__nv_static_25__664dea8{0}_4_a_cu_f9e5a70b__Z5quietPf",
            "__main__::add(float)": "_ZN8__main__3addB2v{0}B6cw51c{0}Ef",
            "vadd(CuDeviceArray<Float32>)": "_Z14julia_vadd_12{0}13CuDeviceArrayI7Float32E",
            "closure(CuKernelContext)": "_Z3_3{0}15CuKernelContext",
            "julia_set": "julia_set",
            "n" * 2000 + "()": "_Z2000" + "n" * 2000 + "v",
        }
        diff = self.diff_of(*([symbol.format(build) for symbol in names.values()] for build in (1, 2)))
        self.assertCountEqual([kernel["name"] for kernel in diff["kernels"]], names)
        self.assertEqual(diff["added"] + diff["removed"] + diff["ambiguous"], [])

    def test_added_removed_and_ambiguous_kernels_are_listed(self) -> None:
        diff = self.diff_of(["a", "b", "julia_k_1", "julia_k_2"], ["a", "c", "julia_k_3", "julia_k_4"])
        self.assertEqual([[kernel["name"] for kernel in diff[key]] for key in ("removed", "added")], [["b"], ["c"]])
        self.assertEqual([kernel["name"] for kernel in diff["ambiguous"][0]["new"]], ["julia_k_3", "julia_k_4"])
        text = self.heddle(f"diff old.ptx new.ptx {AMD}").stdout
        self.assertIn("1 unchanged, 1 added, 1 removed, 1 ambiguous name.", text)
        self.assertEqual(self.json(f"diff old.ptx new.ptx {AMD} --kernel c")["kernels"], [])
        self.heddle(f"diff old.ptx new.ptx {AMD} --kernel d", 1)

    def test_single_kernels_always_pair(self) -> None:
        (kernel,) = self.diff_of(["a"], ["b"])["kernels"]
        self.assertEqual((kernel["old"]["name"], kernel["new"]["name"]), ("a", "b"))

    def test_growth_is_explained(self) -> None:
        self.write("old.cl", KERNELS)
        self.write("new.cl", KERNELS.replace("WORDS 100", "WORDS 300"))
        stacked, tiled = self.json(f"diff old.cl new.cl {AMD}")["kernels"]
        self.assertEqual((stacked["changed_figures"], tiled["changed"]), (["local_bytes"], False))
        cause = stacked["findings"][0]
        self.assertEqual((cause["status"], cause["old"]["bytes"], cause["new"]["bytes"]), ("changed", 400, 1200))
        self.assertIn("needs --target", self.heddle("diff old.cl new.cl", 2).stderr)

    @needs_toolkit
    def test_what_heddle_removes_is_explained_however_it_is_asked(self) -> None:
        self.write("in.ptx", SOBOL.read_text())
        self.heddle("compile in.ptx --target sm_90 -o out.ptx")
        self.heddle("compile in.ptx --target sm_90 -o out.cubin")
        for rest in ("out.ptx --as-is", "out.cubin --as-is", "in.ptx --old-as-is"):
            text = self.heddle(f"diff in.ptx {rest} --target sm_90").stdout
            self.assertRegex(text, r"bytes of stack +640 -> 0 +better")
            self.assertRegex(text, r"gone: \S*sobol\.jl:49\b.*constant table")
        self.assertIn("--as-is", self.heddle("diff in.ptx out.ptx --target sm_90").stderr)


class CheckTest(HeddleTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("k.cl", KERNELS)

    def violations(self, options: str) -> list[tuple[str, str, str]]:
        result = self.attempt(f"{CHECK} {options} --json")
        found = [
            (kernel["name"], violation["figure"], violation["limit_from"])
            for kernel in json.loads(result.stdout)["kernels"]
            for violation in kernel["violations"]
        ]
        self.assertEqual(result.returncode, 1 if found else 0)
        return found

    def test_later_rules_override_earlier_ones(self) -> None:
        strict = '[[kernel]]\npattern = "*"\nlocal_bytes = 0\nshared_bytes = 32768\noccupancy = 0.75\n'
        self.write("b.toml", strict)
        self.assertEqual(
            self.violations("--budget b.toml"), [("stacked", "local_bytes", "budget"), ("tiled", "occupancy", "budget")]
        )
        exceptions = '[[kernel]]\npattern = "st*"\nlocal_bytes = 512\n[[kernel]]\npattern = "tiled"\nblock = 1024\n'
        self.write("b.toml", strict + exceptions + '[[kernel]]\npattern = "other"\ntarget = "sm_9*"\nregisters = 1\n')
        self.assertEqual(self.violations("--budget b.toml"), [])

    def test_files_saved_on_windows(self) -> None:
        text = '\ufeff# Grün 🧵\r\n[[kernel]]\r\npattern = "tiled"\r\nshared_bytes = 1\r\n'
        for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
            self.write("b.toml", text.encode(encoding))
            self.assertEqual(self.violations("--budget b.toml"), [("tiled", "shared_bytes", "budget")])
        self.heddle(f"{CHECK} --baseline b.json --update")
        self.write("b.json", self.read("b.json").decode().replace("\n", "\r\n").encode("utf-16"))
        self.assertEqual(self.violations("--baseline b.json"), [])

    def test_mistakes_in_a_budget_are_errors(self) -> None:
        rule = '[[kernel]]\npattern = "*"\n'
        for text, expected in {
            rule + "regsters = 3": "b.toml:3:1: error: unknown key 'regsters'",
            rule + "registers = -1": "b.toml:3:13: error: 'registers' needs a whole number",
            rule + "occupancy = 50": "from 0 to 1",
            rule + 'registers = 3\ntarget = "gfx_1100"': "matches no kernel for 'gfx_1100'",
            rule + "registers =": "b.toml:3:",
            rule: "sets no limit",
            '[[kernel]]\npattern = "tilde"\nregisters = 3': "b.toml:1:1: error: the pattern 'tilde' matches no kernel",
            "[[kernel]]\nregisters = 3": "needs a pattern",
            "[kernel]\nregisters = 3": "two brackets",
            "[[kernels]]": "unknown key 'kernels'",
            "": "no [[kernel]]",
        }.items():
            self.write("b.toml", text)
            self.assertIn(expected, self.heddle(f"{CHECK} --budget b.toml --baseline b.json --update", 1).stderr)
        self.assertFalse((self.folder / "b.json").exists())

    def test_a_baseline_fails_only_on_growth(self) -> None:
        self.assertIn("--update writes one", self.heddle(f"{CHECK} --baseline b.json", 2).stderr)
        self.heddle(f"{CHECK} --baseline b.json --update")
        grown = [("stacked", "local_bytes", "baseline")]
        self.assertEqual(self.violations("--baseline b.json -DWORDS=90"), [])
        self.assertEqual(self.violations("--baseline b.json -DWORDS=110"), grown)
        self.assertEqual(self.violations("--baseline b.json -DEXTRA=200"), [("extra", "local_bytes", "new-kernel")])
        self.write("strict.toml", '[[kernel]]\npattern = "*"\nlocal_bytes = 0\noccupancy = 1\n')
        self.assertEqual(self.violations("--baseline b.json --budget strict.toml"), [])
        self.assertEqual(self.violations("--baseline b.json --budget strict.toml -DWORDS=110"), grown)
        self.write("lax.toml", '[[kernel]]\npattern = "*"\nlocal_bytes = 1000\n')
        self.assertEqual(self.violations("--baseline b.json --budget lax.toml -DWORDS=110"), [])

    def test_kernels_of_one_name_are_held_rank_by_rank(self) -> None:
        self.write(
            "big.cl", KERNELS.replace("#ifndef WORDS\n#define WORDS 100", "#if 1\n#undef WORDS\n#define WORDS 300")
        )
        self.heddle(f"check big.cl k.cl {AMD} --baseline b.json --update")
        self.assertEqual(self.violations("big.cl --baseline b.json"), [])
        self.assertEqual(len(self.violations("big.cl --baseline b.json -DWORDS=200")), 1)

    def test_an_update_replaces_the_file_and_keeps_other_targets(self) -> None:
        self.heddle("check k.cl --target sm_90 --baseline b.json --update")
        before = self.read("b.json")
        (self.folder / "link").hardlink_to(self.folder / "b.json")
        self.heddle(f"{CHECK} --baseline b.json --update")
        self.assertEqual(self.read("link"), before)
        targets = [kernel["target"] for kernel in json.loads(self.read("b.json"))["kernels"]]
        self.assertEqual(targets, ["gfx1100", "sm_90"] * 2)

    def test_what_is_no_baseline_is_left_alone(self) -> None:
        self.write("later.json", '{"format": "heddle-baseline", "version": 2}')
        self.assertIn("version 2", self.heddle(f"{CHECK} --baseline later.json --update", 2).stderr)
        self.heddle(f"{CHECK} --baseline k.cl --update", 1)
        self.assertEqual(self.read("k.cl").decode(), KERNELS)

    @needs_toolkit
    def test_a_baseline_records_the_assembler(self) -> None:
        line = "check k.cl --target sm_90 --baseline b.json"
        self.heddle(f"{line} --update -Xptxas -maxrregcount=200")
        self.assertRegex(self.attempt(line).stderr, r"warning: the baseline's .* 'ptxas [\d.]+ -maxrregcount=200'")
        baseline = json.loads(self.read("b.json"))
        baseline["kernels"][0]["measured_by"] = "estimate"
        self.write("b.json", json.dumps(baseline))
        self.assertIn("the same ptxas", self.heddle(line, 2).stderr)

    def test_sarif_points_at_the_cause(self) -> None:
        self.write("my#1.cl", KERNELS)
        self.write("b.toml", '[[kernel]]\npattern = "*"\nlocal_bytes = 0\n')
        self.heddle(f"check {self.folder.resolve()}/my#1.cl {AMD} --budget b.toml --sarif out.sarif", 1)
        (run,) = json.loads(self.read("out.sarif"))["runs"]
        (result,) = run["results"]
        self.assertEqual(run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"], "local_bytes")
        place = result["locations"][0]["physicalLocation"]
        self.assertEqual(place["artifactLocation"]["uri"], "my%231.cl")
        self.assertIn(place["region"]["startLine"], (5, 6, 7))
