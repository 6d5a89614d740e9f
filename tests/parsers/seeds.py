"""Valid inputs for each parser, made from the project's own kernels and tests."""

import os
import re
import shutil
import struct
import subprocess
import zlib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = [
    ROOT / "examples/collatz.cl",
    ROOT / "tests/amd_object/kernels/features.cl",
    ROOT / "tests/amd_object/kernels/variables.ptx",
    ROOT / "tests/cli/findings/foreign.ptx",
]
# The registers that the tests of the PTX reader name.
PTX_KERNEL = """.version 8.8
.target sm_90
.address_size 64
.global .align 16 .b8 data[64]; .shared .align 128 .b8 tile[1024];
.entry k(.param .u64 p) {
.reg .b64 %rd<8>, a64, b64, c64, d64; .reg .b32 %r<16>, a32, b32, c32, d32, t32; .reg .b16 %h, a16, b16, c16, d16, t16;
.reg .pred %p, %p<8>, ap, bp, cp, dp, tp; .reg .b128 %q; .reg .b8 %c;
STATEMENT;
}
"""

Seeds = dict[str, bytes]


class Maker:
    def __init__(self, heddle: Path, scratch: Path) -> None:
        self.heddle = heddle
        self.scratch = scratch

    def run(self, *command: str | Path) -> bytes:
        environment = os.environ | {"HEDDLE_CACHE": "off"}
        return subprocess.run(command, cwd=self.scratch, env=environment, check=True, stdout=subprocess.PIPE).stdout

    def compile(self, source: Path, *flags: str) -> bytes:
        return self.run(self.heddle, "compile", source, "-w", "-o", "-", *flags)

    def made_by(self, name: str, *command: str | Path) -> bytes:
        self.run(*command)
        return (self.scratch / name).read_bytes()


def ptx(maker: Maker) -> Seeds:
    kept = [path for path in sorted((ROOT / "tests").rglob("*.ptx")) if "parsers" not in path.parts]
    written = {f"written-{source.stem}": maker.compile(source, "--target", "sm_90", "-g") for source in KERNELS}
    in_utf16 = {"utf-16": KERNELS[2].read_text().replace("\n", "\r\n").encode("utf-16")}
    return {path.name: path.read_bytes() for path in kept} | written | in_utf16


def ptx_statements() -> Seeds:
    """A kernel for each instruction that the reader's tests spell out. Some are there to be refused."""
    text = "".join(path.read_text() for path in sorted((ROOT / "tests/ptx_reader").glob("*.cpp")))
    statements = sorted(set(re.findall(r'"([a-z][a-z0-9]*\.[\w.:]+ [^"\\\n]*)"', text)))
    return {f"statement-{n}": PTX_KERNEL.replace("STATEMENT", each).encode() for n, each in enumerate(statements)}


def ir(maker: Maker) -> Seeds:
    sources = [*KERNELS, ROOT / "tests/producers/triton/softmax.sm_80.ptx"]
    seeds = {
        f"{each.stem}{level}": maker.compile(each, "--emit", "ir", level)
        for each in sources
        for level in ("-O0", "-O3")
    }
    every_form = re.findall(r'R"\((heddle-ir\n.*?\n)\)";', (ROOT / "tests/ir/text_test.cpp").read_text(), re.DOTALL)[0]
    return seeds | {"every-form": every_form.encode()}


def code_object(maker: Maker) -> Seeds:
    chips = {chip: maker.compile(KERNELS[0], "--target", chip) for chip in ("gfx1030", "gfx1200", "gfx942")}
    return chips | {source.stem: maker.compile(source, "--target", "gfx1100") for source in KERNELS[:3]}


def offload_bundle(code: bytes) -> bytes:
    name = b"hipv4-amdgcn-amd-amdhsa--gfx1100"
    start = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", 1)
    return start + struct.pack("<QQQ", len(start) + 24 + len(name), len(code), len(name)) + name + code


def compressed_bundle(bundle: bytes) -> bytes:
    packed = zlib.compress(bundle)
    return b"CCOB" + struct.pack("<HHIIQ", 2, 0, 24 + len(packed), len(bundle), 0) + packed


