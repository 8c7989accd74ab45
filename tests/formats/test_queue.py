"""Queue 2, and ack 1, which releases the queue's readings."""

import json
import shutil

import pytest

from formats.released import SAMPLES, assert_includes, lines, load_json, reading
from testbed import run, wait_for

WAITING = [
    reading("8-31", "06:21:41.442", 3.3, 70.6),
    reading("8-32", "06:21:51.564", 2.7, 71.0),
    reading("8-33", "06:22:01.557", 3.0, 70.5),
    reading("8-34", "06:22:11.708", 2.9, 70.0),
    reading("8-35", "06:22:21.823", 2.5, 69.7),
    reading("8-36", "06:22:31.930", 3.1, 69.9),
    reading("8-37", "06:22:41.922", 3.3, 70.7),
    reading("8-38", "06:22:51.898", 3.0, 71.2),
    reading("8-39", "06:22:54.208", None, None, "no-answer"),
    # The clock was set only after this one, so the queue has its time as an uptime.
    reading("10-0", "06:23:02.970", 30.0, 20.0),
]
RUN_ID = "2026-12-31T06:15:38Z+29.587"


@pytest.fixture
def gateway(gateway):
    shutil.copy(SAMPLES / "queue-2.sqlite", gateway.folder / "queue.sqlite")
    return gateway


def publish(gateway, topic, payload, *options):
    run(*gateway.broker.client("mosquitto_pub"), "-t", topic, "-m", payload, *options)


def test_the_counters_and_the_newest_reading_are_in_the_status(gateway):
    gateway.broker.stop()
    counters = {"interval_s": 10, "received": 38, "missed": 4, "restarts": 2}
    expected = {
        "queue": {"waiting": 10, "capacity": 10, "dropped": 24},
        "nodes": [
            {"name": "barn-2", "received": 0, "newest": None},
            {"name": "shed", **counters, "newest": WAITING[-1]},
        ],
    }
    status = gateway.start().status(
        lambda now: now["bridge"]["problem"] and now["broker"]["problem"]
    )
    assert_includes(status, expected)
    codes = {each["code"] for each in status["problem_details"]}
    assert codes == {"bridge-missing", "broker-unreachable", "queue-full"}


def test_every_waiting_reading_is_delivered(gateway):
    subscriber = gateway.subscribe()
    gateway.start().status(lambda status: status["queue"]["waiting"] == 0)
    wait_for(lambda: len(subscriber.lines()) >= len(WAITING))
    assert_includes([json.loads(line) for line in subscriber.lines()], WAITING)


def test_the_home_assistant_topics_that_it_lists_are_cleared(gateway):
    """Discovery is off now, and only the queue knows what was announced."""
    for node in ("barn-2", "shed"):
        for value in ("temperature", "humidity", "supply", "rssi_dbm"):
            publish(gateway, f"homeassistant/sensor/roof/{node}_{value}/config", "{}", "--retain")
    assert len(gateway.broker.retained("homeassistant/#")) == 8
    gateway.start()
    wait_for(lambda: gateway.broker.retained("homeassistant/#") == {})


def test_the_gateway_still_sends_every_field_of_the_released_status(gateway):
    """A collector of the released version may be reading it."""
    released = load_json("messages-1/status-online.json")
    gateway.start()
    sent = wait_for(lambda: gateway.broker.retained("pqiot/roof/status"))["pqiot/roof/status"]
    for key, value in released.items():
        assert type(sent[key]) is type(value)
        assert not isinstance(value, dict) or value.keys() <= sent[key].keys()
    assert (sent["version"], sent["radio_khz"], sent["nodes"]) == (1, 866_500, 2)


def test_released_acks_release_exactly_what_they_name(gateway):
    settings = gateway.folder / "pqiot.toml"
    settings.write_text(settings.read_text().replace("collector = false", "collector = true"))
    results = shutil.copytree(SAMPLES / "results-1", gateway.folder / "results/0001-paper")
    run("pqiot", "report", results)
    empty, first, *others = lines("messages-1/acks.jsonl")
    gateway.start()

    def repeat_until(acks, condition):
        """An ack counts only once the gateway has sent what it names, so each is repeated."""

        def attempt():
            for ack in acks:
                publish(gateway, "pqiot/roof/ack", ack)
            return condition()

        wait_for(attempt, pause=0.2)

    def waiting():
        return gateway.status()["queue"]["waiting"]

    def delivered_runs():
        with gateway.queue() as db:
            return set(db.execute("SELECT broker, run FROM delivered"))

    repeat_until([empty, first], lambda: waiting() < 10)
    assert waiting() == 9
    repeat_until(others, lambda: waiting() == 0 and len(delivered_runs()) == 2)
    brokers = ("127.0.0.1:8883", f"127.0.0.1:{gateway.broker.port}")  # the sample's, and this one
    assert delivered_runs() == {(broker, RUN_ID) for broker in brokers}
