"""End to end, from the sensors' pulses to a subscriber, with faults injected at each stage."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from field.simulation import (
    acknowledged,
    epoch_and_sequence,
    events,
    provision,
    readings,
    sensor_values,
)
from testbed import wait_for


def test_every_acknowledged_reading_reaches_a_persistent_subscriber(field, new_gateway):
    gateway = new_gateway()
    names = {address: f"node-{address}" for address in range(1, 11)}
    for address, name in names.items():
        field.add_node(name, "nano-old" if address == 1 else "nano")
        encoding = "twos-complement" if address % 2 else "sign-and-magnitude"
        field.do(f"encoding {name} {encoding}", f"climate {name} {3 * address - 22} 50 1")
        provision(field, name, gateway.folder, "--interval", 10)
        field.do(f"power {name} off")
    gateway.broker.start()
    subscriber = gateway.subscribe("--json", "--session", "admin")
    gateway.start()
    gateway.wait_for_bridge()
    field.do("loss 0.2", *(f"power {name} on" for name in names.values()))

    def advance(seconds=25):
        """Runs the simulator, and checks that the gateway acknowledges new readings."""
        gateway.wait_for_bridge()
        before = len(acknowledged(field, "roof-bridge"))
        field.do(f"run {seconds}")
        assert len(acknowledged(field, "roof-bridge")) > before

    advance()
    field.do("reset node-1", "reset node-2", "power node-3 off", "run 3", "power node-3 on")
    advance()
    assert subscriber.stop() == 0 and len(subscriber.lines()) > 30
    old_port = (field.ports / "roof-bridge").readlink()
    field.do("unplug roof-bridge", "run 25")
    gateway.status(lambda status: status["bridge"]["port"] is None)
    field.do("plug roof-bridge")
    assert (field.ports / "roof-bridge").readlink() != old_port
    advance()

    # The gateway is killed while frames arrive: with the broker up, and then with a backlog.
    for broker_is_down in (False, True):
        if broker_is_down:
            gateway.broker.stop()
            advance()
            gateway.status(
                lambda status: status["queue"]["waiting"] >= 10 and status["broker"]["problem"]
            )
        with ThreadPoolExecutor() as pool:
            before = len(events(field, "frame", "roof-bridge"))
            running = pool.submit(field.do, "run 30")
            wait_for(lambda n=before: len(events(field, "frame", "roof-bridge")) > n + 3)
            gateway.stop(signal.SIGKILL)
            running.result()
        gateway.start()
        gateway.status(lambda status: status["frames"]["stored"] < 5 or status["bridge"]["port"])
        field.do("noise roof-bridge 2000", "reset node-4")
        advance()

    gateway.broker.start()
    advance()
    field.do(*(f"power {name} off" for name in names.values()), "run 1")
    status = gateway.status(lambda status: status["queue"]["waiting"] == 0)
    subscriber.start()

    address_of = {name: address for address, name in names.items()}
    acked = acknowledged(field, "roof-bridge")

    def arrived():
        return {
            (address_of[reading["node"]], *epoch_and_sequence(reading)): reading
            for reading in readings(subscriber)
        }

    wait_for(lambda: acked <= arrived().keys())
    measured = {address: sensor_values(field, name) for address, name in names.items()}
    for (address, *key), reading in arrived().items():
        sensor = measured[address][tuple(key)]
        expected = (sensor["temperature"] / 10, sensor["humidity"] / 10)
        assert (reading["temperature_c"], reading["humidity_percent"]) == expected

    assert len(acked) > 200 and {address for address, *_ in acked} == set(names)
    below_zero = {key[0] % 2 for key, reading in arrived().items() if reading["temperature_c"] < 0}
    assert below_zero == {0, 1}, "in both encodings"
    assert sum(node["received"] for node in status["nodes"]) == len(arrived()), "each stored once"
    assert status["frames"]["repeated"] > 0 and status["queue"]["dropped"] == 0
    assert {node["name"] for node in status["nodes"] if node["restarts"]} == {
        f"node-{address}" for address in (1, 2, 3, 4)
    }
    frames = [frame["hex"] for frame in events(field, "frame")]
    assert len({frame[:32] for frame in frames}) == len(frames)


def test_gateways_within_radio_range_take_only_their_own_nodes(field, new_gateway):
    """All three nodes have the address 1. Two of the gateways even share a network."""
    networks = {"east": 1, "west": 2, "north": 1}
    gateways = {
        name: new_gateway(name, f"radio.network = {network}") for name, network in networks.items()
    }
    for degrees, (name, gateway) in enumerate(gateways.items()):
        field.add_node(name)
        provision(field, name, gateway.folder, "--interval", 10, name="shed")
        field.do(f"climate {name} {degrees} 50", f"power {name} off")
        gateway.broker.start()
        gateway.subscriber = gateway.subscribe()
        gateway.start()
    for name, gateway in gateways.items():
        gateway.wait_for_bridge()
        field.do(f"power {name} on")
    field.do("run 50")

    for degrees, (name, gateway) in enumerate(gateways.items()):
        [node] = json.loads(gateway.pqiot("node", "list", "--json").stdout)
        received = {
            (reading["gateway"], reading["id"][:16], reading["temperature_c"])
            for reading in readings(gateway.subscriber, 5)
        }
        assert received == {(name, node["key_id"], degrees)} and node["address"] == 1
        frames = gateway.status(lambda status: status["frames"]["stored"] >= 5)["frames"]
        assert frames["foreign"] > 0 and (frames["forged"] > 0) == (name != "west")
