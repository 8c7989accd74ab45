"""Figures as `pqiot bench` gives them."""

import csv
import shutil
from pathlib import Path
from statistics import median

from testbed import run


def medians(folder: Path, options: str, library: str, operations: list[str]) -> list[float]:
    """Returns the median time of each operation, in ns."""
    out = folder / "run"
    run("pqiot", "bench", "--out", out, "--scenario", "default", *options.split())
    with (out / "samples.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["implementation"].startswith(library)]
    shutil.rmtree(out)
    return [
        median(
            int(row["value"]) for row in rows if (row["operation"], row["metric"]) == (name, "time")
        )
        for name in operations
    ]
