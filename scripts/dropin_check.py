#!/usr/bin/env python3
"""Tries the stand-ins with the real programs that they serve. It needs the CUDA 13 toolkit, but no GPU.

The first run installs 1.4 GB of Python packages and has NVRTC compile hashcat's modules, which takes minutes. Both
are kept in ~/.cache/heddle-dropin.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from call_nvrtc import Job, compile_with

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples/dropin"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heddle-dropin"
PACKAGES = [
    "cuda-bindings==13.5.0",
    "cupy-cuda13x==14.2.0",
    "numba-cuda==0.30.4",
    "nvidia-cuda-cuobjdump==13.5.76",
    "nvidia-cuda-nvrtc-cu12==12.9.86",
    "setuptools",
    "triton==3.6.0",
]

HASHCAT_FOLDER = Path("/usr/share/hashcat/OpenCL")
HASHCAT_MODULES = [
    *("m00000_a3-optimized", "m00100_a0-pure", "m00500-optimized", "m00600_a3-optimized", "m01400_a3-optimized"),
    *("m01700_a1-optimized", "m03200-pure", "m06100_a3-pure", "m10900-pure", "m13400-pure", "m14000_a0-pure"),
    "m17400_a3-optimized",
]
HASHCAT_MACROS = (
    f"KERNEL_STATIC INCLUDE_PATH={HASHCAT_FOLDER} XM2S(x)=#x M2S(x)=XM2S(x) LOCAL_MEM_TYPE=1 VENDOR_ID=32 "
    "CUDA_ARCH=900 HAS_ADD=1 HAS_ADDC=1 HAS_SUB=1 HAS_SUBC=1 HAS_VADD=0 HAS_VADDC=0 HAS_VADD_CO=0 HAS_VADDC_CO=0 "
    "HAS_VSUB=0 HAS_VSUBB=0 HAS_VSUB_CO=0 HAS_VSUBB_CO=0 HAS_VPERM=0 HAS_VADD3=0 HAS_VBFE=0 HAS_BFE=1 HAS_LOP3=1 "
    "HAS_MOV64=1 HAS_PRMT=1 VECT_SIZE=1 DEVICE_TYPE=4 DGST_R0=0 DGST_R1=3 DGST_R2=2 DGST_R3=1 DGST_ELEM=4 "
    "KERN_TYPE=0 ATTACK_EXEC=11 ATTACK_KERN=3 ATTACK_MODE=3"
)
LEAST_SPEED_UP = 5


class CheckError(Exception):
    pass


def require(condition: object, message: str) -> None:
    if not condition:
        raise CheckError(message)


def hashcat_job(module: str) -> Job:
    macros = HASHCAT_MACROS.split() + ["FIXED_LOCAL_SIZE=8"] * module.startswith("m03200")
    options = ["--restrict", "--device-as-default-execution-space", "--gpu-architecture", "compute_90"]
    options += [*(f"-D {macro}" for macro in macros), "-w"]
    return Job((HASHCAT_FOLDER / f"{module}.cl").read_text(), options, name="main_kernel")


def key_of(job: Job, library: Path) -> str:
    """For the kept times. The size stands for the library's build."""
    return hashlib.sha256(repr((job.source, job.options, library.stat().st_size)).encode()).hexdigest()


