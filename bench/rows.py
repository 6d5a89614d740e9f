"""Results, and their forms as Markdown and as a chart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Times:
    """CPU seconds."""

    peer: float = 0
    heddle: float = 0

    def __add__(self, other: "Times") -> "Times":
        return Times(self.peer + other.peer, self.heddle + other.heddle)

    def __sub__(self, other: "Times") -> "Times":
        least = 1e-4  # What the clock can tell from nothing.
        return Times(max(self.peer - other.peer, least), max(self.heddle - other.heddle, least))

    @property
    def speedup(self) -> float:
        return self.peer / self.heddle


@dataclass(frozen=True)
class Row:
    peer: str
    work: str
    times: Times
    with_ptxas: Times | None = None


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def ratio(number: float) -> str:
    return f"{number:.{0 if number >= 20 else 1 if number >= 1 else 2}f}\N{MULTIPLICATION SIGN}"


def table(heading: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = "|" + "---|" * len(heading)
    first, *rest = ("| " + " | ".join(cells) + " |" for cells in [heading, *lines])
    return "\n".join([first, rule, *rest]) + "\n"


def comparison_table(rows: Sequence[Row]) -> str:
    def cells(times: Times | None) -> list[str]:
        return [duration(times.peer), duration(times.heddle), f"**{ratio(times.speedup)}**"] if times else [""] * 3

    heading = ["Peer", "Work", "Peer", "Heddle", "Speed-up", "Peer and ptxas", "Heddle and ptxas", "Speed-up"]
    return table(heading, ([row.peer, row.work, *cells(row.times), *cells(row.with_ptxas)] for row in rows))


def chart(rows: Sequence[Row]) -> str:
    """A bar for each speed-up, from 1 on a logarithmic axis."""
    left, right, top, pitch = 400, 800, 50, 24
    speedups = [1, *(times.speedup for row in rows for times in (row.times, row.with_ptxas) if times)]
    low, high = math.floor(math.log10(min(speedups))), math.floor(math.log10(max(speedups))) + 1
    bottom = top + pitch * len(rows)

    def x(speedup: float) -> float:
        return round(left + (right - left) * (math.log10(speedup) - low) / (high - low), 1)

    def text(at: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
        return f'<text x="{at:g}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'

    def bar(times: Times, y: float, height: int, colour: str) -> str:
        start, end = sorted((x(1), x(times.speedup)))
        return f'<rect x="{start}" y="{y}" width="{end - start:.1f}" height="{height}" fill="{colour}"/>'

    alone, assembled = "#2a6fb0", "#d9822b"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {right + 50} {bottom + 30}" font-family="sans-serif"'
        ' font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left, 20, "The peer's CPU time over Heddle's", colour=alone),
        text(left, 38, "The same with ptxas on both sides", colour=assembled),
    ]
    for power in range(low, high + 1):
        parts.append(f'<path d="M{x(10**power)} {top}V{bottom}" stroke="{"#ddd" if power else "#222"}"/>')
        parts.append(text(x(10**power), bottom + 18, f"{10**power:g}", "middle"))
    for index, row in enumerate(rows):
        y = top + pitch * index
        parts += [text(left - 10, y + 16, f"{row.peer}: {row.work}", "end"), bar(row.times, y + 3, 18, alone)]
        parts += [bar(row.with_ptxas, y + 9, 6, assembled)] if row.with_ptxas else []
        parts.append(text(x(max(row.times.speedup, 1)) + 5, y + 16, ratio(row.times.speedup)))
    return "\n".join([*parts, "</svg>\n"])
