"""`[broker] batch_seconds`: the collector stores a batch, and publishes its readings."""

import json

import pytest

from emulator import free_port
from testbed import StandaloneGateway, mosquitto_client, parse_csv, pqiot_options, run, wait_for


def test_subscribers_get_each_reading_of_a_batch_on_its_usual_topic(site):
    site.serve()
    gateway = site.gateway("roof")
    gateway.start().stop()
    site.set("broker", "batch_seconds = 300")
    gateway = site.gateway("roof")
    subscriber = gateway.subscribe()
    watcher = watch(site, mosquitto_client("mosquitto_sub", site.port, site.export("roof")))
    site.do("add-subscriber", "admin")
    client = mosquitto_client("mosquitto_sub", site.port, site.export("admin"))
    admin = watch(site, client, "admin")
    gateway.enqueue(1200)
    gateway.start().drain()

    gateway.assert_stored_once(site.stored())
    wait_for(lambda: [json.loads(line)["id"] for line in subscriber.lines()] == gateway.ids)
    wait_for(lambda: watcher.lines().count("pqiot/roof/shed/reading") == 1200)
    assert watcher.lines().count("pqiot/roof/batch") == 3
    wait_for(lambda: admin.lines().count("pqiot/roof/shed/reading") == 1200)
    assert "pqiot/roof/batch" not in admin.lines()


def watch(programs, client, name="watcher"):
    """Starts a subscriber that prints each of roof's topics."""
    command = ["stdbuf", "-oL", *client, "-d", "-F", "%t", "-t", "pqiot/roof/#"]
    return programs.program(name, *command).start().wait_for_output("Subscribed")


@pytest.fixture
def gateway(tmp_path):
    """A metered gateway on a stock Mosquitto, with an empty queue. Neither is running."""
    gateway = StandaloneGateway(tmp_path, 'gateway.name = "roof"\nradio.port = "/no/bridge"')
    settings = tmp_path / "pqiot.toml"
    settings.write_text(settings.read_text().replace("collector = false", "batch_seconds = 300"))
    with gateway.programs:
        gateway.start().stop()
        yield gateway


def deliver(gateway, port, count, meanwhile=lambda collector: None):
    """Has a collector that connects on `port` store `count` readings. Returns its log."""
    file, options = gateway.folder / "collector.sqlite", pqiot_options(port, gateway.broker.keys)
    command = ["pqiot", "collector", file, *options, "--page", "127.0.0.1:0"]
    collector = gateway.programs.program("collector", *command).start()
    collector.wait_for_output("collecting from")
    subscriber = gateway.subscribe()
    gateway.enqueue(count)
    gateway.start()
    meanwhile(collector)
    gateway.drain()
    stored = parse_csv(run("pqiot", "export", file).stdout)
    assert sorted(row["id"] for row in stored) == sorted(gateway.ids)
    wait_for(lambda: {json.loads(line)["id"] for line in subscriber.lines()} == set(gateway.ids))
    return collector.output()


@pytest.mark.parametrize("limit", ["max_packet_size 400", "max_qos 0", "max_inflight_messages 1"])
def test_the_collector_works_under_each_limit_in_connack(gateway, limit):
    gateway.broker.configure(limit)
    gateway.broker.start()
    assert deliver(gateway, gateway.broker.port, 300).count("collecting from") == 1


def test_acks_are_split_for_small_packets(gateway):
    settings = gateway.folder / "pqiot.toml"
    settings.write_text(settings.read_text().replace(", batch_seconds = 300", ""))
    gateway.broker.configure("max_packet_size 400")
    gateway.broker.start()
    assert deliver(gateway, gateway.broker.port, 1500).count("\n") == 2


def test_a_gateway_sends_single_readings_if_the_collector_may_not_republish(gateway):
    # On its own listener, the collector has no user name, and so other access rules.
    port = free_port()
    gateway.broker.configure(
        f"allow_anonymous true\nlistener {port} 127.0.0.1\ncafile broker/ca.crt\n"
        "certfile broker/client.crt\nkeyfile broker/client.key"
    )
    gateway.broker.start()
    gateway.broker.set_acl("topic read #\ntopic write pqiot/+/ack\nuser test\ntopic readwrite #\n")

    def hasten_probe(collector):
        """The gateway would ask for the batch's ack only after a minute."""
        collector.wait_for_output("roof must send its readings one by one")
        gateway.stop()
        assert gateway.waiting() == 300
        gateway.start()

    deliver(gateway, port, 300, hasten_probe)
