"""Helpers for running `pqiot bench` and reading its results."""

import csv
import html
import json
import re
import statistics
import subprocess
from contextlib import contextmanager
from pathlib import Path

from testbed import run, wait_for

TOP = Path(__file__).parent.parent

# The quick and paper profiles' KEMs, each with the code point that it must have on the wire.
CODE_POINTS = {
    "Kyber512": 0x023A,
    "LightSaber": 0x0218,
    "NTRU-HPS-2048-509": 0x0214,
    "ntrulpr653": 0x022F,
    "FrodoKEM-640-AES": 0xFE00,
    "ML-KEM-512": 0x0200,
    "ML-KEM-768": 0x0201,
    "ML-KEM-1024": 0x0202,
    "X25519MLKEM768": 0x11EC,
    "X25519": 0x001D,
    "P-256": 0x0017,
}
KEMS = list(CODE_POINTS)
FROM_PROVIDER = KEMS[:5]
OPERATIONS = ["keygen", "encaps", "decaps"]


def pqiot_json(*arguments):
    """Runs a pqiot command with --json, and returns the parsed output."""
    return json.loads(run("pqiot", *arguments, "--json").stdout)


def tshark(capture, display_filter, *fields, **run_options):
    arguments = [word for field in fields for word in ("-e", field)]
    listing = run(
        "tshark",
        "-n",
        "-r",
        capture,
        "-Y",
        display_filter,
        "-T",
        "fields",
        *arguments,
        **run_options,
    )
    return [line.split("\t") for line in listing.stdout.splitlines()]


class Results:
    def __init__(self, folder):
        self.folder = folder
        self.run = json.loads((folder / "run.json").read_text())
        self.samples = self.table("samples.csv")

    def table(self, name):
        with (self.folder / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def rows(self, **wanted):
        return [row for row in self.samples if wanted.items() <= row.items()]

    def values(self, **wanted):
        return [int(row["value"]) for row in self.rows(**wanted)]

    def column(self, name, **wanted):
        return {row[name] for row in self.rows(**wanted)}

    def median(self, **wanted):
        return statistics.median(self.values(**wanted))

    def report(self):
        return (self.folder / "report.html").read_text()

    def assert_complete(self):
        """Checks that every KEM is in every suite, and that nothing failed."""
        assert (self.run["outcome"], self.run["failures"]) == ("complete", [])
        for algorithm in KEMS:
            implementations = self.column("implementation", suite="cpu", algorithm=algorithm)
            assert len(implementations) == (2 if "MLKEM" in algorithm.replace("-", "") else 1)
            for implementation in implementations:
                for operation in OPERATIONS:
                    which = dict(
                        algorithm=algorithm, implementation=implementation, operation=operation
                    )
                    assert len(self.values(suite="cpu", metric="time", **which)) >= 3
                    [peak] = self.values(suite="memory", metric="peak_memory", **which)
                    assert peak > 0
            for scenario in ("default", "as-published"):
                for metric in ("time", "packets", "bytes"):
                    values = self.values(
                        algorithm=algorithm, scenario=scenario, operation="connect", metric=metric
                    )
                    assert len(values) >= 3 and min(values) > 0
            assert algorithm in self.report()
        assert {row["algorithm"] for row in self.table("summary.csv")} == set(KEMS)
        assert (self.folder / "handshake.pcapng").stat().st_size > 0
        for file in self.folder.iterdir():
            assert b"PRIVATE KEY" not in file.read_bytes()


def conclusions(report):
    """Returns the report's (verdict, evidence) pairs, indexed by any part of a claim's text."""

    class ByWords(dict):
        def __missing__(self, words):
            [claim] = [claim_text for claim_text in self if words in claim_text]
            return self[claim]

    cells = r'"Its conclusion">(.*?)</td><td[^>]*>(.*?)</td><td[^>]*>(.*?)</td>'
    return ByWords(
        {claim: (verdict, html.unescape(why)) for claim, verdict, why in re.findall(cells, report)}
    )


def bench(out, *options, **run_options):
    """Runs `pqiot bench`, and returns its results with its stderr in `.stderr`."""
    done = run("pqiot", "bench", "--out", out, *options, **run_options)
    results = Results(out)
    results.stderr = done.stderr
    return results


@contextmanager
def started(out, options, *, until, under=()):
    """Starts `pqiot bench`, and waits until it has written a row containing `until`."""
    command = [*under, "pqiot", "bench", "--out", out, *options.split()]
    with subprocess.Popen(command) as process:
        try:
            samples = out / "samples.csv"
            wait_for(lambda: samples.exists() and until in samples.read_text())
            yield process
        finally:
            process.kill()
