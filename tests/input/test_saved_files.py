"""Files as people save and paste them."""

import json
from collections.abc import Callable

from sandbox import PTX, TARGET, SandboxTest, needs_ptxas

FORMS: dict[str, Callable[[str], bytes]] = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CRCRLF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE with mark": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16LE": lambda text: text.encode("utf-16-le"),
    "UTF-16BE": lambda text: text.encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
    "trailing NUL": lambda text: text.encode() + b"\0",
    "trailing Ctrl-Z": lambda text: text.encode() + b"\x1a",
}

HEADER = "// Größe\n#define VALUE \\\n  1234\n"
OPENCL = HEADER + "kernel void k(global int *out) { *out = VALUE; }\n"
LLVM = "; Größe\ndefine ptx_kernel void @k(ptr %out) {\n  store i32 1234, ptr %out\n  ret void\n}\n"
IR = "heddle-ir\n; Größe\nkernel @k(out: global) exported {\nb0(v0: global):\n  store align 4 v0, 1234\n  ret\n}\n"
SOURCES = {
    "cl": (OPENCL, ()),
    "cu": (HEADER + 'extern "C" __global__ void k(int *out) { *out = VALUE; }\n', ("-x", "nvrtc")),
    "ll": (LLVM, ()),
    "ptx": ("// Größe\n" + PTX, ()),
    "hir": (IR, ()),
}


class EncodingTest(SandboxTest):
    def test_every_language_gives_the_same_code(self) -> None:
        for extension, (text, flags) in SOURCES.items():
            expected = self.compile(self.write(f"plain.{extension}", text), *flags)
            self.assertIn("1234", expected)
            for form, save in FORMS.items():
                with self.subTest(extension=extension, form=form):
                    name = self.write(f"My Kernels/the kernel.{extension.upper()}", save(text))
                    self.assertEqual(self.compile(name, *flags), expected)

    def test_standard_input_is_decoded_before_its_language_is_found(self) -> None:
        for extension in ("cl", "ll", "ptx", "hir"):
            with (self.folder / self.write("saved", FORMS["PowerShell"](SOURCES[extension][0]))).open() as saved:
                self.assertIn("1234", self.compile("-", stdin=saved))

    def test_extensions_in_capitals_decide(self) -> None:
        self.assertIn("function @f", self.compile(self.write("F.CL", "int f(int x) { return x; }"), "--emit", "ir"))
        self.heddle("compile", self.write("k.cl", OPENCL), "--target", "gfx1100", "-o", "K.S")
        self.assertIn("s_endpgm", (self.folder / "K.S").read_text())

    def test_an_empty_source_gets_a_warning(self) -> None:
        for name in ("k.cl", "k.ll"):
            result = self.heddle("compile", *TARGET, self.write(name, b"\xff\xfe"))
            self.assertEqual(result.stderr, f"{name}: warning: the input is empty\n")

    def test_a_stray_byte_is_named_by_its_number(self) -> None:
        name = self.write("k.hir", IR.replace("kernel ", "kernel\u00a0"))
        self.assertIn(
            "3:7: error: expected '@', found the stray byte 194", self.heddle("compile", *TARGET, name, status=1).stderr
        )

    def test_included_headers(self) -> None:
        twice = '#include "the header.H"\n' * 2
        main = self.write("k.cl", twice + "kernel void k(global int *out) { *out = VALUE; }\n")
        for number, (form, save) in enumerate(FORMS.items(), 5000):
            with self.subTest(form):
                # A new value each time also shows that the cache sees the header change.
                self.write("My Headers/the header.H", save(HEADER.replace("1234", str(number))))
                self.assertIn(str(number), self.compile(main, "-I", "My Headers", "-Werror"))

    def test_a_header_that_grows_in_utf8_keeps_its_positions(self) -> None:
        self.write("wide.h", ("// " + "寸法" * 500 + "\nconstant int x = missing;\n").encode("utf-16"))
        result = self.heddle("compile", *TARGET, self.write("k.cl", OPENCL), "-include", "wide.h", status=1)
        self.assertIn("wide.h:2:18: error: use of undeclared identifier 'missing'", result.stderr)

    def test_strings_keep_their_characters(self) -> None:
        source = 'kernel void k(global uchar *out) { for (int i = 0; i < 7; ++i) out[i] = "é😀"[i]; }'
        launch = ("--kernel", "k", "--grid", "1", "--block", "1", "out=-:u8:7")
        printed = self.heddle("run", self.write("k.cl", source.encode("utf-16")), *launch).stdout
        self.assertEqual(bytes(map(int, printed.split())), "é😀\0".encode())

    def test_budgets_and_baselines(self) -> None:
        check = ("check", "--target", "gfx1100", self.write("k.ptx", PTX))
        self.heddle(*check, "--baseline", "base.json", "--update")
        baseline = (self.folder / "base.json").read_text()
        for form, save in FORMS.items():
            with self.subTest(form):
                self.write("saved.json", save(baseline))
                self.write("saved.toml", save('# Größe\n[[kernel]]\npattern = "*"\nregisters = 1\n'))
                self.assertIn("registers", self.heddle(*check, "--budget", "saved.toml", status=1).stderr)
                # What the baseline has may stand.
                self.heddle(*check, "--budget", "saved.toml", "--baseline", "saved.json")

    def test_the_page_shows_the_source(self) -> None:
        for form in ("PowerShell", "Latin-1"):
            self.write("inc.h", FORMS[form]("// Übung\nvoid set(global int *out) { *out = 7; }\n"))
            self.write(
                "k.cl", FORMS[form]('// Größe\n#include "inc.h"\nkernel void k(global int *p) { set(p); p[1] = 2; }\n')
            )
            page = self.heddle("report", *TARGET, "k.cl", "--html", "-").stdout
            for word in ("Größe", "Übung"):
                self.assertTrue(word in page or json.dumps(word)[1:-1] in page, (form, word))

    @needs_ptxas
    def test_ptxas_gets_what_it_can_read(self) -> None:
        for form in ("PowerShell", "Latin-1", "trailing NUL"):
            name = self.write("k.ptx", FORMS[form]("// Größe\n" + PTX))
            kernel = json.loads(self.heddle("report", *TARGET, name, "--as-is", "--json").stdout)["kernels"][0]
            self.assertRegex(kernel["measured_by"], "^ptxas")
            self.heddle("compile", *TARGET, name, "--never-worse")
        self.compile(self.write("Größe.cl", OPENCL), "-g", "-o", "K.CUBIN")
        self.assertEqual((self.folder / "K.CUBIN").read_bytes()[:4], b"\x7fELF")


