"""The `heddle` command of a wheel. It stands outside the package, whose import takes longer than most compiles."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def become(name: str) -> NoReturn:
    program = Path(__file__).parent.parent / "heddle" / "bin" / name
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


def heddle() -> NoReturn:
    become("heddle")


def ptxas() -> NoReturn:
    become("heddle-ptxas")
