"""One member sends the collector far more than it should."""

import json
import re
import time
import zlib
from pathlib import Path

from fleet.test_collector import database
from testbed import mosquitto_client, run


def pack(sequence):
    records = [{"bt": time.time(), "n": "id", "vs": f"a-1-{sequence}"}, {"n": "x", "v": 1}]
    return json.dumps(records)


def peak_mib(program):
    status = Path(f"/proc/{program.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def test_a_flood_takes_bounded_memory_and_is_reported_and_another_gateway_is_served(site):
    site.do("add-gateway", "loud")
    site.serve()
    publish = mosquitto_client("mosquitto_pub", site.port, site.export("loud"))
    gateway, large = site.gateway("roof").start(), site.folder / "large"
    large.write_bytes(zlib.compress(bytes(20 << 20)).ljust(1 << 20))
    before = peak_mib(site.server)

    # While the collector waits for the database, all that comes has to be queued or dropped.
    with database(site) as db:
        db.execute("BEGIN IMMEDIATE")
        run(*publish, "-t", "pqiot/loud/shed/reading", "-m", pack(0))
        for _ in range(3):
            run(*publish, "-t", "pqiot/loud/batch", "-f", large, "--repeat", 40)
        gateway.enqueue(1000)
    gateway.drain()
    gateway.assert_stored_once(site.stored())
    site.server.wait_for_output("loud sends faster than the collector can store")
    site.server.wait_for_output("no zlib stream of up to")
    assert peak_mib(site.server) - before < 60
