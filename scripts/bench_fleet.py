#!/usr/bin/env python3
"""Measures `pqiot site serve` with many gateways, on two cores (see docs/field/broker.md).

The gateways are modelled: each is a Paho client with a certificate of its own, which sends a batch
of readings and waits for the collector's ack before the next. It sends no probe, so the collector
holds no ack back."""

import argparse
import json
import os
import resource
import selectors
import socket
import sqlite3
import ssl
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from testbed import ProcessError, Site

READING = (
    '[{{"bn":"{0}/shed/","bt":1798200000.25,"n":"id","vs":"00000000000000ab-1-{1}"}},'
    '{{"n":"temperature","u":"Cel","v":-0.1}},{{"n":"humidity","u":"%RH","v":65.2}},'
    '{{"n":"supply","u":"V","v":4.98}},{{"n":"rssi_dbm","v":-71.0}}]'
)


class Gateway:
    def __init__(self, site: Path, name: str) -> None:
        self.name, self.sent, self.confirmed, self.has_ack = name, 0, 0, False
        tls = ssl.create_default_context(cafile=site / "ca.crt")
        own = site / "gateways" / name
        tls.load_cert_chain(own / "client.crt", own / "client.key")
        self.client = Client(CallbackAPIVersion.VERSION2, f"pqiot-gateway-{name}", protocol=MQTTv5)
        self.client.tls_set_context(tls)
        self.client.max_inflight_messages_set(0)
        self.client.on_message = self._handle_ack

    def _handle_ack(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self.has_ack = True
        self.confirmed += len(json.loads(message.payload)["readings"])

    def connect(self, port: int) -> None:
        self.client.connect("127.0.0.1", port, keepalive=600)
        self.socket = self.client.socket()
        assert isinstance(self.socket, ssl.SSLSocket)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.subscribe(f"pqiot/{self.name}/ack", 1)
        self.client.publish(f"pqiot/{self.name}/status", '{"online":true}', 1, retain=True)

    def read(self) -> None:
        assert isinstance(self.socket, ssl.SSLSocket)
        while not (failure := self.client.loop_read()) and self.socket.pending():
            pass
        if failure:
            sys.exit(f"error: {self.name} lost its connection")

    def send(self, count: int) -> None:
        for number in range(self.sent, self.sent + count):
            self.client.publish(
                f"pqiot/{self.name}/shed/reading", READING.format(self.name, number), 1
            )
        self.sent += count


class Fleet:
    def __init__(self, gateways: list[Gateway]) -> None:
        self.gateways, self._sockets = gateways, selectors.DefaultSelector()

    def connect(self, port: int) -> None:
        """Connects the gateways in turn, and waits until the collector has answered each."""
        for gateway in self.gateways:
            gateway.connect(port)
            assert isinstance(gateway.socket, ssl.SSLSocket)
            self._sockets.register(gateway.socket, selectors.EVENT_READ, gateway)
        self._run(lambda: all(gateway.has_ack for gateway in self.gateways), lambda _: None)

    def stream(self, batch: int, seconds: float) -> None:
        end = time.monotonic() + seconds

        def send_next_batch(gateway: Gateway) -> None:
            if gateway.confirmed == gateway.sent and time.monotonic() < end:
                gateway.send(batch)

        for gateway in self.gateways:
            send_next_batch(gateway)
        self._run(
            lambda: all(gateway.confirmed == gateway.sent for gateway in self.gateways),
            send_next_batch,
        )

    def _run(self, is_done: Callable[[], bool], then: Callable[[Gateway], None]) -> None:
        while not is_done():
            ready = self._sockets.select(30)
            if not ready:
                sys.exit("error: the collector has left a gateway unanswered for 30 s")
            for key, _ in ready:
                key.data.read()
                then(key.data)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return round(
        int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024, 1
    )


def measure(fleet: Fleet, site: Site, arguments: argparse.Namespace) -> dict[str, object]:
    servers = {"mosquitto": site.mosquitto_pid(), "collector": site.server.process.pid}
    processes = {**servers, "gateways": os.getpid()}

    def phase(work: Callable[[], None], count: Callable[[], int]) -> dict[str, object]:
        before = {name: cpu_seconds(pid) for name, pid in processes.items()}
        started = time.monotonic()
        work()
        seconds = time.monotonic() - started
        spent = {name: cpu_seconds(pid) - before[name] for name, pid in processes.items()}
        return {
            "count": count(),
            "per_second": round(count() / seconds),
            "cpu_us_each": {name: round(1e6 * cpu / count()) for name, cpu in spent.items()},
            "peak_mib": {name: peak_mib(pid) for name, pid in servers.items()},
        }

    return {
        "cores": len(os.sched_getaffinity(0)),
        "connections": phase(lambda: fleet.connect(site.port), lambda: len(fleet.gateways)),
        "readings": phase(
            lambda: fleet.stream(arguments.batch, arguments.seconds),
            lambda: sum(gateway.confirmed for gateway in fleet.gateways),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gateways", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=10, help="readings that each has under way")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    if min(arguments.gateways, arguments.batch, arguments.seconds) <= 0:
        parser.error("each number must be above 0")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    # The site is not in /tmp, which may be memory: the collector's syncs must reach a disk.
    with tempfile.TemporaryDirectory(dir="output") as scratch, Site(Path(scratch)) as site:
        names = [f"gateway-{number}" for number in range(arguments.gateways)]
        site.do("add-gateway", *names)
        fleet = Fleet([Gateway(site.dir, name) for name in names])
        site.serve()
        figures = measure(fleet, site, arguments)
        site.server.stop()

        database = site.dir / "data/collector.sqlite"
        with closing(sqlite3.connect(database)) as db:
            [stored] = db.execute("SELECT count(*) FROM readings").fetchone()
        if stored != sum(gateway.sent for gateway in fleet.gateways):
            sys.exit(f"error: {stored} readings are stored, which is not the number sent")
        figures["bytes_per_reading"] = round(database.stat().st_size / stored)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    try:
        main()
    except ProcessError as error:
        sys.exit(f"error: {error}")
