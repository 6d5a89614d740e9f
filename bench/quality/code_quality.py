"""Compare what Heddle's code and LLVM's execute on the same kernels. docs/code-quality.md gives the method."""

import argparse
import fnmatch
import statistics
import sys
import tempfile
from pathlib import Path
from random import Random

from counting import Counts, check_agreement, execute, host_results
from peer import BenchmarkError, code_suffix, compile_with_llvm, run
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
TARGETS = ["gfx1100", "sm_90"]
# On the geometric mean of Heddle's count over LLVM's, and on that ratio for any one kernel.
MEAN_LIMITS = {"instructions": 1.00, "waits for a load": 1.10, "accesses and branches": 1.05}
KERNEL_LIMIT = 1.25


def measure(name: str, target: str, options: argparse.Namespace, scratch: Path) -> tuple[Counts, Counts]:
    """Return Heddle's counts and LLVM's."""
    source = HERE / "kernels" / f"{name}.cl"
    llvm = compile_with_llvm(source, target)
    code = scratch / f"heddle{code_suffix(target)}"
    run(options.heddle, "compile", llvm.bitcode if options.start == "ir" else source, "--target", target, "-o", code)
    launch = WORKLOADS[name](Random(name))
    ours, our_results = execute(options.heddle, code, name, launch, scratch)
    theirs, their_results = execute(options.heddle, llvm.code, name, launch, scratch)
    check_agreement("LLVM and the host", launch, their_results, host_results(launch))
    check_agreement("Heddle and the host", launch, our_results, host_results(launch))
    check_agreement("Heddle and LLVM", launch, our_results, their_results)
    return ours, theirs


def judge(kind: str, ratios: dict[str, float]) -> bool:
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios, key=ratios.__getitem__)
    holds = mean <= MEAN_LIMITS[kind] and ratios[worst] <= KERNEL_LIMIT
    print(
        f"{'pass' if holds else 'FAIL'}  {kind}: mean {mean:.3f} (at most {MEAN_LIMITS[kind]:.2f}),"
        f" worst {ratios[worst]:.3f} in {worst} (at most {KERNEL_LIMIT})"
    )
    return holds


def compare(names: list[str], target: str, options: argparse.Namespace) -> bool:
    print(f"{target}: Heddle / LLVM")
    ratios: dict[str, dict[str, float]] = {}
    verdicts = []
    for name in names:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                ours, theirs = measure(name, target, options, Path(scratch))
        except BenchmarkError as error:
            print(f"FAIL  {name}: {error}")
            verdicts.append(False)
            continue
        for kind in ours:
            ratios.setdefault(kind, {})[name] = ours[kind] / theirs[kind]
        cells = (f"{kind} {ours[kind]:7} / {theirs[kind]:7} = {ratios[kind][name]:.2f}" for kind in ours)
        print(f"      {name:15}", "    ".join(cells), flush=True)
    verdicts += [judge(kind, of_kind) for kind, of_kind in ratios.items()]
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", type=Path, default=HERE.parents[1] / "build/bin/heddle")
    parser.add_argument("--target", choices=TARGETS, help="default: both")
    parser.add_argument("--from", dest="start", choices=["ir", "source"], default="ir", help="what Heddle compiles")
    parser.add_argument("--only", default="*", metavar="GLOB", help="the kernels to run")
    options = parser.parse_args()
    options.heddle = options.heddle.resolve()
    names = fnmatch.filter(WORKLOADS, options.only)
    if not names:
        parser.error(f"no kernel matches '{options.only}'")
    verdicts = [compare(names, target, options) for target in ([options.target] if options.target else TARGETS)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
