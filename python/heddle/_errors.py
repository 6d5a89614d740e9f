"""Diagnostics, and the exceptions that carry them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from heddle import _native

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")
INPUT_STATUS = 1
USAGE_STATUS = 2


@dataclass(frozen=True)
class Diagnostic:
    """One message. A part of its position that is unknown is None. A note belongs to the diagnostic before it."""

    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        position = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        return f"{position}{': ' if position else ''}{self.severity}: {self.message}"


class Error(Exception):
    """Any failure of Heddle's. Its text is what the command would print."""

    def __init__(self, text: str, diagnostics: tuple[Diagnostic, ...] = ()) -> None:
        super().__init__(text)
        self.diagnostics = diagnostics or (Diagnostic("error", text),)


class CompileError(Error):
    """The source does not compile."""


class LaunchError(Error):
    """The kernel faulted, or ran past its timeout."""


class UsageError(Error, ValueError):
    """The request is wrong, or a tool that it needs is missing."""


class ArgumentError(UsageError, TypeError):
    """The arguments do not suit the kernel's parameters."""


class InternalError(Error):
    """A bug in Heddle."""


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def diagnostics_of(log: "_native.Log") -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(SEVERITIES[severity], decode(message), os.fsdecode(file) or None, line or None, column or None)
        for severity, file, line, column, message in log[1]
    )


def show_printed(printed: bytes) -> None:
    if printed and sys.stdout is not None:
        sys.stdout.write(decode(printed))


@contextmanager
def raising(for_input: type[Error] = CompileError, for_usage: type[Error] = UsageError) -> Iterator[None]:
    """Turns the library's failures into the package's exceptions."""
    try:
        yield
    except _native.NativeError as failure:
        status, log = failure.args
        text, _, printed = log
        show_printed(printed)
        kind = {INPUT_STATUS: for_input, USAGE_STATUS: for_usage}.get(status, InternalError)
        raise kind(decode(text).removeprefix("heddle: error: ").rstrip(), diagnostics_of(log)) from None
