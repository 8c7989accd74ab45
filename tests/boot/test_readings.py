"""The second boot's gateway, with simulated boards on its USB."""

import time
from datetime import datetime

import pytest


def test_node_keys_move_from_the_card_to_the_identity_partition(gateway):
    assert "took the keys of 1 nodes off the card" in gateway.messages
    assert "nodes.toml" not in gateway.with_card("ls /card")
    listing = gateway.ssh("ls -ldn /identity/gateway /identity/gateway/nodes.toml")
    owners = [(words[0], *words[2:4]) for words in map(str.split, listing.splitlines())]
    assert owners == [("drwxr-s---", "0", "804"), ("-rw-r-----", "0", "804")]


def test_a_reading_is_marked_until_the_clock_is_set(gateway):
    gateway.field.do("power shed on")
    reading = gateway.pqiot("subscribe --count 1")
    assert (reading["gateway"], reading["node"]) == ("roof-1", "shed")
    assert (reading["temperature_c"], reading["humidity_percent"]) == (-7.5, 88)
    assert reading["time"] is None and reading["age_s"] >= 2

    gateway.field.do("power shed off")
    # A later test sees the outcome, since the new time counts only once it has lasted.
    gateway.ssh(f"date -s @{int(time.time()) + 86400}")


def test_the_local_broker_keeps_a_subscribers_readings_across_its_restart(gateway):
    def subscribe_until(text):
        """Resumes the session until the subscriber has printed `text`, and returns its output."""
        subscribe = "pqiot subscribe --json --session laptop >/tmp/out 2>&1"
        wait = f"until grep -q {text} /tmp/out || ! kill -0 $!; do sleep 0.5; done"
        return gateway.ssh(f": >/tmp/out; {subscribe} & {wait}; kill $!; wait; cat /tmp/out")

    gateway.wait_until(lambda: "Subscribed" in subscribe_until("Subscribed"), "the subscription")
    before = gateway.pqiot("status")["frames"]["stored"]
    gateway.field.do("power shed on")
    gateway.status(lambda status: status["frames"]["stored"] > before)
    gateway.field.do("power shed off")
    gateway.status(lambda status: status["queue"]["waiting"] == 0)
    gateway.ssh("systemctl restart pqiot-broker")
    gateway.wait_until(lambda: '"temperature_c":-7.5' in subscribe_until("shed"), "the reading")


def test_the_time_that_a_user_has_set_dates_the_readings(gateway):
    status = gateway.status(lambda status: status["clock_is_set"] and status["broker"]["group"])
    taken = datetime.fromisoformat(status["nodes"][0]["newest"]["time"])
    assert taken.timestamp() == pytest.approx(time.time() + 86400, abs=600)
    assert status["clock_source"] == "user"
    # Its node has been turned off.
    assert {problem["code"] for problem in status["problem_details"]} <= {"node-overdue"}
    assert status["broker"]["group"] == "X25519MLKEM768"
    assert status["bridge"]["port"].startswith("/dev/ttyUSB")


def test_the_web_page_shows_the_sensors(gateway):
    assert 'href="sensors.html"' in gateway.get("")
    assert gateway.wait_until(lambda: "-7.5 °C" in gateway.get("sensors.html"), "the reading")


def test_the_service_is_confined(gateway):
    inside = "/proc/$(systemctl show --value -p MainPID pqiot-gateway)"
    state = dict(line.split(":\t") for line in gateway.ssh(f"cat {inside}/status").splitlines())
    assert state["Uid"].split() == ["804"] * 4 and int(state["CapBnd"], 16) == 0
    assert (state["NoNewPrivs"], state["Seccomp"]) == ("1", "2")
    for path in ("identity/gateway/x", "data/x"):
        assert "Read-only" in gateway.run(f"touch {inside}/root/{path}", status=1).stderr


def test_a_blank_nano_is_set_up_from_the_gateway_itself(gateway):
    """QEMU passes no DTR on, but a blank board with the old bootloader needs no reset."""
    port = gateway.machine.device(gateway.field.ports / "blank")
    gateway.field.do("power blank on", "climate blank 31 12")
    gateway.ssh(f"pqiot node flash --bootloader old --port {port}")
    assert gateway.pqiot(f"node provision barn --interval 5 --port {port}")["address"] == 2
    assert gateway.pqiot("subscribe --node barn --count 1")["temperature_c"] == 31
    gateway.field.do("power blank off")
