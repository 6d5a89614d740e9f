"""The README and the manual: their examples run, their links lead somewhere, and they name every option.

The examples of a page share one folder. In a `console` block, `$ cat FILE` makes a file that does not exist yet, and
any other command must print what follows it, where `...` stands for any text. In an `sh` block, a line that starts with
`heddle` must succeed, on a small kernel in the language of any input that the page has not made.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEDDLE = Path(os.environ["HEDDLE"]).resolve()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

SQUARES = "kernel void squares(global int *out, int start) { out[get_global_id(0)] = start * start; }\n"
GPU_SQUARES = 'extern "C" __global__ void squares(int *out, int start) { out[threadIdx.x] = start * start; }\n'
SOURCES = {".cl": SQUARES, ".cu": GPU_SQUARES, ".hip": GPU_SQUARES}
MADE_FROM_OPENCL = {
    ".ptx": "heddle compile --target sm_90",
    ".hsaco": "heddle compile --target gfx1100",
    ".bc": "clang-22 --target=nvptx64 -nogpulib -emit-llvm -c",
}


def lacks_toolkit(block: str) -> bool:
    return shutil.which("nvcc") is None and re.search(r"nvcc|\.cu\b|\bsm_\d", block) is not None


def anchors(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


class ManualTest(unittest.TestCase):
    def shell(self, command: str, given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=os.environ | {"PATH": f"{HEDDLE.parent}:{os.environ['PATH']}"},
            input=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    def succeed(self, command: str, given: str = "") -> str:
        done = self.shell(command, given)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}")
        return done.stdout

    def use_new_folder(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "examples").symlink_to(ROOT / "examples")

    def run_transcript(self, block: str) -> int:
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
        for command, shown in steps:
            if command.startswith("cat ") and not (self.folder / command[4:]).exists():
                (self.folder / command[4:]).write_text(shown)
                continue
            done = self.shell(command)
            pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
            self.assertRegex(done.stdout.strip(), rf"(?s)\A{pattern}\Z", command)
            self.assertEqual(done.returncode, int("error:" in shown), command)
        return len(steps)

    def make_inputs(self, command: str) -> None:
        for word in re.sub(r"-o \S+|#.*", "", command).split():
            path = self.folder / word
            if path.suffix in SOURCES and not path.exists():
                path.write_text(SOURCES[path.suffix])
            elif path.suffix in MADE_FROM_OPENCL and not path.exists():
                self.succeed(f"{MADE_FROM_OPENCL[path.suffix]} -x cl - -o {word}", SQUARES)

    def run_commands(self, block: str) -> int:
        commands = [line for line in block.splitlines() if line.startswith("heddle ")]
        for command in commands:
            self.make_inputs(command)
            self.succeed(command)
        return len(commands)

    def test_examples_run(self) -> None:
        runners = {"console": self.run_transcript, "sh": self.run_commands}
        count = 0
        for page in PAGES:
            with self.subTest(page.name):
                self.use_new_folder()
                for kind, block in BLOCK.findall(page.read_text()):
                    if kind in runners and not lacks_toolkit(block):
                        count += runners[kind](block)
        self.assertGreater(count, 10)

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            prose = re.sub(r"(?<!\[)`[^`\n]*`(?!\])", "", BLOCK.sub("", page.read_text()))
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(f"{page.name}: {name}#{anchor}"):
                    target = page.parent / name if name else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self) -> None:
        listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
        self.assertEqual({page.name for page in PAGES[1:]} - listed, set())

    def test_every_option_is_described(self) -> None:
        self.use_new_folder()
        manual = "".join(page.read_text() for page in PAGES)
        for command in ("compile", "run", "report", "diff", "check"):
            options = set(re.findall(r"--[a-z][\w-]+", self.succeed(f"heddle {command} --help")))
            self.assertGreater(len(options), 5)
            self.assertEqual({option for option in options if option not in manual}, set(), command)
