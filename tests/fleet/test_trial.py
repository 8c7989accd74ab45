"""Which updates a gateway takes, and which it keeps."""

import pytest

import bundles
from fleet.sandboxed import SandboxedGateway
from testbed import faked_clock, wait_for


@pytest.fixture
def gateway(site, field, tmp_path):
    """It has had a broker and a bridge, and has installed an ordered update."""
    site.serve()
    gateway = SandboxedGateway(site, bridge=field.add_bridge()).power_on()
    gateway.status(lambda status: status["bridge"]["port"] and not status["bridge"]["problem"])
    gateway.push(*gateway.sign(bundles.small(tmp_path, "rpi3"), "new"), "--wait", 0)
    gateway.wait_for_systemctl("reboot")
    return gateway


def test_an_update_that_loses_the_bridge_is_rolled_back(gateway, field):
    field.do("unplug bridge")
    gateway.power_on("B", trial=True, speed=40).wait_for_systemctl("reboot")
    field.do("plug bridge")
    gateway.power_on("A")
    wait_for(lambda: gateway.push("--check", status=1)[0] == "undone", backoff=True)
    assert "the bridge in 300 s" in gateway.push("--check", status=1)[1]
    assert gateway.update_status()["last_update"]["will_be_retried"]
    gateway.pqiot("update", "revert")
    assert not gateway.update_status()["last_update"]["will_be_retried"]


def test_an_order_before_the_trial_does_not_hide_its_failure(site, tmp_path):
    site.serve()
    gateway = SandboxedGateway(site).power_on()
    gateway.sign(bundles.small(tmp_path, "rpi3"), "new")
    gateway.pqiot("update", "install", "--no-reboot", "/downloads/new")
    gateway.push()
    gateway.pqiot("device", "bootloader", "set-state", "B", "bad")
    gateway.power_on().status(lambda status: "rolled back" in str(status["problems"]))


def test_an_update_that_an_outage_has_failed_is_tried_again_after_it_and_kept(site, gateway):
    site.server.stop()
    gateway.power_on("B", trial=True, speed=40).wait_for_systemctl("reboot")
    gateway.power_on("A")
    update = gateway.update_status()["last_update"]
    assert (update["fate"], update["will_be_retried"]) == ("rolled-back", True)
    assert "did not reach the broker" in update["reason"]

    # Five minutes of the outage pass for this monitor, and then two without it.
    fast = [f"LD_PRELOAD={faked_clock()['LD_PRELOAD']}", "FAKETIME=+0 x40"]
    monitor = site.program("monitor", *gateway.command("env", *fast, "pqiot", "device", "monitor"))
    monitor.start()
    gateway.run("env", *fast, "sleep", 300)
    assert "reboot" not in gateway.read("run/systemctl.log")
    site.serve()
    gateway.wait_for_systemctl("reboot")
    monitor.stop(9)
    assert gateway.update_status()["slots"][1]["state"] == "trial"

    gateway.power_on("B", trial=True).wait_until_connected()
    assert "on trial" in site.do("restart", "roof", status=1).stderr
    gateway.system.wait_for_output("slot B is healthy, and is kept")
    wait_for(lambda: gateway.push("--check", status=None)[0] == "applied", backoff=True)


def test_an_older_bundle_is_refused_unless_the_admin_asks_for_it(site, tmp_path):
    site.serve()
    gateway = SandboxedGateway(site)
    older, running = (
        bundles.small(tmp_path / build, "rpi3", build=build) for build in ("z-older", "a-running")
    )
    push_older = gateway.sign(older, "older")
    gateway.sign(running, "running")
    gateway.write("etc/os-release", "VERSION_ID=9.9\nPQIOT_BUILD=a-running\n")

    outcome, detail = gateway.power_on().push(*push_older, status=1)
    assert outcome == "failed" and "was signed before 9.9+a-running" in detail
    assert "http://" not in detail, "a URL may hold a token, and the detail reaches the status"
    again = site.do("sign", older, "--out", gateway.path / "downloads/again.raucb")
    assert "signed this bundle before" in again.stderr
    install = ["update", "install", "--no-reboot", "/downloads/again.raucb"]
    assert "--allow-downgrade" in gateway.pqiot(*install, status=2).stderr
    assert "was signed before" in gateway.pqiot("device", "stick", "/downloads").stdout
    assert gateway.update_status()["last_update"] is None

    gateway.push(*push_older, "--allow-downgrade", "--wait", 0)
    gateway.wait_for_systemctl("reboot")
    assert gateway.update_status()["last_update"]["version"] == "9.9+z-older"
