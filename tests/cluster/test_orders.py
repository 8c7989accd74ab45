"""What `pqiot site push`, the remote commands and `pqiot fleet` need from the cluster."""

import itertools

import pytest

from fleet import views
from fleet.sandboxed import SandboxedGateway
from testbed import run, wait_for

UNUSED_IDS = (f"pqiot-desk-{n:x}" for n in itertools.count(0x100))
CLIENT_IDS = {
    "admin": None,
    "collector": "pqiot-collector-test",
    "desk": "pqiot-desk-00",
    "east": "pqiot-gateway-east",
}


@pytest.mark.parametrize(
    "name, allowed, refused",
    [
        (
            "desk",
            "east/settings east/request broker/roster broker/marker",
            "east/receipt east/response east/ack east/shed/reading east/roster broker/fleet",
        ),
        ("east", "east/receipt east/response", "west/response east/request broker/marker"),
        ("collector", "broker/fleet", "east/fleet east/request broker/roster broker/marker"),
        ("admin", "", "east/request east/response broker/fleet broker/roster broker/marker"),
    ],
)
def test_a_member_writes_only_its_side_of_the_exchange(broker, name, allowed, refused):
    client = broker.client("mosquitto_pub", name, CLIENT_IDS[name])
    for topic in allowed.split() + refused.split():
        output = run(*client, "-d", "-t", f"pqiot/{topic}", "-m", "x", status=None).stdout
        assert "CONNACK (0)" in output
        is_accepted = any(f"PUBACK (Mid: 1, RC:{code})" in output for code in (0, 16))
        assert is_accepted == (topic in allowed.split()), topic


def test_the_admins_computer_reads_only_answers(broker):
    allowed = "east/receipt +/receipt east/response broker/fleet broker/marker".split()
    refused = "# east/# +/+ east/shed/reading east/status east/settings broker/roster".split()
    client = broker.client("mosquitto_sub", "desk", CLIENT_IDS["desk"])
    for topic in allowed + refused:
        output = run(*client, "-d", "-E", "-t", f"pqiot/{topic}", status=None).stdout
        assert f"Subscribed (mid: 1): {1 if topic in allowed else 135}\n" in output, topic


def assert_round_robin(broker, live):
    """Leaves a retained marker on each node, and then meets them in the same order, twice."""
    marker, visited = ["-t", "pqiot/broker/marker"], [next(UNUSED_IDS) for _ in live]
    for client_id in visited:
        run(*broker.client("mosquitto_pub", "desk", client_id), *marker, "-r", "-m", client_id)
        # Another member's connection does not use up a turn.
        run(*broker.client("mosquitto_sub", "admin", None), "-t", "pqiot/#", "-E")
    for client_id in visited * 2:
        reader = broker.client("mosquitto_sub", "desk", "pqiot-desk-ff")
        assert run(*reader, *marker, "-C", 1, "-W", 60).stdout == f"{client_id}\n"
    assert {broker.node_of(client_id) for client_id in visited} == set(live)
    for _ in live:
        run(*broker.client("mosquitto_pub", "desk", "pqiot-desk-ff"), *marker, "-r", "-n")


def test_the_admins_computer_meets_each_live_node_in_turn(broker):
    first, victim, last = broker.nodes
    assert_round_robin(broker, broker.nodes)
    victim.kill()
    assert victim.haproxy.process.poll() is None
    assert_round_robin(broker, [first, last])
    victim.revive()
    assert_round_robin(broker, broker.nodes)


def test_an_order_waits_for_a_gateway_on_whichever_node_it_comes_to(broker):
    gateway = SandboxedGateway(broker.site, "mast")
    settings = gateway.settings.read_text()
    for power in range(len(broker.nodes)):
        gateway.settings.write_text(f"{settings}power = {power}\n")
        assert gateway.push("--wait", 0)[0] == "waiting"
        assert ("mast", "order-waiting") in views.in_command(broker.site)
        gateway.power_on()
        wait_for(lambda: gateway.push("--check", status=None)[0] == "applied", backoff=True)
        assert f"power = {power}" in gateway.read("run/pqiot/gateway.toml")
        assert "bridge-missing" in broker.site.do("doctor", "mast", "--json", status=1).stdout
        assert ("mast", "order-waiting") not in views.in_command(broker.site)
        gateway.cut_power()