def with_line(number: int, line: str) -> str:
    lines = PTX.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])


def with_prefix(prefix: str) -> str:
    return "".join(f"{prefix.format(number)}{line}\n" for number, line in enumerate(PTX.splitlines(), 1))


PASTED = (
    (f"```ptx\n{PTX}```\n", 1, "Markdown fence"),
    (f"{PTX}```\n", 10, "Markdown fence"),
    (f"Copy\n\n{PTX}", 1, "'Copy' comes before .version"),
    (f"Fatbin ptx code:\n================\narch = sm_90\n{PTX}", 1, "comes before .version"),
    (f"<pre><code>{PTX}</code></pre>", 1, "HTML tag"),
    (with_prefix("{}  "), 1, "line number"),
    (with_prefix("{} | "), 1, "line number"),
    (with_prefix("{}. "), 1, "line number"),
    (with_prefix("{}\n"), 1, "line number"),
    (with_prefix("> "), 1, "quotation"),
    (with_prefix("+"), 1, "diff"),
    (with_line(4, "Show 12 more lines"), 4, "text from around the code"),
    (with_line(6, "Copy"), 6, "'Copy' is a caption"),
    (with_line(8, "copy"), 8, "'copy' is a caption"),
    (with_line(7, "17"), 7, "line number"),
    (with_line(7, "  ..."), 7, "left out"),
    (with_line(7, "  …"), 7, "left out"),
    (PTX.replace("<2>", "&lt;2&gt;"), 5, "HTML's escapes"),
    (PTX.replace("  ", "\u00a0\u00a0"), 5, "non-breaking space"),
    ("Copy\n" + PTX.replace(" ", "\u00a0"), 1, "'Copy'"),
    (PTX.replace("ret", "\x1b[1mret\x1b[0m"), 8, "colour code"),
    (with_line(6, ".pragma “nounroll”;"), 6, "curly quote"),
    (PTX.replace("1234", "\u22121234"), 7, "minus"),
)


class PastedPtxTest(SandboxTest):
    def expect_causes(self, *command: str) -> None:
        for text, line, cause in PASTED:
            with self.subTest(text):
                message = self.heddle(*command, *TARGET, self.write("pasted.txt", text), status=1).stderr
                self.assertRegex(message, rf"^pasted.txt:{line}:(\d+:)? error: .*{cause}.*copy the raw file")

    def test_the_first_stray_line_and_its_cause_are_named(self) -> None:
        self.expect_causes("compile")

    @needs_ptxas
    def test_also_where_ptxas_reads_first(self) -> None:
        self.expect_causes("report", "--as-is")

    def test_other_errors_are_not_blamed_on_pasting(self) -> None:
        for lines in (
            "/* Some\nWords here\n*/ mov.u64 %rd0, missing;",
            "Loop: // Again\nmov.u64 %rd0, missing;",
            ".global .u64 x[4] = {\n1, 2,\n3\n, missing};",
            ".global .u64 x[2] = {\n-1,\nmissing};",
        ):
            message = self.heddle("compile", *TARGET, self.write("k.ptx", with_line(6, lines)), status=1).stderr
            self.assertIn("'missing'", message)
            self.assertNotIn("not PTX", message)
