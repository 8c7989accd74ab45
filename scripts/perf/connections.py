"""Mutually authenticated connections to a site's Mosquitto: their CPU, time and bytes."""

import select
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from testbed import Site

from . import suite
from .figures import Row, interleaved, probe, row

MILLISECONDS = ("ms", 1e6)
COUNT = 100
MAX_FULL_BYTES = 21_500


def serve(site: Site, library: str) -> Path:
    """Serves the site with that library, and returns the folder with a gateway's TLS files."""
    site.set("broker", f'implementation = "{library}"')
    site.do("add-gateway", "roof")
    site.serve()
    return site.export("roof")


def cpu_of_both_ends(site: Site, files: Path, library: str) -> list[float]:
    schedstat = Path(f"/proc/{site.mosquitto_pid()}/schedstat")
    before = int(schedstat.read_text().split()[0])
    client = probe(COUNT, "client", files, f"127.0.0.1:{site.port}", library)[1]
    broker = int(schedstat.read_text().split()[0]) - before
    return [client + broker / (COUNT * 1.1)]  # the probe adds a tenth for warming up


def relay(listener: socket.socket, port: int) -> int:
    """Relays one connection, and returns its byte count in both directions."""
    count = 0
    near = listener.accept()[0]
    # Paho closes without reading the broker's last record, which resets the connection.
    with near, socket.create_connection(("127.0.0.1", port)) as far, suppress(ConnectionError):
        while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 16):
            count += len(data)
            (far if source is near else near).sendall(data)
    return count


def resumed_and_full_bytes(site: Site, files: Path) -> tuple[float, float]:
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        full, resumed = (pool.submit(relay, listener, site.port) for _ in range(2))
        probe(1, "resumed", files, f"127.0.0.1:{listener.getsockname()[1]}")
        return resumed.result(), full.result()


def rows(folder: Path) -> Iterator[Row]:
    with Site(folder / "stock") as stock, Site(folder / "fast") as fast:
        files, fast_files = serve(stock, "openssl"), serve(fast, "liboqs")
        [pairs] = interleaved(
            partial(cpu_of_both_ends, fast, fast_files, "liboqs"),
            partial(cpu_of_both_ends, stock, files, "openssl"),
        )
        what = "CPU of a connection's two ends with liboqs, against stock OpenSSL"
        yield row(what, pairs, MILLISECONDS, (0, 0.5))

        address = f"127.0.0.1:{stock.port}"
        where = files, address
        options = "--suite handshake --algorithms X25519MLKEM768 --iterations 30"
        options += f" --broker {address} --ca-file {files}/ca.crt"
        options += f" --cert {files}/client.crt --key {files}/client.key"
        in_the_suite = partial(suite.medians, folder, options, "openssl", ["connect"])
        [pairs] = interleaved(in_the_suite, partial(probe, COUNT, "client", *where, "openssl"))
        what = "the handshake suite's time to CONNACK, against a bare OpenSSL client"
        yield row(what, pairs, MILLISECONDS, (0, 1.25))

        peer = partial(probe, 5, "synchronous", *where)
        for what, kind in (("connect", "session"), ("resumed connect", "resumed")):
            [pairs] = interleaved(partial(probe, 3, kind, *where), peer)
            what = f"the gateway's {what}, against Paho's synchronous client"
            yield row(what, pairs, MILLISECONDS, target=None, inverted=True)

        pairs = [resumed_and_full_bytes(stock, files) for _ in range(3)]
        yield row("a resumed connection's bytes, against a full one's", pairs, ("B", 1), (0, 0.25))
        full = max(full for _, full in pairs)
        met = "yes" if full <= MAX_FULL_BYTES else "**no**"
        yield [
            "a full connection's bytes",
            f"{full:,.0f} B",
            "",
            "",
            f"≤ {MAX_FULL_BYTES:,} B",
            met,
        ]
