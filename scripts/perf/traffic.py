"""A day's IP bytes between a gateway with ten nodes and its site."""

import hashlib
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testbed import Gateway, Site

from .capture import Traffic, capture, ethernet_sized_packets
from .figures import NO_TARGET, Row, limited_row, number

NODES = 10
INTERVAL_SECONDS = 60
# The handshake and the first status are over by then.
WARM_UP_SECONDS = 45
# Whole periods of all that a gateway repeats. A metered link's status has the longest.
MEASURED_SECONDS = 900
SCALE_TO_A_DAY = 86_400 / MEASURED_SECONDS
MEGABYTES = ("MB", 1e6)


@dataclass
class Link:
    name: str
    # Only this gateway connects to the address, so it tells its packets from all others.
    address: str
    broker_settings: str
    target_bytes: float


LINKS = [
    Link("with default settings", "127.0.0.2", "", 8e6),
    Link("with `batch_seconds = 300`", "127.0.0.3", "batch_seconds = 300", 1e6),
]


class Node:
    """A node that has run for some weeks, in a climate that drifts."""

    def __init__(self, address: int) -> None:
        self.address, self.name = address, f"bench-{address:02}"
        self._random = random.Random(address)
        self.key = self._random.randbytes(16)
        digest = hashlib.sha256(b"pqiot key id" + self.key).digest()
        self._key_id = int.from_bytes(digest[:8], "big", signed=True)
        self._sequence = self._random.randrange(10_000, 100_000)
        self._temperature = self._random.randrange(150, 250)
        self._humidity = self._random.randrange(400, 800)

    def report(self, gateway: Gateway) -> None:
        """Queues the next reading, as the gateway does for a frame."""
        self._sequence += 1
        self._temperature += self._random.randint(-2, 2)
        self._humidity += self._random.randint(-5, 5)
        time_ms = int(time.time() * 1000) - self._random.randrange(500)
        supply_mv, rssi_dbm = self._random.randint(4900, 4960), self._random.randint(-85, -70)
        values = self._temperature, self._humidity, supply_mv, rssi_dbm
        with gateway.queue() as db, db:
            position = db.execute(
                "INSERT INTO readings VALUES (NULL, ?, 3, ?, NULL, ?, ?, ?, 0, ?, ?)",
                (self.address, self._sequence, time_ms, *values),
            ).lastrowid
            db.execute(
                "REPLACE INTO senders VALUES (?1, ?2, ?3, 3, ?4, ?5, ?6, ?4, 0, 0)",
                (self.address, self._key_id, self.name, self._sequence, position, INTERVAL_SECONDS),
            )


def start_gateway(site: Site, nodes: list[Node]) -> Gateway:
    gateway = site.gateway("greenhouse")
    entries = (
        f"[nodes.{node.name}]\naddress = {node.address}\nkey = '{node.key.hex()}'\n"
        for node in nodes
    )
    (gateway.folder / "nodes.toml").write_text("version = 1\n" + "".join(entries))
    gateway.start().status(lambda status: status["broker"]["group"])
    return gateway


def report_evenly(gateway: Gateway, nodes: list[Node], seconds: float) -> None:
    began, gap = time.monotonic(), INTERVAL_SECONDS / len(nodes)
    for turn in range(round(seconds / gap)):
        time.sleep(max(0, began + turn * gap - time.monotonic()))
        nodes[turn % len(nodes)].report(gateway)


def measure(folder: Path, link: Link) -> Traffic:
    nodes = [Node(address) for address in range(1, NODES + 1)]
    with Site(folder / link.address, host=link.address) as site, ThreadPoolExecutor(1) as pool:
        site.set("broker", link.broker_settings)
        site.serve("0.0.0.0")
        gateway = start_gateway(site, nodes)
        reporting = pool.submit(report_evenly, gateway, nodes, WARM_UP_SECONDS + MEASURED_SECONDS)
        time.sleep(WARM_UP_SECONDS)
        before = gateway.confirmed()
        traffic = capture(link.address, MEASURED_SECONDS)
        confirmed = gateway.confirmed() - before
        reporting.result()
    expected = NODES * MEASURED_SECONDS // INTERVAL_SECONDS
    if abs(confirmed - expected) > NODES:
        raise SystemExit(
            f"error: {link.name}, the collector confirmed {confirmed} readings during the capture, "
            f"and not about {expected}, so its bytes do not stand for a day's"
        )
    return traffic


def rows(folder: Path) -> Iterator[Row]:
    with ethernet_sized_packets(), ThreadPoolExecutor(len(LINKS)) as pool:
        measured = list(pool.map(lambda link: measure(folder, link), LINKS))
    for link, traffic in zip(LINKS, measured):
        what = f"a day's IP bytes {link.name}"
        yield limited_row(what, traffic.total * SCALE_TO_A_DAY, MEGABYTES, link.target_bytes)
        parts = (traffic.sent, traffic.received, traffic.headers)
        shares = ", ".join(f"{number(100 * part / traffic.total)}%" for part in parts)
        yield ["of those: sent, received, and TCP's and IP's headers", shares, "", "", *NO_TARGET]
