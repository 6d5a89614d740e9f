"""Compiled programs and their kernels."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from heddle import _native
from heddle._arguments import Argument, Parameter, add_argument, bytes_in, check_dtype, parameter_from, whole_number
from heddle._errors import (
    ArgumentError,
    Diagnostic,
    LaunchError,
    UsageError,
    decode,
    diagnostics_of,
    raising,
    show_printed,
)

Extent: TypeAlias = int | Sequence[int]
PathLike: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Memory:
    """In bytes: each thread's stack with its spills, each block's shared memory, and the program's constants."""

    local: int
    shared: int
    constant: int


def extents_of(extent: Extent, what: str) -> list[int]:
    given = list(extent) if isinstance(extent, Sequence) else [extent]
    if not 1 <= len(given) <= 3:
        raise ArgumentError(f"the {what} must have one to three extents, not {len(given)}")
    return [whole_number(each, f"each extent of the {what}", 32, least=1) for each in given] + [1] * (3 - len(given))


class Kernel:
    """A kernel of a program. Its figures need the program to have a target, and are measured when first asked for."""

    def __init__(self, program: _native.Program, kernel: _native.Kernel) -> None:
        self._program = program
        self._kernel = kernel
        self.symbol: str = kernel.symbol()
        self.name: str = kernel.readable_name()
        self.parameters: tuple[Parameter, ...] = tuple(parameter_from(*each) for each in kernel.parameters())

    def __repr__(self) -> str:
        return f"<heddle.Kernel {self.name}>"

    def _figure(self, key: str) -> int:
        with raising():
            return self._kernel.figure(key)

    @property
    def registers(self) -> int:
        """For each thread; on AMD, vector registers. Without ptxas, NVIDIA's are an estimate."""
        return self._figure("registers")

    @property
    def memory(self) -> Memory:
        return Memory(self._figure("local_bytes"), self._figure("shared_bytes"), self._figure("constant_bytes"))

    @property
    def max_threads(self) -> int:
        """The largest block that can launch."""
        return self._figure("max_threads")

    @cached_property
    def report(self) -> dict[str, Any]:
        """This kernel's part of the JSON report, with its findings and its occupancy."""
        with raising():
            kernels: list[dict[str, Any]] = json.loads(self._program.report("json"))["kernels"]
        return next(kernel for kernel in kernels if kernel["name"] == self.symbol)

    def __call__(
        self, *arguments: Argument, grid: Extent, block: Extent, dynamic_shared: int = 0, timeout: float | None = None
    ) -> None:
        """Runs on the CPU, on the arrays in place. `grid` counts blocks. What it prints goes to `sys.stdout`."""
        if len(arguments) != len(self.parameters):
            raise ArgumentError(f"{self.name} takes {len(self.parameters)} arguments, but got {len(arguments)}")
        if timeout is not None and not timeout > 0:
            raise ArgumentError(f"the timeout must be above 0 seconds, not {timeout}")
        shared = whole_number(dynamic_shared, "dynamic_shared", 64)
        launch = _native.Launch(extents_of(grid, "grid"), extents_of(block, "block"), shared, float(timeout or 0))
        for position, (parameter, argument) in enumerate(zip(self.parameters, arguments, strict=True), 1):
            label = f"argument '{parameter.name}'" if parameter.name else f"argument {position}"
            add_argument(launch, parameter, argument, label)
        with raising(LaunchError, ArgumentError):
            show_printed(self._kernel.run(launch))


