"""A gateway's backlog, on its way into the collector's database."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from math import inf
from pathlib import Path

from testbed import Gateway, Site, run

from .figures import NO_TARGET, Row, interleaved, number, row

NAME = "roof"
# Past 65,535 lines, mosquitto_pub ends with most of them unsent.
LINES = 60_000
MILLION = 1_000_000
RATE = ("a second", 1.0)
# A message of the same length as a reading.
LINE = "x" * 220 + "\n"


def scalar(database: Path, query: str) -> int:
    with closing(sqlite3.connect(database, timeout=60)) as db:
        return int(db.execute(query).fetchone()[0])


def drain(site: Site, gateway: Gateway, count: int) -> list[float]:
    """Returns readings a second, from the first that the collector confirms to the last."""
    with gateway.queue() as db:
        [(start,)] = db.execute("SELECT done FROM queue")
        with db:
            db.execute("REPLACE INTO senders VALUES (1, 171, 'shed', 1, 0, 1, 60, 0, 0, 0)")
            db.executemany(
                "INSERT INTO readings VALUES (?1, 1, 1, ?1, NULL, ?2, 215, 652, 0, 4980, -71)",
                ((n, 1_800_000_000_000 + 60_001 * n) for n in range(start + 1, start + count + 1)),
            )
        marks = [(time.monotonic(), start)]
        while marks[-1][1] < start + count:
            time.sleep(0.02)
            [(done,)] = db.execute("SELECT done FROM queue")
            if done > marks[-1][1]:
                marks.append((time.monotonic(), done))
            elif time.monotonic() > marks[-1][0] + 120:
                raise SystemExit("error: the backlog has not moved for two minutes")
    if scalar(site.dir / "data/collector.sqlite", "SELECT max(id) FROM readings") != start + count:
        raise SystemExit("error: the collector does not have each reading once")
    (began, first), (ended, last) = marks[1], marks[-1]
    return [(last - first) / (ended - began)]


def publish(site: Site, files: Path) -> list[float]:
    """Returns mosquitto_pub's messages a second, on a topic that has no subscriber."""
    command = f"mosquitto_pub -l -q 1 -h 127.0.0.1 -p {site.port} -t pqiot/{NAME}/receipt -i peer"
    identity = ["--cert", files / "client.crt", "--key", files / "client.key"]
    began = time.monotonic()
    run(*command.split(), "--cafile", files / "ca.crt", *identity, input=LINE * LINES)
    return [LINES / (time.monotonic() - began)]


def resident_memory(gateway: Gateway) -> Row:
    status = Path(f"/proc/{gateway.program.process.pid}/status").read_text()
    mib = {name: int(kib) / 1024 for name, kib in re.findall(r"(\w+):\s+(\d+) kB", status)}
    peak = f"{number(mib['VmHWM'])} MiB, {number(mib['RssFile'])} of them code"
    return ["the gateway's resident peak while draining", peak, "", "", *NO_TARGET]


def rows(folder: Path) -> Iterator[Row]:
    with Site(folder) as site:
        gateway, files = site.gateway(NAME), site.export(NAME)
        site.serve()
        gateway.start().status(lambda status: status["broker"]["group"])
        short, long = (partial(drain, site, gateway, count) for count in (LINES, MILLION))

        [pairs] = interleaved(short, partial(publish, site, files), 5)
        yield row("draining 60,000 readings, against mosquitto_pub", pairs, RATE, target=None)

        [pairs] = interleaved(long, short, 1)
        yield row("draining a million, against 60,000", pairs, RATE, (0.9, inf))

        yield resident_memory(gateway)
