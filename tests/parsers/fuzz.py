"""Runs the parsers' fuzzers side by side. scripts/fuzz-parsers builds them first."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds

BUILD = seeds.ROOT / "build-fuzz"
# The sources whose strings are a parser's words.
VOCABULARIES = {
    "ptx": ["frontend/ptx/*"],
    "ir": ["ir/words.h", "ir/type.h", "ir/parse*.cpp", "ir/ops.def"],
    "code_object": ["execute/amdgpu/metadata.cpp", "report/amd_code_object.cpp"],
    "finished_code": ["binary/images.cpp", "report/cubin.cpp"],
}


def dictionary(parser: str) -> str:
    paths = [path for pattern in VOCABULARIES.get(parser, []) for path in (seeds.ROOT / "src").glob(pattern)]
    text = re.sub(r"#include.*", "", "".join(path.read_text() for path in paths))
    phrases = re.findall(r'"([\w .:%]+)"', text) + re.findall(r"HEDDLE_OP\((\w+)", text)
    words = {word for phrase in phrases for word in phrase.split() if len(word) < 60} | {"\\xff\\xff\\xff\\xff"}
    return "".join(f'"{word}"\n' for word in sorted(words))


def prepare(parser: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        valid = seeds.VALID[parser](seeds.Maker(seeds.ROOT / "build/bin/heddle", Path(scratch)))
    seeds.write(valid | seeds.others(parser), BUILD / parser / "seeds")
    (BUILD / parser / "corpus").mkdir(exist_ok=True)
    (BUILD / parser / "dictionary").write_text(dictionary(parser))


def start(parser: str, seconds: int) -> subprocess.Popen[bytes]:
    flags = [
        f"-max_total_time={seconds}",
        "-entropic_scale_per_exec_time=1",
        "-max_len=32768",
        "-timeout=120",
        "-dict=dictionary",
        "-print_final_stats=1",
    ]
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1"} | dict(os.environ)
    with (BUILD / parser / "log").open("w") as log:
        command = [str(BUILD / f"bin/fuzz_{parser}"), *flags, "corpus", "seeds"]
        return subprocess.Popen(command, cwd=BUILD / parser, env=environment, stdout=log, stderr=log)


def report(parser: str, process: subprocess.Popen[bytes]) -> bool:
    """Waits for a fuzzer, and says whether it found nothing."""
    _, status, usage = os.wait4(process.pid, 0)
    log = BUILD / parser / "log"
    text = log.read_text(errors="replace")
    executions = int(["0", *re.findall(r"number_of_executed_units: (\d+)", text)][-1])
    edges = ["0", *re.findall(r" cov: (\d+)", text)][-1]
    verdict = "clean" if status == 0 else f"FOUND SOMETHING: see {log}"
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{parser:15} {executions:11,} executions {seconds:5.0f} s of CPU {edges:>6} edges  {verdict}", flush=True)
    return status == 0


def main() -> int:
    options = argparse.ArgumentParser(
        prog="scripts/fuzz-parsers", description="Fuzzes the parsers under ASan and UBSan."
    )
    options.add_argument("parsers", nargs="*", metavar="PARSER", help=f"{', '.join(seeds.VALID)} (default: all)")
    options.add_argument("--seconds", type=int, default=1200, help="how long they run (default: %(default)s)")
    given = options.parse_args()
    if unknown := set(given.parsers) - set(seeds.VALID):
        options.error(f"there is no parser '{min(unknown)}'")
    parsers = given.parsers or list(seeds.VALID)
    for parser in parsers:
        prepare(parser)
    running = {parser: start(parser, given.seconds) for parser in parsers}
    verdicts = [report(parser, process) for parser, process in running.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
