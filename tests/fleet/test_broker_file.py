"""Damage to the persistence file of a site's Mosquitto."""

import random
import socket

import pytest

from testbed import Site, fetch, mosquitto_client, run

TOPIC = b"pqiot/roof/shed/reading"


def overwrite(file, start, patch):
    return file[:start] + patch + file[start + len(patch) :]


def without_a_topic(file):
    """Zeroes a waiting message from its lengths on. Mosquitto loads that, and crashes later."""
    end = file.index(TOPIC) + len(TOPIC) + len("message 0")
    start = file.rindex(b"sender", 0, end) - 16
    return overwrite(file, start, bytes(end - start))


DAMAGE = {
    "zeros": lambda file: bytes(4096),
    "empty": lambda file: b"",
    "cut in a message": lambda file: file[: file.index(TOPIC)],
    "a few bytes too long": lambda file: file + b"\0\0\0",
    "garbage in the middle": lambda file: overwrite(file, 300, random.Random(1).randbytes(200)),
    "zeros in a message": without_a_topic,
}


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """A site whose broker has stopped while ten messages wait for `site.subscriber`."""
    with Site(tmp_path_factory.mktemp("broker-file")) as site:
        site.do("add-gateway", "roof")
        site.serve()
        files = site.export("roof")
        site.subscriber = [*mosquitto_client("mosquitto_sub", site.port, files), "-t", "pqiot/#"]
        site.subscriber += ["-c", "-i", "away"]
        run(*site.subscriber, "-E")
        publisher = [*mosquitto_client("mosquitto_pub", site.port, files), "-i", "sender", "-l"]
        run(*publisher, "-t", TOPIC.decode(), input="".join(f"message {n}\n" for n in range(10)))
        assert site.server.stop() == 0
        site.file = site.dir / "data/mosquitto.db"
        site.intact = site.file.read_bytes()
        yield site


def test_a_broker_that_fails_for_another_reason_keeps_its_file(stopped):
    stopped.file.write_bytes(stopped.intact)
    with socket.create_server(("127.0.0.1", stopped.port)):
        failed = stopped.do("serve", "--listen", f"127.0.0.1:{stopped.port}", status=1)
    assert "already in use" in failed.stderr
    stopped.serve()
    assert len(run(*stopped.subscriber, "-C", 10, "-W", 60).stdout.splitlines()) == 10
    assert stopped.server.stop() == 0 and "is damaged" not in stopped.server.output()


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_set_aside_and_reported_and_the_broker_starts(stopped, kind):
    damaged = DAMAGE[kind](stopped.intact)
    stopped.file.write_bytes(damaged)
    stopped.serve()
    assert "mosquitto.db.damaged" in fetch(f"http://{stopped.page}/")
    assert stopped.server.stop() == 0
    assert "mosquitto.db is damaged" in stopped.server.output()
    [aside] = stopped.file.parent.glob("mosquitto.db?*")
    assert aside.read_bytes() == damaged
