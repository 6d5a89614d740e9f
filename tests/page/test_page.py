"""The page of `heddle report --html`, used in headless Chromium with a mouse and a keyboard."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from browser import Browser

HEDDLE = str(Path(os.environ["HEDDLE"]).resolve())
NVIDIA = ("--target", "sm_90")
AMD = ("--target", "gfx1100")
needs_ptxas = unittest.skipUnless(shutil.which("ptxas"), "ptxas is not installed")

KERNELS = """\
uint scramble(uint x) { return popcount(x); }
kernel void walk(global uint *out, uint count) {
  const uint id = get_global_id(0);
  uint seen[160];
  for (uint i = 0; i < count; ++i) seen[out[i] % 160] = i;
  uint value = scramble(out[id]);
  while (value > seen[id % 160])
    value = clz(value) - out[value];
  out[id] = scramble(value);
}
kernel void fill(global float *out) { out[get_global_id(0)] = 1; }
"""

PTX = """\
.version 7.8
.target sm_90
.address_size 64
.func (.param .b32 result) helper(.param .b32 x);
.visible .entry other() { ret; }
.visible .entry located(.param .u64 out)
{
  .reg .b32 %r<4>;
  .reg .b64 %rd<2>;
  .loc 7 2 1
  ld.param.u64 %rd1, [out];
  .loc 7 6 3
  .loc 7 1 9, function_name $name, inlined_at 7 6 3
  mov.u32 %r1, %tid.x;
  popc.b32 %r2, %r1;
  .loc 7 9 3
  {
  .param .b32 argument;
  .param .b32 answer;
  st.param.b32 [argument], %r2;
  call.uni (answer),
  helper, (argument);
  ld.param.b32 %r3, [answer];
  }
  st.global.u32 [%rd1], %r3;
  ret;
}
.func (.param .b32 result) helper(.param .b32 x)
{
  .reg .b32 %r<3>;
  .loc 7 8 1
  ld.param.b32 %r1, [x];
  brev.b32 %r2, %r1;
  st.param.b32 [result], %r2;
  ret;
}
.file 7 "/built/elsewhere/k.cl"
.section .debug_str { $name: .b8 115, 0 }
"""

MARKUP = "<img src=x onerror=alert(1)>&amp;<!--<script>"

# The lowest contrast, as WCAG defines it, of any text that is shown, and that text.
LOWEST_CONTRAST = r"""(() => {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    if (element.matches(".node")) return channels(getComputedStyle(element.querySelector("rect")).fill);
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? behind(element.parentElement) : colour;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  const shown = [...document.body.querySelectorAll("*")].filter((each) => hasText(each) && each.checkVisibility());
  return shown.map((element) => {
    const style = getComputedStyle(element);
    const ratio = light(channels(element instanceof SVGElement ? style.fill : style.color)) / light(behind(element));
    return [Math.max(ratio, 1 / ratio), element.outerHTML];
  }).sort((a, b) => a[0] - b[0])[0];
})()"""


class PageTest(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "report.html"
        (self.folder / "k.cl").write_text(KERNELS)
        (self.folder / "p.ptx").write_text(PTX)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.complaints(), [])

    def heddle(self, *words: str, given: str = "") -> str:
        result = subprocess.run([HEDDLE, *words], cwd=self.folder, input=given, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def report(self, *words: str, given: str = "") -> Any:
        """Opens the page, and gives the kernels as the JSON has them."""
        report = json.loads(self.heddle("report", *words, "--json", "--html", self.page.name, given=given))
        self.browser.open(self.page, height=2400)
        return report["kernels"]

    def linked(self, pane: str) -> str:
        return "\n".join(self.browser.texts(f"#{pane} .linked code"))

    def cursor(self, pane: str) -> int:
        (number,) = self.browser.texts(f"#{pane} [aria-selected=true] .number")
        return int(number)

    def test_the_table_and_the_findings_are_the_reports(self) -> None:
        (self.folder / "more.cl").write_text("kernel void more(global int *out) { *out = 2; }")
        kernels = self.report("k.cl", "more.cl", *AMD, "--block", "64")
        self.assertEqual(self.browser.texts("tbody th"), ["walk", "fill", "more"])
        cells = self.browser.texts("tbody :first-child > :is(th, td)")
        first = dict(zip(self.browser.texts("thead th"), cells, strict=True))
        self.assertEqual(
            [first["File"], first["Registers"], first["Local bytes"]], ["k.cl", str(kernels[0]["registers"]), "640"]
        )
        messages = [finding["message"].replace("`", "") for finding in kernels[0]["findings"]]
        self.assertEqual(self.browser.texts("#findings .why > :first-child"), messages)
        self.browser.click("#source .row", "get_global_id")
        self.browser.click("#findings .what button")
        self.assertEqual(self.cursor("source"), kernels[0]["findings"][0]["line"])

        self.browser.click("thead button", "Kernel")
        self.assertEqual(self.browser.texts("tbody th"), ["fill", "more", "walk"])
        self.browser.click("tbody a", "more")
        self.assertEqual(self.browser.texts("#name, #findings li"), ["more", "No findings."])
        self.assertIn("*out = 2", self.linked("source"))

    def test_lines_are_linked_in_every_direction(self) -> None:
        for target, leading_zeros, population in (NVIDIA, "clz.b32", "popc.b32"), (AMD, "v_clz_", "v_bcnt_"):
            with self.subTest(target):
                self.report("k.cl", *target)
                self.browser.click("#source .row", "clz(value)")
                self.assertIn(leading_zeros, self.linked("output"))
                self.assertNotIn(population, self.linked("output"))
                self.assertIn("load", self.linked("ir"))
                self.assertNotIn("store", self.linked("ir"))

                # A function's line has every copy of it, and a call's line has its own.
                self.browser.click("#source .row", "popcount")
                self.assertEqual(self.browser.texts("#ir .count"), ["2 linked"])
                self.browser.click("#source .row", "scramble(value)")
                self.assertEqual(self.linked("output").count(population), 1)
                self.browser.click("#output .linked", population)
                self.assertEqual(self.browser.texts("#trail button"), ["k.cl:1", "k.cl:9"])
                self.assertEqual((self.cursor("source"), len(self.browser.texts("#ir .linked"))), (1, 1))
                self.browser.click("#trail button", "k.cl:9")
                self.browser.click("#ir .linked", "store")
                self.assertEqual(self.cursor("source"), 9)

    def test_the_keyboard_alone_is_enough(self) -> None:
        self.report("k.cl", *NVIDIA)
        reached = []
        for _ in range(80):
            self.browser.press("Tab")
            reached.append(
                self.browser.evaluate(
                    "document.activeElement.closest('[role=listbox], [role=slider]') ?.closest('section').id ?? ''"
                )
            )
            if reached[-1] == "pressure":
                break
        self.assertEqual([name for name in reached if name], ["source", "ir", "output", "graph", "pressure"])
        self.browser.press("End")
        self.assertEqual(self.browser.texts("#ir [aria-selected=true] code"), ["}"])

        self.browser.press("1", "/", *"clz", "Enter", "Escape", "ArrowUp")
        self.assertEqual(self.cursor("source"), 7)
        self.browser.press("Home", "2")
        first = self.cursor("ir")
        self.browser.press("n")
        self.assertGreater(self.cursor("ir"), first + 1)
        self.browser.press("p")
        self.assertEqual((self.cursor("ir"), self.cursor("source")), (first, 1))

    def test_the_graph_and_the_charts_show_the_analyses(self) -> None:
        kernel = self.report("k.cl", *NVIDIA, "--block", "128", "--dynamic-shared", "40000")[0]
        colours = self.browser.evaluate("[...document.querySelectorAll('.node[id]')].map((node) => node.classList[1])")
        self.assertEqual(colours, [f"divergence-{block['divergent_depth']}" for block in kernel["blocks"]])
        ir = self.heddle("compile", "k.cl", *NVIDIA, "--kernel", "walk", "--emit", "ir")
        ends = re.findall(r"^  (?:jump|branch|ret)\b(.*)", ir, re.M)
        edges = [(block, int(target)) for block, end in enumerate(ends) for target in re.findall(r" b(\d+)", end)]
        self.assertEqual(len(self.browser.texts(".edge")), len(edges))
        self.assertEqual(len(self.browser.texts(".edge.back")), sum(target <= block for block, target in edges))
        self.browser.click(".node.divergence-2")
        self.assertIn(self.cursor("source"), (7, 8))

        self.browser.click("#peak")
        (peak,) = self.browser.texts("#ir [aria-selected=true] .margin")
        self.assertEqual(int(peak), max(int(each or 0) for each in self.browser.texts("#ir .margin")))

        # Five blocks of 41,088 bytes fit in 228 KB. A sixth needs blocks of 38,912, of which the driver takes 1,024.
        self.assertIn("20 of 64 warps", self.browser.texts("#occupancy .summary")[0])
        curves = self.browser.evaluate("[...document.querySelectorAll('figure .plot')].map((each) => each.ariaLabel)")
        self.assertIn("up to 96: 31%; up to 128: 25%", curves[0])
        self.assertIn("up to 256 threads: 63%", curves[1])
        self.assertIn("up to 37,888 bytes: 38%; up to 45,568 bytes: 31%", curves[2])

    def test_markup_in_names_and_in_the_source_stays_text(self) -> None:
        name = f"{MARKUP}\"'.cl"
        line = f"kernel void k(global int *out) {{ *out = 1; }} // </script>{MARKUP} DATA GOES HERE \u2028 "
        (self.folder / name).write_bytes(line.encode() + b"\xff\n")
        symbol = f"</script>{MARKUP}"
        (self.folder / "k.ll").write_text(
            f'target triple = "nvptx64"\ndefine ptx_kernel void @"{symbol}"(ptr addrspace(1) %out) {{\n'
            "  store i32 1, ptr addrspace(1) %out\n  ret void\n}\n"
        )
        self.report(name, "k.ll", *AMD)
        self.assertEqual(self.browser.texts("#source code"), [line + "\xff"])
        self.assertEqual(self.browser.texts("#trail button, #source option"), [f"{name}:1", name])
        self.assertEqual(self.browser.evaluate("document.title"), f"{name} - Heddle report")
        self.browser.click("tbody a", "img")
        self.assertEqual(self.browser.texts("#name"), [symbol])
        self.assertEqual(self.browser.texts("#output code")[0], f'"{symbol}":')
        self.assertEqual(self.browser.texts("img"), [])

    def test_another_compilers_ptx_is_linked_by_its_line_information(self) -> None:
        self.report("p.ptx", *NVIDIA, "--as-is", "--kernel", "located")
        self.assertNotIn("other", "".join(self.browser.texts("#output code")))
        self.browser.click("#source .row", "scramble(out[id])")
        self.assertEqual(self.linked("output").split()[::3], ["mov.u32", "popc.b32"])
        self.assertEqual(self.browser.texts("#output .detail"), ["12 instructions, as is"])
        self.browser.click("#output .row", "brev.b32")
        self.assertEqual(
            (self.cursor("source"), self.cursor("output")), (8, PTX.splitlines().index("  brev.b32 %r2, %r1;") + 1)
        )

        (self.folder / "k.cl").unlink()
        self.report("p.ptx", *NVIDIA, "--as-is", "--kernel", "located")
        self.assertIn("/built/elsewhere/k.cl was not found", self.browser.texts("#source .note")[0])

    def test_ptx_without_line_information_is_linked_to_the_ir(self) -> None:
        self.report("-", *NVIDIA, "--as-is", "--kernel", "located", given=re.sub(r" *\.(loc|file) .*\n", "", PTX))
        self.assertIn("no line information", self.browser.texts("#source .note")[0])
        self.browser.click("#ir .row", "store")
        self.assertEqual(self.linked("output"), "  st.global.u32 [%rd1], %r3;")

    @needs_ptxas
    def test_finished_code_has_figures_and_occupancy(self) -> None:
        self.heddle("compile", "k.cl", *NVIDIA, "--emit", "cubin", "-o", "k.cubin")
        self.report("k.cubin")
        self.assertCountEqual(self.browser.texts("tbody th"), ["walk", "fill"])
        is_shown = "['no-code', 'panes', 'occupancy'].map((id) => document.getElementById(id).checkVisibility())"
        self.assertEqual(self.browser.evaluate(is_shown), [True, False, True])

    @unittest.skipUnless(shutil.which("nvcc"), "nvcc is not installed")
    def test_finished_code_shows_the_ptx_that_it_embeds(self) -> None:
        subprocess.run(["nvcc", "-arch=sm_90", "-lineinfo", "-fatbin", "p.ptx"], cwd=self.folder, check=True)
        self.report("p.fatbin", "--kernel", "located")
        self.browser.click("#source .row", "scramble(out[id])")
        self.assertEqual(self.linked("output").split()[::3], ["mov.u32", "popc.b32"])

    def test_a_long_kernel_makes_few_elements(self) -> None:
        steps = [f"  if (out[{step}] > x) out[x] = {step};" for step in range(100)]
        steps += [f"  x = (x ^ {step}u) * x + (x >> 3);" for step in range(5000)]
        source = ["kernel void k(global uint *out) {", "  uint x = get_global_id(0);", *steps, "  *out = clz(x);", "}"]
        (kernel,) = self.report("-", "-x", "opencl", *AMD, given="\n".join(source))
        self.browser.click("#source input")
        self.browser.press(*"clz", "Enter")
        self.assertGreater(self.cursor("ir"), 20000)
        self.assertIn("v_clz_", self.linked("output"))
        self.assertLess(self.browser.evaluate("document.querySelectorAll('*').length"), 4000)
        last = len(kernel["blocks"]) - 1
        self.assertEqual(self.browser.texts(".node[aria-selected=true] .name"), [f"b{last}"])
        self.browser.click("#graph button", "Earlier")
        first = last // 60 * 60 - 60
        self.assertEqual(self.browser.texts(".node .name"), [f"b{block}" for block in range(first, first + 60)])
        self.assertIn("if (out[", self.linked("source"))

    def test_text_is_legible_and_fits_a_narrow_window(self) -> None:
        self.report("k.cl", *NVIDIA)
        backgrounds = set()
        for scheme in ("light", "dark"):
            self.browser.open(self.page, width=360, height=800, scheme=scheme)
            self.browser.click("#source .row", "clz(value)")
            contrast, text = self.browser.evaluate(LOWEST_CONTRAST)
            self.assertGreaterEqual(contrast, 4.5, text)
            self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 360)
            backgrounds.add(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)
