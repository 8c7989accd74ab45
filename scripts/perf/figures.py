"""Interleaved runs, and the table rows that summarise them."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Optional

from testbed import run

TARGET = Path(os.environ["CARGO_TARGET_DIR"])
ROUNDS = 9
NO_TARGET = ["none", ""]

Row = list[str]
Run = Callable[[], Sequence[float]]
# Our figure and the peer's, for each round.
Pairs = list[tuple[float, float]]


def probe(count: int, *words: object) -> list[float]:
    """Returns the medians of pqiot-perf's figures in ns. A tenth more runs are for warming up."""
    output = run(TARGET / "release/pqiot-perf", count + max(1, count // 10), *words).stdout
    columns = zip(*(line.split() for line in output.splitlines()[-count:]))
    return [median(map(int, column)) for column in columns]


def interleaved(ours: Run, peer: Run, rounds: int = ROUNDS) -> list[Pairs]:
    """Runs both in alternating order, and returns the pairs of each figure that they give."""
    results = []
    for turn in range(rounds):
        if turn % 2:
            theirs, own = peer(), ours()
        else:
            own, theirs = ours(), peer()
        results.append(list(zip(own, theirs)))
    return [list(pairs) for pairs in zip(*results)]


def row(
    what: str,
    pairs: Pairs,
    unit: tuple[str, float],
    target: Optional[tuple[float, float]],
    inverted: bool = False,
) -> Row:
    """The ratio is ours to the peer's, unless it is `inverted`. `target` is its allowed range."""
    ratios = sorted(peer / ours if inverted else ours / peer for ours, peer in pairs)
    sides = [f"{number(median(side) / unit[1])} {unit[0]}" for side in zip(*pairs)]
    ratio = f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    return [what, *sides, ratio, *(verdict(median(ratios), *target) if target else NO_TARGET)]


def limited_row(what: str, value: float, unit: tuple[str, float], limit: float) -> Row:
    """Returns the row of a figure that has no peer, and whose target is an upper limit."""
    name, size = unit
    target, met = verdict(value / size, 0, limit / size)
    return [what, f"{value / size:.3g} {name}", "", "", f"{target} {name}", met]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def verdict(ratio: float, low: float, high: float) -> Row:
    """Returns the cells of the columns "target" and "met"."""
    target = f"≤ {high:g}" if not low else f"≥ {low:g}" if high > 1e9 else f"{low:g} to {high:g}"
    return [target, "yes" if low <= ratio <= high else "**no**"]


def markdown(headings: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(cells)} |\n" for cells in (headings, *rows)]
    return lines[0] + "|---" * len(headings) + "|\n" + "".join(lines[1:])