class Checks:
    """Each `check_` method returns what it saw, or raises `CheckError`."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.heddle = build / "bin/heddle"
        self.library = build / "lib/heddle/libnvrtc.so"
        self.environment = os.environ | {
            "HEDDLE_BUILD": str(build),
            "HEDDLE_LOG": str(folder / "log"),
            "HEDDLE_CACHE": "off",
            "HEDDLE_CACHE_DIR": str(folder / "cache"),
            "CUDA_CACHE_DISABLE": "1",
            "TRITON_CACHE_DIR": str(folder / "triton"),
        }

    def run(self, *command: object, **variables: object) -> str:
        environment = self.environment | {name: str(value) for name, value in variables.items()}
        words = [str(word) for word in command]
        result = subprocess.run(words, cwd=self.folder, env=environment, capture_output=True, text=True)
        require(result.returncode == 0, f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
        return result.stdout + result.stderr

    def take_log(self, lines: int | None = None) -> str:
        """Requires that Heddle was used, and passed nothing on."""
        path = self.folder / "log"
        require(path.exists(), "Heddle was not used")
        log = path.read_text()
        path.unlink()
        require("passed on" not in log and lines in (None, log.count("\n")), f"the log says:\n{log}")
        return log

    def installed(self, pattern: str) -> Path:
        """A file of the Python environment."""
        environment = CACHE / "venv"
        record = environment / "packages.txt"
        if not record.exists() or record.read_text().split() != PACKAGES:
            self.run(sys.executable, "-m", "venv", environment)
            self.run(environment / "bin/pip", "install", "--quiet", *PACKAGES)
            record.write_text("\n".join(PACKAGES))
        return next(environment.glob(pattern))

    def example(self, name: str, *arguments: str, **variables: object) -> str:
        return self.run(self.installed("bin/python"), EXAMPLES / name, *arguments, **variables).strip()

    def stack_of(self, binary: Path) -> int:
        usage = self.run(self.installed("lib/*/site-packages/nvidia/cu13/bin/cuobjdump"), "-res-usage", binary)
        return max(map(int, re.findall(r"Function sobol_store:\s+REG:\d+ STACK:(\d+)", usage)))

    def build_project(self, name: str, *settings: str) -> Path:
        self.run("cmake", "-S", "project", "-B", name, *settings)
        self.run("cmake", "--build", name, "--parallel")
        return self.folder / name / "libsobol.so"

    def exports_of(self, library: Path) -> str:
        return self.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)

    def require_rebuilds(self, library: Path) -> None:
        self.run("cmake", "--build", library.parent)
        require(not (self.folder / "log").exists(), "it is rebuilt though nothing changed")
        (self.folder / "project/sobol.cuh").touch()
        self.run("cmake", "--build", library.parent)
        self.take_log()

    def check_cmake(self) -> str:
        self.run(ROOT / "scripts/install-packages", "make")
        shutil.copytree(EXAMPLES / "cmake", self.folder / "project")
        stacks = set()
        for separable in ("OFF", "ON"):
            setting = f"-DCMAKE_CUDA_SEPARABLE_COMPILATION={separable}"
            plain = self.build_project(f"plain-{separable}", "-GNinja", setting)
            stacks.add(self.stack_of(plain))
            for generator in ("Ninja", "Unix Makefiles"):
                launcher = f"-DCMAKE_CUDA_COMPILER_LAUNCHER={self.heddle};launch"
                library = self.build_project(f"{generator[0]}-{separable}", f"-G{generator}", setting, launcher)
                self.take_log()
                require(self.stack_of(library) == 0, f"{library} has a stack")
                require(self.exports_of(library) == self.exports_of(plain), f"{library} exports other symbols")
                self.require_rebuilds(library)
        return f"stack {sorted(stacks)} -> 0 bytes under Ninja and make, with separable compilation off and on"

    def check_clang(self) -> str:
        self.run(EXAMPLES / "clang.sh", "-o", "sobol.o")
        require(self.stack_of(self.folder / "sobol.o") == 0, "the kernel has a stack")
        return self.take_log(1).partition("sm_90: ")[2].strip()

    def check_triton(self) -> str:
        self.example("with_triton.py", TRITON_PTXAS_PATH=self.build / "bin/heddle-ptxas")
        return "; ".join(re.findall(r" for (sm_.*)", self.take_log(4)))

    def check_bindings(self) -> str:
        symbol = self.example("with_cuda_bindings.py", "powers.ptx", LD_PRELOAD=self.library)
        self.take_log(1)
        require(f".entry {symbol}(" in (self.folder / "powers.ptx").read_text(), f"{symbol} is no entry")
        launch = ["--kernel", symbol, "--grid", 1, "--block", 64, "out=-:u32:64"]
        cubes = self.run(self.heddle, "run", "powers.ptx", "-O0", *launch).split()
        require(cubes == [str(x**3) for x in range(64)], f"{symbol} gives {cubes}")
        return f"{symbol} gives the right results"

    def check_cupy(self) -> str:
        output = self.example("with_cupy.py", "--compile-only", LD_PRELOAD=self.library)
        self.take_log(1)
        return output

    def check_numba(self) -> str:
        (self.folder / "pick.ptx").write_text(self.example("with_numba.py", PYTHONWARNINGS="ignore"))
        options = ["--target", "sm_90", "--never-worse", "-Xptxas", "-v", "-o", "pick.cubin"]
        figures = self.run(self.heddle, "compile", "pick.ptx", *options)
        require(" 0 bytes stack frame" in figures, figures)
        return "the kernel has no stack"

    def check_nvrtc12(self) -> str:
        real = self.installed("lib/*/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
        environment = self.environment | {"LD_LIBRARY_PATH": f"{self.library.parent}:{real.parent}"}
        source = "static_assert(__CUDACC_VER_MAJOR__ == 12); __global__ void k() {}"
        for options, maker in (([], "Heddle"), (["-G"], "NVIDIA")):
            outcome = compile_with("libnvrtc.so.12", Job(source, options), environment)
            require(maker in outcome.ptx and ".target sm_52" in outcome.ptx, f"{options}: {outcome}")
        return "compiles, and passes a debug build on to version 12"

    def real_seconds(self, job: Job) -> float:
        top = re.findall(r"TOP=(.*)", self.run("nvcc", "--dryrun", "-E", "-x", "cu", "/dev/null"))[0]
        library = Path(top) / "lib64/libnvrtc.so"
        record = CACHE / "nvrtc-seconds" / key_of(job, library)
        if not record.exists():
            outcome = compile_with(library, job, self.environment)
            require(outcome.ptx, outcome.log)
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(outcome.seconds))
        return float(record.read_text())

    def check_hashcat(self) -> str:
        self.run(ROOT / "scripts/install-packages", "hashcat-data")
        environment = self.environment | {"LD_LIBRARY_PATH": str(self.library.parent)}
        pairs, kernels = [], 0
        for module in HASHCAT_MODULES:
            job = hashcat_job(module)
            outcome = compile_with("libnvrtc.so", job, environment)
            require("Heddle" in outcome.ptx, f"{module} was not compiled by Heddle: {outcome.log}")
            kernels += self.take_log().count("\n")
            pairs.append((self.real_seconds(job), outcome.seconds))
            print(f"  {module:20} NVRTC {pairs[-1][0]:5.1f} s, Heddle {outcome.seconds:4.2f} s", flush=True)
        theirs, ours = map(sum, zip(*pairs, strict=True))
        least = min(real / own for real, own in pairs)
        require(least >= LEAST_SPEED_UP, f"a module is only {least:.1f} times faster")
        times = f"{theirs:.0f} s -> {ours:.1f} s of CPU time, {theirs / ours:.0f} times faster"
        return f"{kernels} kernels, none passed on; {times}, and each module at least {least:.0f} times"


CHECKS: dict[str, Callable[[Checks], str]] = {
    "cmake": Checks.check_cmake,
    "clang": Checks.check_clang,
    "triton": Checks.check_triton,
    "bindings": Checks.check_bindings,
    "cupy": Checks.check_cupy,
    "numba": Checks.check_numba,
    "nvrtc12": Checks.check_nvrtc12,
    "hashcat": Checks.check_hashcat,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)}; by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"there is no check named {', '.join(unknown)}")
    failures = 0
    for name in arguments.checks or CHECKS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"{name}: {CHECKS[name](Checks(arguments.build.resolve(), Path(folder)))}", flush=True)
            except (CheckError, OSError) as error:
                failures += 1
                print(f"{name}: FAILED: {error}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
