"""The kernels that are compiled: from two Debian packages, which are unpacked but not installed, and Heddle's own."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from timing import ROOT, run

PACKAGES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heddle-bench"

# Before the bar is the default selection.
HASHCAT = """m00000_a3-optimized m01400_a3-optimized m00100_a0-pure m00500-optimized | m00600_a3-optimized
    m01700_a1-optimized m06100_a3-pure m10900-pure m13400-pure m14000_a0-pure m17400_a3-optimized"""
UFO = """denoise med-mad-reject phase-retrieval reductor segment | complex cumsum fft gaussian gradient interpolator
    metaballs morphology ordfilt transpose"""
OWN = "chacha20 fft matmul_blocked nbody_tiled options sha256 | bitonic convolve heat3d kmeans md5 scan spmv"

# What hashcat passes for one device and one attack.
HASHCAT_MACROS = """KERNEL_STATIC XM2S(x)=#x M2S(x)=XM2S(x) LOCAL_MEM_TYPE=1 VECT_SIZE=1 DEVICE_TYPE=4 DGST_R0=0
    DGST_R1=3 DGST_R2=2 DGST_R3=1 DGST_ELEM=4 KERN_TYPE=0 ATTACK_EXEC=11 ATTACK_KERN=3 ATTACK_MODE=3"""
PORTABLE = ("-DVENDOR_ID=2147483648",)
ON_NVIDIA = (
    "--restrict",
    "--device-as-default-execution-space",
    "-DVENDOR_ID=32",
    "-DCUDA_ARCH=900",
    *(f"-DHAS_{name}=1" for name in ("ADD", "ADDC", "SUB", "SUBC", "BFE", "LOP3", "MOV64", "PRMT")),
)


@dataclass(frozen=True)
class Group:
    name: str
    sources: list[Path]
    flags: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.name}, {len(self.sources)} modules"


def unpacked(package: str) -> Path:
    folder = PACKAGES / package
    if not folder.exists():
        PACKAGES.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=PACKAGES) as scratch, chdir(scratch):
            run("apt-get", "download", package)
            run("dpkg", "--extract", next(Path().glob("*.deb")), "contents")
            shutil.move("contents", folder)
    return folder


def chosen(folder: Path, names: str, full: bool) -> list[Path]:
    default, _, others = names.partition("|")
    return [folder / f"{name}.cl" for name in (default + others if full else default).split()]


def hashcat(full: bool, vendor: tuple[str, ...]) -> Group:
    folder = unpacked("hashcat-data") / "usr/share/hashcat/OpenCL"
    macros = (f"-D{macro}" for macro in [*HASHCAT_MACROS.split(), f"INCLUDE_PATH={folder}"])
    return Group("hashcat", chosen(folder, HASHCAT, full), (f"-I{folder}", *macros, *vendor))


def opencl_groups(full: bool) -> Iterator[Group]:
    yield hashcat(full, PORTABLE)
    ufo = unpacked("ufo-filters-data") / "usr/share/ufo"
    yield Group("UFO", chosen(ufo, UFO, full), (f"-I{ufo}",))
    yield Group("Heddle's own", chosen(ROOT / "bench/quality/kernels", OWN, full))
