"""From the sensors' pulses to a subscriber, with everything going wrong on the way."""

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
    subscriber = gateway.subscribe("--json", "--session", "desk")
    gateway.start()
    gateway.wait_for_bridge()
    field.do("loss 0.2", *(f"power {name} on" for name in names.values()))

    def go_on(seconds=25):
        """The gateway must make headway after each blow."""
        gateway.wait_for_bridge()
        before = len(acknowledged(field, "roof-bridge"))
        field.do(f"run {seconds}")
        assert len(acknowledged(field, "roof-bridge")) > before

    go_on()
    field.do("reset node-1", "reset node-2", "power node-3 off", "run 3", "power node-3 on")
    go_on()
    assert subscriber.stop() == 0 and len(subscriber.lines()) > 30
    was = (field.ports / "roof-bridge").readlink()
    field.do("unplug roof-bridge", "run 25")
    gateway.status(lambda it: it["bridge"]["port"] is None)
    field.do("plug roof-bridge")
    assert (field.ports / "roof-bridge").readlink() != was
    go_on()

    # Killed in the middle of things, first with the broker there and then with a full queue.
    for broker_is_down in (False, True):
        if broker_is_down:
            gateway.broker.stop()
            go_on()
            gateway.status(lambda it: it["queue"]["waiting"] >= 10 and it["broker"]["problem"])
        with ThreadPoolExecutor() as pool:
            before = len(events(field, "frame", "roof-bridge"))
            running = pool.submit(field.do, "run 30")
            wait_for(lambda n=before: len(events(field, "frame", "roof-bridge")) > n + 3)
            gateway.stop(signal.SIGKILL)
            running.result()
        gateway.start()
        gateway.status(lambda it: it["frames"]["stored"] < 5 or it["bridge"]["port"])
        field.do("noise roof-bridge 2000", "reset node-4")
        go_on()

    gateway.broker.start()
    go_on()
    field.do(*(f"power {name} off" for name in names.values()), "run 1")
    status = gateway.status(lambda it: it["queue"]["waiting"] == 0)
    subscriber.start()

    address_of = {name: address for address, name in names.items()}
    owed = acknowledged(field, "roof-bridge")

    def arrived():
        return {
            (address_of[it["node"]], *epoch_and_sequence(it)): it for it in readings(subscriber)
        }

    wait_for(lambda: owed <= arrived().keys())
    truth = {address: sensor_values(field, name) for address, name in names.items()}
    for (address, *which), reading in arrived().items():
        sensor = truth[address][tuple(which)]
        expected = (sensor["temperature"] / 10, sensor["humidity"] / 10)
        assert (reading["temperature_c"], reading["humidity_percent"]) == expected

    assert len(owed) > 200 and {address for address, *_ in owed} == set(names)
    below_zero = {key[0] % 2 for key, it in arrived().items() if it["temperature_c"] < 0}
    assert below_zero == {0, 1}, "in both encodings"
    assert sum(it["received"] for it in status["nodes"]) == len(arrived()), "each stored once"
    assert status["frames"]["repeated"] > 0 and status["queue"]["dropped"] == 0
    assert {it["name"] for it in status["nodes"] if it["restarts"]} == {
        f"node-{address}" for address in (1, 2, 3, 4)
    }
    frames = [it["hex"] for it in events(field, "frame")]
    assert len({it[:32] for it in frames}) == len(frames)


def test_gateways_within_earshot_take_only_their_own_nodes(field, new_gateway):
    """All three nodes have the address 1. Two of the gateways even share a network."""
    networks = {"east": 1, "west": 2, "north": 1}
    gateways = {name: new_gateway(name, f"radio.network = {it}") for name, it in networks.items()}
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
        heard = {
            (it["gateway"], it["id"][:16], it["temperature_c"])
            for it in readings(gateway.subscriber, 5)
        }
        assert heard == {(name, node["key_id"], degrees)} and node["address"] == 1
        frames = gateway.status(lambda it: it["frames"]["stored"] >= 5)["frames"]
        assert frames["foreign"] > 0 and (frames["forged"] > 0) == (name != "west")
