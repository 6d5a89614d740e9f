"""Times Heddle beside LLVM and NVRTC, and on a small kernel in each language."""

import ctypes
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rows import Row, Times
from suite import ON_NVIDIA, Group, hashcat, opencl_groups
from timing import ROOT, TARGETS, BenchmarkError, best_run, find_program, run

sys.path.append(str(ROOT / "bench/quality"))
from peer import back_end_commands, front_end_command, is_amd, keep_only

SMALL_OPENCL = "kernel void k(global float *a, float b) { a += get_global_id(0); *a = b * sin(*a) + exp(*a); }\n"
SMALL_CUDA = "__global__ void k(float *a, float b) { a += threadIdx.x; *a = b * sinf(*a) + expf(*a); }\n"


@dataclass(frozen=True)
class Timer:
    heddle: Path
    scratch: Path
    full: bool

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_text(text)
        return path

    def compile(self, target: str, *words: object) -> float:
        """Leaves the code in `heddle.out`."""
        command = (self.heddle, "compile", *words, "--target", target, "-j1", "-w", "-o", self.scratch / "heddle.out")
        return best_run(*command, most=20).seconds

    def bitcode(self, source: Path, flags: tuple[str, ...], target: str) -> tuple[Path, float]:
        """Clang's unoptimised IR with the built-in library, less what no kernel reaches; and Clang's time."""
        path = self.scratch / "input.bc"
        seconds = best_run(*front_end_command(source, target, path), *flags).seconds
        text = run("llvm-dis-22", path, "-o", "-").output
        keep_only(re.findall(r"^define [^@]*(?:ptx|amdgpu)_kernel [^@]*@(\w+)", text, re.MULTILINE), path)
        return path, seconds

    def assemble_both(self) -> Times:
        commands = (("ptxas", "-arch=sm_90", self.scratch / f"{side}.out") for side in ("peer", "heddle"))
        return Times(*(best_run(*command, "-o", self.scratch / "out.cubin").seconds for command in commands))

    def module_beside_llvm(self, source: Path, flags: tuple[str, ...], target: str) -> tuple[Times, Times]:
        """From IR, and from source."""
        bitcode, front = self.bitcode(source, flags, target)
        back = sum(best_run(*each).seconds for each in back_end_commands(bitcode, target, self.scratch / "peer.out"))
        return Times(back, self.compile(target, bitcode)), Times(front + back, self.compile(target, source, *flags))

    def group_beside_llvm(self, group: Group, target: str, idle: tuple[Times, Times]) -> Iterator[Row]:
        from_ir = from_source = assembling = Times()
        for source in group.sources:
            ir, whole = self.module_beside_llvm(source, group.flags, target)
            from_ir, from_source = from_ir + (ir - idle[0]), from_source + (whole - idle[1])
            assembling += Times() if is_amd(target) else self.assemble_both()
        for start, times in (("IR", from_ir), ("source", from_source)):
            with_ptxas = None if is_amd(target) else times + assembling
            yield Row("LLVM", f"{group.title}, {start} to {target}", times, with_ptxas)

    def beside_llvm(self) -> Iterator[Row]:
        find_program("ptxas")
        for target in TARGETS:
            idle = self.module_beside_llvm(self.write("empty.cl", "kernel void k(void) {}\n"), (), target)
            for group in opencl_groups(self.full):
                yield from self.group_beside_llvm(group, target, idle)

    def beside_nvrtc(self) -> Iterator[Row]:
        library = ctypes.CDLL(str(find_program("ptxas").resolve().parents[1] / "lib64/libnvrtc.so"))
        group = hashcat(self.full, ON_NVIDIA)
        self.compile("sm_90", "-xnvrtc", group.sources[0], *group.flags)  # This precompiles the headers.
        times = assembling = Times()
        for source in group.sources:
            peer = compile_with_nvrtc(library, source, group.flags, self.scratch / "peer.out")
            times += Times(peer, self.compile("sm_90", "-xnvrtc", source, *group.flags))
            assembling += self.assemble_both()
        yield Row("NVRTC", f"{group.title}, source to sm_90", times, times + assembling)

    def small_kernel(self) -> Iterator[tuple[str, list[float]]]:
        """For each language, the time of the whole process for each target."""
        opencl, cuda = self.write("small.cl", SMALL_OPENCL), self.write("small.cu", SMALL_CUDA)
        llvm, ptx = self.scratch / "small.ll", self.scratch / "small.ptx"
        run("clang-22", "--target=nvptx64", "-O1", "-S", "-emit-llvm", opencl, "-o", llvm)
        run(self.heddle, "compile", opencl, "--target", "sm_90", "-o", ptx)
        languages: dict[str, list[object]] = {
            "OpenCL C": [opencl],
            "CUDA": [cuda],
            "CUDA as NVRTC takes it": ["-xnvrtc", cuda],
            "LLVM IR": [llvm],
            "PTX": [ptx],
        }
        for name, words in languages.items():
            for target in TARGETS:
                run(self.heddle, "compile", *words, "--target", target, "--emit=ir")  # This precompiles any headers.
            yield name, [self.compile(target, *words) for target in TARGETS]

    def small_kernel_in_nvcc(self) -> float:
        source = self.write("small.cu", SMALL_CUDA)
        return best_run("nvcc", "-arch=sm_90", "-ptx", source, "-o", self.scratch / "peer.out", budget=1.5).seconds


def compile_with_nvrtc(library: ctypes.CDLL, source: Path, flags: tuple[str, ...], ptx: Path) -> float:
    words = [word.encode() for word in (*flags, "-w", "--gpu-architecture=compute_90")]
    program = ctypes.c_void_p()
    library.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    start = time.process_time()
    status = library.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words))
    seconds = time.process_time() - start
    if status != 0:
        raise BenchmarkError(f"NVRTC cannot compile {source}")
    size = ctypes.c_size_t()
    library.nvrtcGetPTXSize(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    library.nvrtcGetPTX(program, text)
    library.nvrtcDestroyProgram(ctypes.byref(program))
    ptx.write_bytes(text.value)
    return seconds