class Program:
    """What `compile` gives. Threads may share one; its launches take turns."""

    def __init__(self, program: _native.Program, target: str | None) -> None:
        self._program = program
        self._kernels = {kernel.symbol(): Kernel(program, kernel) for kernel in program.kernels()}
        self.target: str | None = target
        self.kernels: tuple[Kernel, ...] = tuple(self._kernels.values())
        self.warnings: tuple[Diagnostic, ...] = diagnostics_of(program.log())

    def __repr__(self) -> str:
        return f"<heddle.Program for {self.target or 'no target'}: {', '.join(each.name for each in self.kernels)}>"

    def kernel(self, name: str) -> Kernel:
        """By its symbol, or by its name in the source if only one kernel has that."""
        with raising():
            return self._kernels[self._program.kernel(name).symbol()]

    def code(self, kind: Literal["ptx", "cubin", "hsaco", "asm", "ir"] | None = None) -> bytes:
        """By default what the target's driver loads: PTX or an AMD code object."""
        with raising():
            return self._program.code(kind or "")

    def report(self, format: Literal["text", "json", "html"] = "text") -> str:
        """What each kernel costs, and why."""
        with raising():
            return decode(self._program.report(format))

    def read_variable(self, symbol: str, dtype: DTypeLike, shape: Extent = (), *, offset: int = 0) -> NDArray[Any]:
        """A copy of a variable in global or constant memory, from `offset` bytes on."""
        array = np.empty(shape, dtype)
        check_dtype(array.dtype, None, "the dtype")
        with raising():
            self._program.read_variable(symbol, bytes_in(array), whole_number(offset, "the offset", 64))
        return array

    def write_variable(self, symbol: str, contents: NDArray[Any] | np.generic, *, offset: int = 0) -> None:
        """Sets a variable's bytes for the launches that follow."""
        if not isinstance(contents, np.ndarray | np.generic):
            raise ArgumentError("the contents must be a NumPy array or scalar, whose dtype says what their bytes are")
        check_dtype(contents.dtype, None, "the array")
        with raising():
            self._program.write_variable(symbol, contents.tobytes(), whole_number(offset, "the offset", 64))


def encode(text: str | bytes, what: str) -> bytes:
    if not isinstance(text, str | bytes | bytearray | memoryview):
        raise TypeError(f"{what} must be text or bytes, not {type(text).__name__}")
    return text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)


def each_of(words: Iterable[PathLike], what: str) -> Iterator[PathLike]:
    if isinstance(words, str | bytes | os.PathLike):
        raise UsageError(f"{what} must be a list, such as [{words!r}]")
    return iter(words)


def compile(
    source: str | bytes | os.PathLike[str],
    target: str | None = None,
    *,
    name: str | None = None,
    language: str | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[PathLike] = (),
    headers: Mapping[str, str | bytes] | None = None,
    flags: Iterable[str] = (),
    sanitize: bool = False,
) -> Program:
    """Compiles text, bytes, or the file at a `pathlib.Path`.

    `target` is one of `targets()`; without one, the program can run but has no code or figures. `name` is what
    diagnostics call the source. `language` is as for the command's `-x`, and by default comes from the name and the
    contents. `headers` maps the names that `#include` gives to their contents. `flags` are words of the command line,
    such as `-O2`. With `sanitize`, launches also find data races and uninitialised values.
    """
    if isinstance(source, os.PathLike):
        name = name or os.fspath(source)
        source = Path(source).read_bytes()
    elif isinstance(source, str) and re.fullmatch(r"[^\s;]+\.\w+", source):
        raise UsageError(f"text is taken as the source itself; to compile a file, pass pathlib.Path({source!r})")
    words: list[PathLike] = [f"-x{language}"] if language else []
    for macro, value in (defines or {}).items():
        words += ["-D", macro if value is None else f"{macro}={int(value) if isinstance(value, bool) else value}"]
    for folder in each_of(include_dirs, "include_dirs"):
        words += ["-I", folder]
    words += ["--sanitize"] if sanitize else []
    words += each_of(flags, "flags")

    options = _native.Options()
    with raising():
        options.target(str(target or ""))
        for word in words:
            options.flag(os.fsencode(word))
        for header, contents in (headers or {}).items():
            options.header(encode(header, "a header's name"), encode(contents, "a header"))
        program = _native.compile(os.fsencode(name or "<source>"), encode(source, "the source"), options)
    return Program(program, target or None)
