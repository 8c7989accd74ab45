"""The gateway's queue: impossible rows, other values, and its export."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from hashlib import sha256

import pytest

from formats.released import SAMPLES
from testbed import parse_csv, problem_messages, run, wait_for
from testbed.gateway import NODES

COUNT = 2000
IMPOSSIBLE = {
    100: ("time_ms = 1 << 62", "it has no valid time"),
    200: ("time_ms = 1000", "it has no valid time"),
    300: ("humidity = -5", "it has no valid humidity"),
    400: ("epoch = -1", "it has no valid id"),
    500: ("sender = 9", "its node is unknown"),
    COUNT: ("time_ms = -(1 << 62)", "it has no valid time"),
}
VALUES = [
    {"name": "temperature", "unit": "Cel", "value": 21.5},
    {"name": "pressure", "unit": "Pa", "value": 98765},
]


@pytest.fixture
def gateway(site):
    """A stopped gateway whose queue is empty, and whose page shows the node `shed`."""
    site.set("web", "readings = true")
    gateway = site.gateway("roof")
    (gateway.folder / "nodes.toml").write_text(NODES)
    gateway.start().stop()
    return gateway


def change(gateway, *statements):
    with gateway.queue() as db, db:
        for statement in statements:
            db.execute(statement)


def make_newest_of_shed(gateway, row):
    """`enqueue` uses a key of its own, which the status does not know."""
    key_id = sha256(b"pqiot key id" + bytes.fromhex(f"{7:032}")).digest()[:8]
    number = int.from_bytes(key_id, "big", signed=True)
    change(gateway, f"UPDATE senders SET key_id = {number}, newest = {row}, received = 1")
    return key_id.hex()


def export(*arguments):
    return parse_csv(run("pqiot", "export", *arguments).stdout)


def sequences(rows):
    return [int(row["id"].split("-")[2]) for row in rows]


def page(gateway):
    file = gateway.folder / "run/sensors.html"
    wait_for(file.exists)
    return file.read_text()


def test_impossible_rows_are_set_aside_and_reported(site, gateway):
    gateway.enqueue(COUNT)
    key_id = make_newest_of_shed(gateway, COUNT)
    change(gateway, "UPDATE readings SET boot = 77 WHERE id = 600")
    for row, (assignment, _) in IMPOSSIBLE.items():
        change(gateway, f"UPDATE readings SET {assignment} WHERE id = {row}")
    (gateway.folder / "run/sensors.html").unlink(missing_ok=True)
    site.serve()
    status = gateway.start().status(lambda status: status["queue"]["waiting"] == 0)

    others = [row - 1 for row in range(1, COUNT + 1) if row not in IMPOSSIBLE]
    assert sorted(sequences(site.stored())) == others
    assert (status["queue"]["set_aside"], status["queue"]["dropped"]) == (len(IMPOSSIBLE), 0)
    [problem] = problem_messages(status)
    assert problem.endswith(f"{key_id}-1-99 of shed, in row 100: it has no valid time")
    assert f"{len(IMPOSSIBLE)} set aside" in gateway.pqiot("status").stdout
    assert "<svg" in page(gateway)
    exported = run("pqiot", "export", gateway.folder)
    assert sequences(parse_csv(exported.stdout)) == others
    for row, (_, reason) in IMPOSSIBLE.items():
        assert f"row {row} of the queue is left out: {reason}" in exported.stderr


@pytest.mark.long
def test_the_problem_goes_when_a_mended_row_is_delivered(site, gateway):
    gateway.enqueue(10)
    change(gateway, "UPDATE readings SET humidity = -5 WHERE id = 3")
    site.serve()
    gateway.start().status(lambda status: status["queue"].get("set_aside"))
    change(gateway, "UPDATE readings SET humidity = 500")
    status = gateway.status(lambda status: not problem_messages(status))
    assert "set_aside" not in status["queue"]
    gateway.assert_stored_once(site.stored())


def test_other_values_are_in_the_status_the_page_and_the_export(gateway):
    gateway.enqueue(3)
    make_newest_of_shed(gateway, 3)
    listed = json.dumps(VALUES)
    change(gateway, f"INSERT INTO reading_values VALUES (2, '{listed}'), (3, '{listed}')")
    (gateway.folder / "run/sensors.html").unlink(missing_ok=True)
    gateway.start()
    for shown in (gateway.pqiot("status").stdout, page(gateway)):
        assert "other values" in shown and "pressure_Pa 98765" in shown
    assert "<b>shed</b> pressure" in page(gateway)
    assert [row["pressure_Pa"] for row in export(gateway.folder)] == ["", "98765.0", "98765.0"]


def test_a_gateways_export_has_the_collectors_columns_and_filters(site, gateway):
    gateway.enqueue(50)
    site.serve()
    gateway.start().drain()
    times = [row["time"] for row in site.stored()]
    for options in (
        [],
        ["--since", times[10], "--until", times[20]],
        ["--gateway", "roof", "--node", "shed"],
    ):
        collected = [{**row, "received": ""} for row in export(site.dir, *options)]
        assert export(gateway.folder, *options) == collected
    running = export(gateway.folder)
    gateway.stop()
    assert export(gateway.folder / "queue.sqlite") == running and len(running) == 50
    refusal = run("pqiot", "export", gateway.folder, "--benchmarks", status=2)
    assert "pqiot report" in refusal.stderr


def test_a_released_queue_is_exported_from_a_read_only_disk(tmp_path):
    copy = shutil.copy(SAMPLES / "queue-2.sqlite", tmp_path / "a copy?.db")
    read_only = ["bwrap", "--unshare-user", "--ro-bind", "/", "/"]
    exported = run(*read_only, "pqiot", "export", copy, "--json")
    rows = [json.loads(line) for line in exported.stdout.splitlines()]
    assert (len(rows), rows[-1]["temperature_c"], rows[-1]["clock"]) == (10, 30.0, "gateway")
    assert "taken to be called pqiot" in exported.stderr
    assert os.listdir(tmp_path) == [copy.name]


def test_a_stalled_export_does_not_hold_the_log(gateway):
    gateway.start().enqueue(3000)
    command = ["pqiot", "export", gateway.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as stalled, closing(stalled.stdout):
        stalled.stdout.readline()
        gateway.enqueue(10)
        with gateway.queue() as db:
            wait_for(lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0))
        assert len(stalled.stdout.readlines()) == 3000
