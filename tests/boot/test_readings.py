"""The second boot's gateway, with simulated boards on its USB."""

import time
from datetime import datetime

import pytest

from support import wait_for


def test_keys_from_the_card_are_taken_in_and_leave_it(gateway):
    assert "took the keys of 1 nodes off the card" in gateway.messages
    assert "nodes.toml" not in gateway.on_card("ls /card")
    listing = gateway.ssh("ls -ldn /identity/gateway /identity/gateway/nodes.toml").stdout
    owners = [(words[0], *words[2:4]) for words in map(str.split, listing.splitlines())]
    assert owners == [("drwxr-s---", "0", "804"), ("-rw-r-----", "0", "804")]


def test_a_reading_is_marked_until_the_clock_is_set(gateway):
    gateway.field.do("power shed on")
    reading = gateway.pqiot("subscribe --count 1")
    assert (reading["gateway"], reading["node"]) == ("roof-1", "shed")
    assert (reading["temperature_c"], reading["humidity_percent"]) == (-7.5, 88)
    assert reading["time"] is None and reading["age_s"] >= 2

    gateway.field.do("power shed off")
    gateway.ssh(f"date -s @{int(time.time()) + 86400}")
    # Paho takes such a leap for a silent broker, and connects again.
    wait_for(lambda: gateway.pqiot("status")["clock_is_set"])
    status = wait_for(lambda: (it := gateway.pqiot("status"))["broker"]["group"] and it)
    taken = datetime.fromisoformat(status["nodes"][0]["newest"]["time"])
    assert taken.timestamp() == pytest.approx(time.time() + 86400, abs=600)
    assert status["broker"]["group"] == "X25519MLKEM768" and status["problems"] == []
    assert status["bridge"]["port"].startswith("/dev/ttyUSB")


def test_the_local_broker_keeps_a_subscribers_readings_across_its_restart(gateway):
    def visit():
        said = gateway.ssh("timeout 10 pqiot subscribe --json --session desk", status=None)
        return "Subscribed" in said.stderr, said.stdout

    def stored():
        return gateway.pqiot("status")["frames"]["stored"]

    wait_for(lambda: visit()[0])
    before = stored()
    gateway.field.do("power shed on")
    wait_for(lambda: stored() > before)
    gateway.field.do("power shed off")
    wait_for(lambda: gateway.pqiot("status")["queue"]["waiting"] == 0)
    gateway.ssh("systemctl restart pqiot-broker")
    assert '"temperature_c":-7.5' in wait_for(lambda: visit()[1])


def test_the_web_page_shows_the_sensors(gateway):
    assert 'href="sensors.html"' in gateway.get("")
    assert wait_for(lambda: "-7.5 °C" in gateway.get("sensors.html"))


def test_the_service_is_confined(gateway):
    inside = "/proc/$(systemctl show --value -p MainPID pqiot-gateway)"
    state = dict(
        line.split(":\t") for line in gateway.ssh(f"cat {inside}/status").stdout.splitlines()
    )
    assert state["Uid"].split() == ["804"] * 4 and int(state["CapBnd"], 16) == 0
    assert (state["NoNewPrivs"], state["Seccomp"]) == ("1", "2")
    for path in ("identity/gateway/x", "data/x"):
        assert "Read-only" in gateway.ssh(f"touch {inside}/root/{path}", status=1).stderr


def test_a_blank_nano_is_set_up_from_the_gateway_itself(gateway):
    """QEMU passes no DTR on, but a blank board with the old bootloader needs no reset."""
    port = gateway.guest.device(gateway.field.ports / "blank")
    gateway.field.do("power blank on", "climate blank 31 12")
    gateway.ssh(f"pqiot node flash --bootloader old --port {port}")
    assert gateway.pqiot(f"node provision barn --interval 5 --port {port}")["address"] == 2
    assert gateway.pqiot("subscribe --node barn --count 1")["temperature_c"] == 31
    gateway.field.do("power blank off")
