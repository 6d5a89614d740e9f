"""Compile a kernel with LLVM at -O3, and keep the result."""

import functools
import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heddle-quality"
WORK_ITEMS = Path(__file__).with_name("work_items.h")
LIBCLC = Path("/usr/lib/clc")


class BenchmarkError(Exception):
    """A tool is missing or has failed, or a result is wrong."""


@dataclass(frozen=True)
class Compiled:
    bitcode: Path  # Not optimised, with the built-in library linked in.
    code: Path


def run(*command: object) -> str:
    """Return what the command printed on both streams."""
    words = [str(word) for word in command]
    if shutil.which(words[0]) is None:
        raise BenchmarkError(f"{words[0]} is missing")
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchmarkError(f"{Path(words[0]).name} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout + done.stderr


def is_amd(target: str) -> bool:
    return target.startswith("gfx")


def code_suffix(target: str) -> str:
    return ".hsaco" if is_amd(target) else ".ptx"


@functools.cache
def recipe() -> bytes:
    """All that decides LLVM's code, but for the kernel and the target."""
    return run("llc-22", "--version").encode() + WORK_ITEMS.read_bytes() + Path(__file__).read_bytes()


def libdevice() -> Path:
    ptxas = shutil.which("ptxas")
    if ptxas is None:
        raise BenchmarkError("LLVM's code for NVIDIA needs libdevice: put the CUDA toolkit's ptxas on the PATH")
    return Path(ptxas).resolve().parents[1] / "nvvm/libdevice/libdevice.10.bc"


def front_end_command(source: Path, target: str, bitcode: Path) -> list[object]:
    if is_amd(target):
        machine = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib"]
        libraries = [LIBCLC / "amdgcn-amd-amdhsa.bc"]
    else:
        machine = ["--target=nvptx64-nvidia-nvcl", f"-march={target}"]
        libraries = [LIBCLC / "nvptx64--nvidiacl.bc", libdevice()]
    inner = ["-disable-llvm-passes", *(word for path in libraries for word in ("-mlink-builtin-bitcode", path))]
    flags = ["-cl-std=CL1.2", "-O3", "-w", "-include", WORK_ITEMS, *(word for it in inner for word in ("-Xclang", it))]
    return ["clang-22", *machine, *flags, "-emit-llvm", "-c", source, "-o", bitcode]


def keep_only(kernels: list[str], bitcode: Path) -> None:
    # Clang would keep the body of a kernel for NVIDIA out of line.
    inlinable = [f"-force-remove-attribute=__clang_ocl_kern_imp_{name}:noinline" for name in kernels]
    kept = f"-internalize-public-api-list={','.join(kernels)}"
    run("opt-22", "-passes=forceattrs,internalize,globaldce", *inlinable, kept, bitcode, "-o", bitcode)


def back_end_commands(bitcode: Path, target: str, output: Path) -> list[list[object]]:
    optimised = bitcode.with_name("optimised.bc")
    # For NVIDIA, LLVM has to be told that OpenCL lets it divide less exactly.
    flags = ["-filetype=obj"] if is_amd(target) else ["-nvptx-prec-divf32=1"]
    return [
        ["opt-22", "-O3", bitcode, "-o", optimised],
        ["llc-22", "-O3", f"-mcpu={target}", *flags, optimised, "-o", output],
    ]


def compile_with_llvm(source: Path, target: str) -> Compiled:
    key = hashlib.sha256(recipe() + source.read_bytes()).hexdigest()[:12]
    folder = CACHE / target / f"{source.stem}-{key}"
    compiled = Compiled(folder / "input.bc", folder / f"llvm{code_suffix(target)}")
    if compiled.code.exists():
        return compiled
    folder.mkdir(parents=True, exist_ok=True)
    output = folder / "output"
    run(*front_end_command(source, target, compiled.bitcode))
    keep_only([source.stem], compiled.bitcode)
    for command in back_end_commands(compiled.bitcode, target, output):
        run(*command)
    if is_amd(target):
        run("ld.lld-22", "-shared", output, "-o", compiled.code)
    else:
        output.replace(compiled.code)
    return compiled