def nvidia_code(maker: Maker) -> Seeds:
    if not (shutil.which("ptxas") and shutil.which("fatbinary")):
        return {}
    (maker.scratch / "k.ptx").write_bytes(maker.compile(KERNELS[3], "--target", "sm_80"))
    seeds = {
        "relocatable": maker.made_by("r.cubin", "ptxas", "-arch=sm_90", "-c", "k.ptx", "-o", "r.cubin"),
        "spilling": maker.made_by(
            "s.cubin", "ptxas", "-arch=sm_80", "-O0", ROOT / "tests/dropin/mixed.ptx", "-o", "s.cubin"
        ),
        "cubin": maker.made_by("k.cubin", "ptxas", "-arch=sm_80", "k.ptx", "-o", "k.cubin"),
    }
    images = ("--image3=kind=elf,sm=80,file=k.cubin", "--image3=kind=ptx,sm=80,file=k.ptx")
    for mode in ("none", "speed", "size"):
        flags = ("--compress-all", f"--compress-mode={mode}")
        seeds[f"fatbin-{mode}"] = maker.made_by("k.fatbin", "fatbinary", "--create=k.fatbin", *flags, *images)
    return seeds


def finished_code(maker: Maker) -> Seeds:
    bundle = offload_bundle(maker.compile(KERNELS[0], "--target", "gfx1100"))
    seeds = {"bundle": bundle, "compressed-bundle": compressed_bundle(bundle)} | nvidia_code(maker)
    for section, contents in ((".hip_fatbin", bundle), (".nv_fatbin", seeds.get("fatbin-none", b"\0"))):
        (maker.scratch / "contents").write_bytes(contents)
        name = f"{section[1:]}.o"
        formats = ("-I", "binary", "-O", "elf64-little")
        seeds[name] = maker.made_by(name, "objcopy", *formats, f"--rename-section=.data={section}", "contents", name)
    return seeds | {"archive": maker.made_by("both.a", "ar", "rcD", "both.a", "hip_fatbin.o", "nv_fatbin.o")}


def npy(_: Maker) -> Seeds:
    def array(kind: str, is_fortran: bool, shape: str, size: int, version: int = 1) -> bytes:
        header = f"{{'descr': {kind}, 'fortran_order': {is_fortran}, 'shape': {shape}, }}\n".encode()
        length = len(header).to_bytes(2 if version == 1 else 4, "little")
        return b"\x93NUMPY" + bytes((version, 0)) + length + header + bytes(range(size))

    return {
        "plain": array("'<i4'", False, "(6,)", 24),
        "scalar": array("'|b1'", False, "()", 1),
        "empty": array("'<f2'", True, "(0, 3)", 0),
        "fortran": array("'>f8'", True, "(2, 3, 4)", 192, version=2),
        "complex": array("'>c8'", False, "(2L, 2L)", 32),
        "strings": array("'>U3'", True, "(2, 2)", 48),
        "records": array("[('x', '<f4'), ('n', '<i2', (2,))]", True, "(2, 3)", 48, version=3),
    }


def program_binary(maker: Maker) -> Seeds:
    def wrapped(kind: bytes, contents: bytes) -> bytes:
        checksum = 0xCBF29CE484222325
        for byte in contents:
            checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
        return b"heddle-opencl 1 %s\n%s %016x\n%s" % (version, kind, checksum, contents)

    version = maker.run(maker.heddle, "--version").split()[1]
    return {
        kind.split()[0].decode(): wrapped(kind, b"BC\xc0\xde")
        for kind in (b"executable -O3", b"library -O0", b"object -O3")
    }


VALID: dict[str, Callable[[Maker], Seeds]] = {
    each.__name__: each for each in (ptx, ir, code_object, finished_code, npy, program_binary)
}


def others(parser: str) -> Seeds:
    """Inputs that need not be accepted, with all that the fuzzer has ever found."""
    found = {
        f"found-{path.name}": path.read_bytes() for path in sorted(Path(__file__).parent.glob(f"found/{parser}/*"))
    }
    return found | (ptx_statements() if parser == "ptx" else {})


def write(seeds: Seeds, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in seeds.items():
        (folder / name).write_bytes(contents)
    return [folder / name for name in seeds]
