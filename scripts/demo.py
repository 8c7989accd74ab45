#!/usr/bin/env python3
"""Boots a card image in QEMU, lets it benchmark itself and carry a simulated field's readings,
and takes the results off the card."""

import argparse
import itertools
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from emulator import BootError, Card, Field, FieldError, Guest, Login

# Each node's temperature and humidity, from which its sensor wanders.
CLIMATES = {"greenhouse": (27.5, 80), "freezer": (-18, 35), "shed": (9, 60)}
READINGS = 9
SETTINGS = """\
benchmark.profile = "quick"
radio.interval = 10
ssh.authorized_keys = ["{key}"]
"""


def stage(text: str) -> None:
    print(f"\n==> [{time.strftime('%T')}] {text}", flush=True)


def set_aside(results: Path) -> None:
    """No run overwrites another."""
    if results.exists():
        names = (results.with_name(f"{results.name}.{n}") for n in itertools.count(1))
        kept = results.rename(next(name for name in names if not name.exists()))
        print(f"The previous results are now in {kept}")


def show_readings(guest: Guest, login: Login, nodes: list[Path]) -> None:
    def on_gateway(command: str) -> None:
        print(f"\n# {command}", flush=True)
        # In time even if no reading ever comes.
        remote = login.command(guest, f"timeout 600 {command}")
        if subprocess.run(remote, stdin=subprocess.DEVNULL).returncode:
            raise BootError(f"`{command}` failed on the gateway; see {guest.log}")

    stage("Setting up the simulated nodes, from the gateway and over its USB")
    login.wait_for(guest, *(f"test -e {guest.device(node)}" for node in nodes))
    for node in nodes:
        on_gateway(f"pqiot node provision {node.name} --port {guest.device(node)}")
    stage("Readings: from simulated sensors, through the real firmware, to a subscriber")
    on_gateway(f"pqiot subscribe --count {READINGS}")
    on_gateway("pqiot status")


def demo(image: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    results, log = out / "results", out / "console.log"
    with tempfile.TemporaryDirectory(dir=out) as scratch, Field(Path(scratch, "ports")) as field:
        stage("Flashing a virtual card, with the quick profile in its pqiot.toml")
        card, login = Card.flash(image, Path(scratch, "card.img")), Login(Path(scratch, "key"))
        card.write("pqiot.toml", SETTINGS.format(key=login.public_key).encode())
        bridge, nodes = field.add_bridge(), [field.add_node(name) for name in CLIMATES]
        for name, (degrees, percent) in CLIMATES.items():
            field.do(f"climate {name} {degrees} {percent} 0.3")

        stage(f"Booting it on an emulated Raspberry Pi 3 (the whole console is in {log})")
        started = time.monotonic()
        verdict = ""
        with Guest(card, log, ports=[22], boards=[bridge, *nodes]) as guest:
            for verdict in guest.messages():
                print(f"  {time.monotonic() - started:4.0f} s  {verdict}", flush=True)
            if verdict.endswith("failed units: none"):
                show_readings(guest, login, nodes)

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
    except (BootError, FieldError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
