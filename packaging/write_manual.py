"""write_manual.py HEDDLE OUTPUT: fills in the manual page from the program's own help, so that the two never differ."""

import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path

ENTRY = re.compile(r"  (\S.*?)(?:  +(.*))?")


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)


def lines_of(help_text: str) -> list[str]:
    """With each option on one line, and two spaces before its description."""
    joined = re.sub(r"\n {20,}", "  ", help_text)
    return re.sub(r"\(required\) +", "(required)  ", joined).splitlines()


def format_indented(lines: list[str]) -> str:
    """A list of options, if every line has a description, and otherwise an example."""
    entries = [entry for line in lines if (entry := ENTRY.fullmatch(line)) and entry[2]]
    if len(entries) == len(lines):
        return "\n".join(f".TP\n\\fB{escape(entry[1])}\\fR\n{escape(entry[2])}" for entry in entries)
    return "\n".join([".IP", ".EX", *(escape(line[2:]) for line in lines), ".EE"])


def format_lines(lines: list[str]) -> str:
    parts = []
    for (is_indented, is_prose), group in groupby(lines, lambda line: (line.startswith("  "), bool(line))):
        if is_indented:
            parts.append(format_indented(list(group)))
        elif is_prose:
            parts += [".PP", *(f".PP\n{escape(line)}" if line.startswith("Usage") else escape(line) for line in group)]
    return "\n".join(parts)


def main() -> None:
    heddle, output = sys.argv[1:]
    names = [entry[1] for line in output_of(heddle, "--help").splitlines() if (entry := ENTRY.fullmatch(line))]
    helps = {name: lines_of(output_of(heddle, "help", name)) for name in names}
    compiling = [lines for lines in helps.values() if "Options:" in lines]
    headings = ("", "Options:", "Positionals:")
    common = [line for line in compiling[0] if line not in headings and all(line in lines for lines in compiling)]
    sections = [
        f".SS {name}\n{format_lines([line for line in lines if line not in common])}" for name, lines in helps.items()
    ]
    page = Path(__file__).with_name("heddle.1.in").read_text()
    page = page.replace("@VERSION@", output_of(heddle, "--version").strip())
    page = page.replace("@COMMANDS@", "\n".join(sections)).replace("@COMMON@", format_lines(common))
    Path(output).write_text(page)


if __name__ == "__main__":
    main()
