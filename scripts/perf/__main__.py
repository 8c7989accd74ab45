"""Prints each of pqiot's figures beside its peer's, from interleaved runs."""

import argparse
import sys
import tempfile
from pathlib import Path

from testbed import ProcessError

from . import arm, card, connections, drain, operations, traffic
from .figures import markdown

PARTS = {
    "operations": operations.rows,
    "connections": connections.rows,
    "drain": drain.rows,
    "traffic": traffic.rows,
    "card": card.rows,
}
HEADINGS = ["what", "ours", "peer", "ratio (range)", "target", "met"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make perf", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*PARTS, "arm"], help="all by default")
    chosen = parser.parse_args().parts or [*PARTS, "arm"]
    rows = []
    for name in (part for part in chosen if part in PARTS):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may not be a disk
            for row in PARTS[name](Path(folder)):
                print(f"measured: {row[0]}", file=sys.stderr)
                rows.append(row)
    if rows:
        print(markdown(HEADINGS, rows))
    if "arm" in chosen:
        print(markdown(arm.KEM_HEADINGS, arm.kem_rows()))
        print(markdown(arm.ML_DSA_HEADINGS, arm.ml_dsa_rows()))


try:
    main()
except ProcessError as error:
    sys.exit(f"error: {error}")
