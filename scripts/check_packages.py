#!/usr/bin/env python3
"""Makes Heddle's packages, installs each, and tests it where neither the checkout nor LLVM can be seen.

It must be run as root, as it works in a private mount namespace; the machine's own packages are not changed. pip's
builds use the compiler cache as the checkout's own build does, so they take minutes rather than a full build each.
The package from git has what is committed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HIDDEN = (ROOT, Path("/usr/lib/llvm-22"), Path("/usr/lib/clc"), Path("/usr/include/llvm-22"))
INSIDE = "HEDDLE_IN_PRIVATE_MOUNTS"

# ccache goes by absolute paths, which precompiled headers hold too. So pip's folders are shown as the checkout's.
CCACHE_AT_ROOT = """#!/usr/bin/env bash
root={root}
source=$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' CMakeCache.txt)
words=("${{@//"$PWD"/"$root/build"}}")
exec unshare --mount bash -c 'mount --bind "$1" "$3" && mkdir -p "$3/build" && mount --bind "$2" "$3/build" &&
  cd "$3/build" && exec "${{@:4}}"' - "$source" "$PWD" "$root" {ccache} "${{words[@]//"$source"/"$root"}}"
"""


@dataclass
class Installed:
    command: Path
    prefix: Path
    python: Path | None = None
    opencl: Path | None = None  # None if the platform is registered.


def run(*words: str | Path, **environment: str | Path) -> str:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(words, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout


def require(condition: object, message: str) -> None:
    if not condition:
        raise SystemExit(f"error: {message}")


def write_program(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def hiding(work: Path, name: str, *command: str | Path) -> Path:
    """A program that runs `command`, and then its own arguments, with empty folders in the place of the hidden ones."""
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(folder))} && " for folder in HIDDEN if folder.exists())
    words = shlex.join(["unshare", "--mount", "sh", "-c", f'{mounts}exec "$@"', "-", *map(str, command)])
    return write_program(work / "hidden" / name, f'#!/bin/sh\nexec {words} "$@"\n')


def pip_build(work: Path, python: Path, *words: str | Path) -> None:
    shim = CCACHE_AT_ROOT.format(root=shlex.quote(str(ROOT)), ccache=shlex.quote(shutil.which("ccache") or "ccache"))
    folder = write_program(work / "tools" / "ccache", shim).parent
    run(python, "-m", "pip", *words, PATH=f"{folder}:{os.environ['PATH']}")


def new_environment(folder: Path) -> Path:
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin/python"


def installed_by_pip(python: Path) -> Installed:
    pinned = (ROOT / "scripts/checks/requirements.txt").read_text().split()
    run(python, "-m", "pip", "install", "--no-compile", *(each for each in pinned if each.startswith("llvmlite")))
    prefix = Path(run(python, "-c", "import heddle; print(heddle.prefix())").strip())
    for library in [*prefix.glob("lib/libheddle*.so.1"), prefix / "lib/libheddle-opencl.so"]:
        for line in run("ldd", library).splitlines():
            require(str(prefix) in line or not ("absl" in line or "fmt" in line), f"{library} needs{line}")
    return Installed(python.with_name("heddle"), prefix, python, prefix / "lib/libheddle-opencl.so")


def from_wheel(work: Path) -> Installed:
    python = new_environment(work / "environment")
    pip_build(work, python, "wheel", "--no-deps", "--wheel-dir", work, ROOT)
    (wheel,) = work.glob("*.whl")
    print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.0f} MB", flush=True)
    run(python, "-m", "pip", "install", "--no-compile", wheel)
    return installed_by_pip(python)


def from_git(work: Path) -> Installed:
    python = new_environment(work / "environment")
    pip_build(work, python, "install", "--no-compile", f"git+{ROOT.as_uri()}")
    return installed_by_pip(python)


def from_debian(work: Path) -> Installed:
    run(ROOT / "scripts/package")
    package = max((ROOT / "build/packages").glob("*.deb"), key=lambda path: path.stat().st_mtime)
    print(f"{package.name}: {package.stat().st_size / 1e6:.0f} MB", flush=True)
    run("mount", "-t", "tmpfs", "none", work)
    for name in ("etc", "usr", "var"):
        for layer in ("upper", "work"):
            (work / name / layer).mkdir(parents=True)
        layers = f"lowerdir=/{name},upperdir={work / name}/upper,workdir={work / name}/work"
        run("mount", "-t", "overlay", "-o", layers, "overlay", f"/{name}")
    run("dpkg", "--install", package)
    return Installed(Path("/usr/bin/heddle"), Path("/usr"))


# The Debian package is last, as it stays installed for as long as the namespace lasts.
PACKAGES: dict[str, Callable[[Path], Installed]] = {"wheel": from_wheel, "git": from_git, "debian": from_debian}


def check(installed: Installed, work: Path, further: list[str]) -> None:
    copy = work / "copy"
    for folder in ("examples", "scripts", "tests/install", "tests/python"):
        shutil.copytree(ROOT / folder, copy / folder)
    hidden = hiding(work, "env", "env")
    run(hidden, sys.executable, "-m", "unittest", "discover", copy / "tests/install", HEDDLE_PREFIX=installed.prefix)
    if installed.python:
        run(hidden, installed.python, "-m", "unittest", "discover", copy / "tests/python")

    vendors = [f"OCL_ICD_VENDORS={installed.opencl}"] if installed.opencl else ["--unset=OCL_ICD_VENDORS"]
    require("Heddle" in run(hidden, *vendors, "clinfo", "--list"), "the OpenCL platform is not found")

    heddle = hiding(work, "heddle", installed.command)
    sources = [copy / "examples/collatz.cl"]
    if shutil.which("nvcc"):
        sources.append(work / "a.cu")
        sources[-1].write_text("#include <algorithm>\n__global__ void k(float *x) { *x = sinf(*x); }")
    for source in sources:
        require(json.loads(run(heddle, "report", source, "--target", "sm_90", "--json"))["kernels"], "no kernels")
    for command in further:
        subprocess.run([*shlex.split(command), heddle], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PACKAGES, help="one package; may be repeated")
    parser.add_argument("--also", action="append", default=[], metavar="COMMAND", help="is given each `heddle` too")
    options = parser.parse_args()
    require(os.geteuid() == 0, "this needs root, for a private mount namespace")
    if INSIDE not in os.environ:
        run(ROOT / "scripts/install-packages", "clinfo", "dpkg-dev", "file", "g++", "git", "locales", "pkgconf")
        run(ROOT / "scripts/install-python-tools")
        run(ROOT / "scripts/build")
        with tempfile.TemporaryDirectory() as folder:
            command = ["unshare", "--mount", sys.executable, __file__, *sys.argv[1:]]
            sys.exit(subprocess.run(command, env=os.environ | {INSIDE: folder}, check=False).returncode)

    for name, install in PACKAGES.items():
        if options.only and name not in options.only:
            continue
        work = Path(os.environ[INSIDE]) / name
        work.mkdir()
        os.chdir(work)
        os.environ["HEDDLE_CACHE_DIR"] = str(work / "cache")
        print(f"== {name}", flush=True)
        check(install(work), work, options.also)
    print("Every package works.")


if __name__ == "__main__":
    main()
