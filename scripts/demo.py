#!/usr/bin/env python3
"""Boots a card image in QEMU, lets it benchmark itself, and takes the results off the card."""

import argparse
import itertools
import signal
import sys
import tempfile
import time
from pathlib import Path

from emulator import BootError, Card, Guest


def stage(text: str) -> None:
    print(f"\n==> [{time.strftime('%T')}] {text}", flush=True)


def set_aside(results: Path) -> None:
    """No run overwrites another."""
    if results.exists():
        names = (results.with_name(f"{results.name}.{n}") for n in itertools.count(1))
        kept = results.rename(next(name for name in names if not name.exists()))
        print(f"The previous results are now in {kept}")


def demo(image: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    results, log = out / "results", out / "console.log"
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        stage("Flashing a virtual card, with the quick profile in its pqiot.toml")
        card = Card.flash(image, Path(scratch, "card.img"))
        card.write("pqiot.toml", b'[benchmark]\nprofile = "quick"\n')

        stage(f"Booting it on an emulated Raspberry Pi 3 (the whole console is in {log})")
        started = time.monotonic()
        verdict = ""
        with Guest(card, log) as guest:
            for verdict in guest.messages():
                print(f"  {time.monotonic() - started:4.0f} s  {verdict}", flush=True)

        stage("Taking the results off the card")
        if "results" not in card.names():
            raise BootError(f"the card holds no results; see {log}")
        set_aside(results)
        card.copy_out("results/0001-quick", results)

    print(f"Open {results / 'report.html'}. Its times are an emulator's, not a Pi's.")
    if not verdict.endswith("failed units: none"):
        raise BootError(f"a service failed; see {log}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        demo(arguments.image, arguments.out)
    except BootError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
