"""A gateway whose disk has no byte left."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from field.simulation import acknowledged, provision
from testbed import run, wait_for

HISTORY = 150


def on_a_small_disk(gateway, command):
    """Moves the gateway's folder to a disk that only `command` can see. Its status stays outside,
    as on the image."""
    script = f"""cp -a "$0" "$0.outside" && mount -t tmpfs -o size=2m none "$0" &&
        cp -a "$0.outside/." "$0" && mount --bind "$0.outside/run" "$0/run" && {command}"""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, gateway.folder]
    service = gateway.programs.program("small-disk", *command).start()
    service.wait_for_output("listening")
    return service


def fill(service, gateway, in_place_of=None):
    folder = Path(f"/proc/{service.process.pid}/root{gateway.folder}")
    if in_place_of:
        (folder / in_place_of).unlink()
    with suppress(OSError):
        (folder / "filler").write_bytes(bytes(2 << 20))


def test_it_starts_again_although_its_reserve_was_spent_and_the_disk_fills_meanwhile(new_gateway):
    gateway = new_gateway()
    gateway.start().stop()
    (gateway.folder / "queue.reserve").unlink()
    start = 'pqiot gateway --dir "$0"'
    service = on_a_small_disk(gateway, f'{start}; cat /dev/zero >"$0/more"; exec {start}')
    fill(service, gateway, in_place_of="queue.reserve")
    run("pkill", "-P", service.process.pid)
    wait_for(lambda: service.output().count("listening") == 2)


@pytest.mark.long
def test_delivered_readings_give_way_to_new_ones_and_those_that_wait_do_not(field, new_gateway):
    gateway = new_gateway()
    gateway.start().stop()
    (gateway.folder / "queue.reserve").unlink()
    gateway.enqueue(HISTORY)
    with gateway.queue() as db, db:
        db.execute("UPDATE queue SET done = ?", [HISTORY])
    field.add_node("shed")
    provision(field, "shed", gateway.folder, "--interval", 5)
    field.do("power shed off")

    service = on_a_small_disk(gateway, 'exec pqiot gateway --dir "$0"')
    fill(service, gateway)

    def status():
        return json.loads(Path(f"{gateway.folder}.outside/run/status.json").read_text())

    def refuses():
        field.do("run 100")
        return "cannot store a reading" in str(status()["problems"])

    field.do("speed 0", "power shed on")
    wait_for(refuses)
    taken = acknowledged(field, "roof-bridge")
    assert len(taken) > HISTORY / 2 and status()["queue"]["dropped"] == 0

    # Once they are delivered, these give way in their turn.
    gateway.broker.start()
    wait_for(lambda: status()["queue"]["waiting"] == 0, backoff=True)
    field.do("run 100")
    # The disk stays full, and the node's clock stands still between the runs.
    lasting = {"disk-full", "node-overdue"}
    wait_for(lambda: {each["code"] for each in status()["problem_details"]} <= lasting)
    assert len(acknowledged(field, "roof-bridge")) > len(taken)
