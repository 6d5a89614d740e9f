"""Compiles one program with a library that has NVRTC's interface, in a process of its own.

`compile_with` is for importers. As a program, this reads a `Job` as JSON and prints the `Outcome`.
"""

import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field


@dataclass
class Job:
    source: str
    options: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    name_expressions: list[str] = field(default_factory=list)
    name: str = "program.cu"
    cancels: bool = False  # Sets a flow callback that asks to stop.


@dataclass
class Outcome:
    status: str
    log: str
    ptx: str
    cubin: str  # In hexadecimal, as is the next.
    lto_ir: str
    lowered_names: list[str | None]
    seconds: float  # CPU time from loading the library to the end of compiling, children included.


def strings(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [text.encode() for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def compile_here(path: str, job: Job) -> Outcome:
    start = sum(os.times()[:4])
    library = ctypes.CDLL(path)
    library.nvrtcGetErrorString.restype = ctypes.c_char_p
    program = ctypes.c_void_p()
    headers = len(job.headers), strings(job.headers.values()), strings(job.headers)
    library.nvrtcCreateProgram(ctypes.byref(program), job.source.encode(), job.name.encode(), *headers)
    for expression in job.name_expressions:
        library.nvrtcAddNameExpression(program, expression.encode())
    cancel = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: 1)
    if job.cancels:
        library.nvrtcSetFlowCallback(program, cancel, None)
    status = library.nvrtcCompileProgram(program, len(job.options), strings(job.options))
    seconds = sum(os.times()[:4]) - start

    def output(kind: str) -> bytes:
        size = ctypes.c_size_t()
        library[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        library[f"nvrtcGet{kind}"](program, buffer)
        return buffer.raw

    def lowered(expression: str) -> str | None:
        name = ctypes.c_char_p()
        library.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(name))
        return name.value.decode() if name.value else None

    outcome = Outcome(
        status=library.nvrtcGetErrorString(status).decode(),
        log=output("ProgramLog")[:-1].decode(),
        ptx=output("PTX")[:-1].decode(),
        cubin=output("CUBIN").hex(),
        lto_ir=output("LTOIR").hex(),
        lowered_names=[lowered(expression) for expression in job.name_expressions],
        seconds=seconds,
    )
    library.nvrtcDestroyProgram(ctypes.byref(program))
    return outcome


def compile_with(library: object, job: Job, environment: Mapping[str, str]) -> Outcome:
    command = [sys.executable, "-B", __file__, str(library)]
    text = subprocess.check_output(command, input=json.dumps(asdict(job)), text=True, env=environment)
    return Outcome(**json.loads(text))


if __name__ == "__main__":
    print(json.dumps(asdict(compile_here(sys.argv[1], Job(**json.load(sys.stdin))))))
