"""Counts the IP packets on the loopback interface, which `make perf` has to itself."""

import json
import select
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from testbed import run

ETH_P_IP = 0x0800
ETHERNET_MTU = 1500


@dataclass
class Traffic:
    """Bytes of TCP's payload from the client and to it, and of the headers in both directions."""

    sent: int = 0
    received: int = 0
    headers: int = 0

    @property
    def total(self) -> int:
        return self.sent + self.received + self.headers


@contextmanager
def ethernet_sized_packets() -> Iterator[None]:
    """Loopback would carry up to 64 KiB under one header."""
    [before] = json.loads(run("ip", "-json", "-details", "link", "show", "lo").stdout)
    change = ["ip", "link", "set", "lo"]
    run(*change, "mtu", ETHERNET_MTU, "gso_max_segs", 1)
    try:
        yield
    finally:
        run(*change, "mtu", before["mtu"], "gso_max_segs", before["gso_max_segs"])


def packets(seconds: float) -> Iterator[bytes]:
    """Yields each IPv4 packet once, for that long."""
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap:
        tap.bind(("lo", ETH_P_IP))
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([tap], [], [], left)[0]:
                yield tap.recv(1 << 16)


def capture(server: str, seconds: float) -> Traffic:
    """Counts the TCP packets to and from the address `server`, for that long."""
    traffic, address = Traffic(), socket.inet_aton(server)
    for packet in packets(seconds):
        source, destination = packet[12:16], packet[16:20]
        if address not in (source, destination):
            continue
        ip_header = 4 * (packet[0] & 0x0F)
        headers = ip_header + 4 * (packet[ip_header + 12] >> 4)
        traffic.headers += headers
        if destination == address:
            traffic.sent += len(packet) - headers
        else:
            traffic.received += len(packet) - headers
    return traffic
