"""Damaged databases, and `pqiot doctor`, on this computer."""

import json
import signal

from testbed import days_from_now, mosquitto_client, run


def zero(file):
    """Fills a database with zeros, as an SD card does with blocks that were never written."""
    for part in file.parent.glob(f"{file.name}*"):
        part.write_bytes(bytes(part.stat().st_size))


def doctor(gateway, *options, **run_options):
    gateway.status(lambda status: status["bridge"]["problem"])
    done = run(
        "pqiot", "doctor", "--json", "--dir", gateway.folder, *options, status=1, **run_options
    )
    checks = json.loads(done.stdout)
    assert all(check["remedy"] for check in checks if check["verdict"] in ("warning", "failed"))
    return {check["name"]: f"{check['verdict']}: {check['finding']}" for check in checks}


def test_a_database_of_zeros_is_set_aside_and_reported_and_the_service_continues(site):
    site.serve()
    gateway = site.gateway("roof").start()
    gateway.enqueue(3)
    gateway.drain()
    gateway.program.stop(signal.SIGKILL), site.server.stop()
    files = [gateway.folder / "queue.sqlite", site.dir / "data/collector.sqlite"]
    for file in files:
        zero(file)

    site.serve()
    assert "set it aside as" in site.server.output()
    gateway.start().status(lambda status: "queue.sqlite.damaged-1" in str(status["problems"]))
    assert "set aside" in doctor(gateway)["storage"]
    assert all(set(path.with_suffix(".sqlite.damaged-1").read_bytes()) == {0} for path in files)
    gateway.ids.clear()
    gateway.enqueue(4)
    gateway.drain()
    gateway.assert_stored_once(site.stored())


def test_doctor_names_each_problem_and_its_bundle_has_no_secret(site, tmp_path):
    site.set("broker", 'password = "correct horse"')
    site.do("add-gateway", "roof", "--days", 30)
    gateway = site.gateway("roof").start()
    gateway.problem()
    found = doctor(gateway, "--bundle", tmp_path / "support.txt")
    assert found["radio"].startswith("failed") and found["broker"].startswith("failed")
    assert found["network"].startswith("ok") and found["clock"].startswith("ok")
    assert found["certificates"].startswith("warning: client.crt expires on")
    assert "expired on" in doctor(gateway, env=days_from_now(40))["certificates"]
    assert "before its certificates" in doctor(gateway, env=days_from_now(-7))["clock"]

    bundle = (tmp_path / "support.txt").read_text()
    order_key = json.loads((gateway.folder / "broker/order.key").read_text())["key"]
    assert 'name = "roof"' in bundle
    assert not any(secret in bundle for secret in ("correct horse", "PRIVATE KEY", order_key))

    site.serve()
    gateway.status(lambda status: status["broker"]["group"])
    assert doctor(gateway)["broker"].startswith("ok")


def test_a_message_over_the_limit_is_refused_and_the_service_continues(site, tmp_path):
    site.serve()
    gateway = site.gateway("roof").start()
    client = mosquitto_client("mosquitto_pub", site.port, site.export("roof"))
    for size, is_accepted in ((1 << 20, True), (2 << 20, False)):
        (tmp_path / "large").write_bytes(b"[" * size)
        done = run(
            *client, "-d", "-t", "pqiot/roof/shed/reading", "-f", tmp_path / "large", status=None
        )
        assert ("received PUBACK" in done.stdout) == is_accepted
    gateway.enqueue(3)
    gateway.drain()
    gateway.assert_stored_once(site.stored())
    assert "larger than 4096 bytes" in site.server.output()
