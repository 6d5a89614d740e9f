"""Compile GPU kernels, see what they cost, and run them on NumPy arrays without a GPU.

>>> program = heddle.compile("kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }", target="sm_90")
>>> numbers = numpy.ones(64, numpy.float32)
>>> program.kernel("twice")(numbers, grid=2, block=32)
"""

from pathlib import Path

from heddle import _native
from heddle._arguments import Argument, Parameter, Shared
from heddle._errors import ArgumentError, CompileError, Diagnostic, Error, InternalError, LaunchError, UsageError
from heddle._program import Kernel, Memory, Program, compile

__all__ = [
    "Argument",
    "ArgumentError",
    "CompileError",
    "Diagnostic",
    "Error",
    "InternalError",
    "Kernel",
    "LaunchError",
    "Memory",
    "Parameter",
    "Program",
    "Shared",
    "UsageError",
    "compile",
    "prefix",
    "targets",
]
__version__ = _native.version()


def targets() -> list[str]:
    """The names of the chips that Heddle compiles for."""
    return _native.targets()


def prefix() -> Path:
    """The folder whose `bin`, `include` and `lib` hold the rest of Heddle, as for `CMAKE_PREFIX_PATH`."""
    return Path(__file__).parent
