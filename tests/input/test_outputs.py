"""What a full disk or Ctrl-C leaves behind, and what a terminal sees."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

from sandbox import HEDDLE, PTX, SPIN, TARGET, SandboxTest

ONE_THREAD = ("--kernel", "k", "--grid", "1", "--block", "1")
TWO_BUFFERS = "kernel void k(global int *a, global int *b) { *a = *b = 1; }"
PRINTS = 'kernel void k() { printf("hello\\n"); }'


class OutputTest(SandboxTest):
    def contents(self) -> dict[Path, bytes | None]:
        return {path: path.read_bytes() if path.is_file() else None for path in self.folder.rglob("*")}


class FullDiskTest(OutputTest):
    def fails_and_changes_nothing(self, *words: str, room: int) -> None:
        def limit_files() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        before = self.contents()
        result = self.heddle(*words, status=2, preexec_fn=limit_files)
        self.assertRegex(result.stderr, "cannot write '.*': File too large")
        self.assertEqual(self.contents(), before)

    def test_each_command(self) -> None:
        source = self.write("k.cl", TWO_BUFFERS)
        amd = (source, "--target", "gfx1100")
        for output in (self.write("old", "earlier"), "new"):
            self.fails_and_changes_nothing("compile", *amd, "-o", output, room=100)
            self.fails_and_changes_nothing("report", *amd, "--html", output, room=100)
            self.fails_and_changes_nothing("check", *amd, "--sarif", output, room=100)
        self.heddle("check", *amd, "--baseline", "base.json", "--update")
        self.fails_and_changes_nothing("check", *amd, "--baseline", "base.json", "--update", room=100)

    def test_no_file_is_replaced_unless_all_can_be(self) -> None:
        source = self.write("k.cl", TWO_BUFFERS)
        small = self.write("small.d", "earlier")
        self.fails_and_changes_nothing("compile", source, "--target", "gfx1100", "-MMD", "-o", "small.o", room=100)
        self.fails_and_changes_nothing("run", source, *ONE_THREAD, f"out={small}:i32:1", "out=large:i32:99", room=100)

    def test_standard_output(self) -> None:
        source = self.write("k.cl", TWO_BUFFERS)
        amd = ("--target", "gfx1100")
        prints = self.write("prints.cl", PRINTS)
        before = self.contents()
        for words in (
            ("compile", source, *TARGET),
            ("report", source, *amd, "--html", "page.html"),
            ("diff", source, source, *amd),
            ("check", source, *amd, "--baseline", "base.json", "--update"),
            ("run", source, *ONE_THREAD, "out=a:i32:1", "out=-:i32:1"),
            ("run", prints, *ONE_THREAD),
            ("run", prints, *ONE_THREAD, *amd),
            ("targets",),
            ("--help",),
        ):
            with self.subTest(words), Path("/dev/full").open("w") as full:
                self.assertRegex(self.heddle(*words, stdout=full, status=2).stderr, "cannot write .*standard output")
                self.assertEqual(self.contents(), before)


class InterruptTest(OutputTest):
    def interrupt(self, words: tuple[str, ...], number: int) -> None:
        """Signals the program once it has written to standard error, and expects it to leave no trace."""

        def hear_interrupts() -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        before = self.contents()
        environment = os.environ | {"TMPDIR": str(self.folder)}
        with subprocess.Popen(
            [HEDDLE, *words], cwd=self.folder, env=environment, stderr=subprocess.PIPE, preexec_fn=hear_interrupts
        ) as process:
            assert process.stderr is not None
            self.assertNotEqual(process.stderr.read(1), b"")
            self.assertNotEqual(self.contents(), before)
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
        self.assertEqual(self.contents(), before)

    def test_while_writing(self) -> None:
        # It waits for room in the pipe, with the other buffer written but not yet in its place.
        buffers = (f"out={self.write('old', 'earlier')}:i32:1", "out=/dev/stderr:i32:1000000")
        for number in (signal.SIGINT, signal.SIGTERM):
            self.interrupt(("run", self.write("k.cl", TWO_BUFFERS), *ONE_THREAD, *buffers), number)

    def test_a_closed_pipe_loses_no_file(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        words = ("run", self.write("k.cl", TWO_BUFFERS), *ONE_THREAD, "out=-:i32:1", "out=kept:i8:4")
        self.heddle(*words, stdout=writer, status=-signal.SIGPIPE)
        self.assertEqual((self.folder / "kept").read_bytes(), b"\1\0\0\0")

    def test_while_ptxas_runs(self) -> None:
        slow = self.folder / self.write(
            "ptxas", "#!/bin/sh\necho >/proc/$PPID/fd/2\nwhile kill -0 $PPID; do sleep 0.1; done\n"
        )
        slow.chmod(0o755)
        words = ("compile", self.write("k.ptx", PTX), *TARGET, "--ptxas", str(slow), "-o", self.write("k.cubin", "old"))
        self.interrupt(words, signal.SIGINT)


class ProgressTest(SandboxTest):
    def start(self, standard_error: int) -> subprocess.Popen[bytes]:
        words = ("run", "k.cl", "--kernel", "k", "--grid", "7", "--block", "1", "-j1", "--timeout", "2", "out=o:i32:2")
        environment = os.environ | {"TERM": "xterm"}
        return subprocess.Popen([HEDDLE, *words], cwd=self.folder, env=environment, stderr=standard_error)

    def test_only_a_terminal_sees_it(self) -> None:
        self.write("k.cl", SPIN)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        with self.start(terminal) as shown, self.start(subprocess.PIPE) as piped:
            self.assertRegex(piped.communicate()[1].decode(), r"^k.cl:\d+:\d+: error: still running")
            self.assertEqual(shown.wait(), 1)
        text = b""
        while b"still running" not in text:
            text += os.read(screen, 4096)
        self.assertRegex(
            text.decode(), r"\r\x1b\[K\[\d+ s, 0 of 7\] running the blocks of k\r\x1b\[Kk.cl:\d+:\d+: error"
        )
