"""A gateway's image with no time server, whose system clock is a few hours slow."""

import json
import shutil
import time
from datetime import datetime

import pytest

from formats.device_root import DeviceRoot
from testbed import Gateway, faked_clock, wait_for


def test_the_collectors_time_dates_earlier_readings_and_outlasts_a_restart(site, tmp_path):
    folder, root = site.gateway("roof").folder, DeviceRoot(tmp_path / "root")
    (root.path / "run/systemd/timesync/synchronized").unlink()
    (root.path / "dev/shm").mkdir()  # for libfaketime
    shutil.copy(folder / "pqiot.toml", root.path / "run/pqiot/gateway.toml")
    shutil.copytree(folder / "broker", root.path / "identity/gateway/broker")
    slow = [f"{name}={value}" for name, value in faked_clock(FAKETIME="-5h").items()]
    service = site.program("service", *root.command("env", *slow, "pqiot", "gateway"))

    def status():
        done = root.pqiot("status", "--json", status=None)
        return json.loads(done.stdout) if done.returncode == 0 else {}

    service.start().wait_until(status)
    assert not status()["clock_is_set"]
    files = Gateway(site, root.path / "data/gateway")
    files.enqueue(1)
    taken, uptime_ms = time.time(), int(1000 * time.clock_gettime(time.CLOCK_BOOTTIME))
    with files.queue() as db, db:
        db.execute("UPDATE readings SET boot = 1, time_ms = ?", [uptime_ms])

    def saved_boot_ms():
        with files.queue() as db:
            return db.execute("SELECT began_ms FROM boots").fetchone()[0]

    site.serve()
    assert (wait_for(saved_boot_ms) + uptime_ms) / 1000 == pytest.approx(taken, abs=60)
    [row] = wait_for(site.stored, backoff=True)
    assert datetime.fromisoformat(row["time"]).timestamp() == pytest.approx(taken, abs=60)

    site.server.stop()
    service.stop()
    wait_for(lambda: not status())
    service.start().wait_until(status)
    assert status()["clock_source"] == "collector"
    assert "set, by the site's collector" in root.pqiot("status").stdout
    assert "dated by the site's collector" in root.pqiot("doctor", status=None).stdout
