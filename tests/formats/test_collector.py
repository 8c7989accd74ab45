"""Collector database 1, and the messages that a gateway sends: SenML, status 1 and a run."""

import html
import json
import re
import shutil
from datetime import datetime, timedelta

import pytest

from formats.released import SAMPLES, assert_includes, lines, load_json, numeric, reading
from support import Results
from testbed import fetch, mosquitto_client, run, wait_for

# The database holds the same four readings as the SenML sample.
READINGS = [
    reading("6-0", None, 21.5, 40.0, supply=5.006) | {"clock": None},
    reading("8-0", "06:22:29.079", -12.3, 61.7) | {"clock": "collector"},
    reading("8-1", "06:22:31.400", -0.1, 99.9) | {"clock": "gateway"},
    reading("8-2", "06:22:32.063", None, None, "checksum") | {"clock": "gateway"},
]
RECEIVED = ["06:22:30.034", "06:22:31.192", "06:22:33.522", "06:22:34.192"]


def exported(site):
    return [json.loads(row) for row in run("pqiot", "export", site.dir, "--json").stdout.split()]


def page_text(site):
    page = fetch(f"http://{site.page}/gateway/roof")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def assert_holds_the_released_run(site):
    summary = Results(SAMPLES / "results-1").table("summary.csv")
    about = {"gateway": "roof", "run": "0001-paper", "outcome": "complete", "emulated": "false"}
    for row, released in zip(site.stored("--benchmarks"), summary, strict=True):
        # `pqiot export` has no column for these.
        expected = {key: released[key] for key in released.keys() - {"p95", "p99", "failed"}}
        assert {key: numeric(row)[key] for key in expected} == pytest.approx(numeric(expected))
        assert about.items() <= row.items() and "AMD EPYC" in row["machine"]


@pytest.fixture
def publish(site):
    """Serves the site, and returns a function that publishes as its gateway "roof"."""
    site.do("add-gateway", "roof")
    site.serve()
    client = mosquitto_client("mosquitto_pub", site.port, site.export("roof"))
    return lambda topic, payload: run(*client, "-t", f"pqiot/roof/{topic}", "-m", payload)


@pytest.mark.parametrize("is_served", [False, True])
def test_the_database_exports_every_reading_and_the_run(site, is_served):
    (site.dir / "data").mkdir()
    shutil.copy(SAMPLES / "collector-1.sqlite", site.dir / "data/collector.sqlite")
    if is_served:
        site.serve()
        text = page_text(site)
        assert "last contact 2026-12-31 06:22" in text and "X25519MLKEM768" in text
        assert "checksum" in text and "0001-paper" in text
    expected = [row | {"received": f"2026-12-31T{at}Z"} for row, at in zip(READINGS, RECEIVED)]
    assert_includes(exported(site), expected)
    assert_holds_the_released_run(site)


def test_senml_with_each_kind_of_time_and_a_fault_is_stored(site, publish):
    for pack in lines("messages-1/readings.jsonl"):
        publish("shed/reading", pack)
    rows = wait_for(lambda: len(rows := exported(site)) == 4 and rows)
    # The second has only an age, so its time follows from when it arrives.
    time, received = (datetime.fromisoformat(rows[1][key]) for key in ("time", "received"))
    assert received - time == timedelta(milliseconds=2113)
    assert_includes(rows, [READINGS[0], READINGS[1] | {"time": rows[1]["time"]}, *READINGS[2:]])


def test_a_benchmark_upload_is_stored_and_gets_the_released_ack(site, publish):
    client = mosquitto_client("mosquitto_sub", site.port, site.export("roof"))
    acks = site.program("acks", *client, "-t", "pqiot/roof/ack").start()
    upload = (SAMPLES / "messages-1/benchmark.json").read_text()
    wait_for(lambda: publish("benchmark", upload) and acks.lines(), pause=0.2)
    assert_includes(json.loads(acks.lines()[0]), json.loads(lines("messages-1/acks.jsonl")[-1]))
    assert_holds_the_released_run(site)


def test_both_status_messages_reach_the_fleet_page(site, publish):
    def publish_status(name, state):
        publish("status", (SAMPLES / "messages-1" / name).read_text())
        wait_for(lambda: "gateway/roof" in fetch(f"http://{site.page}/"))
        return wait_for(lambda: f"state {state}" in (text := page_text(site)) and text)

    text = publish_status("status-online.json", "online")
    [problem] = load_json("messages-1/status-online.json")["problems"]
    assert "X25519MLKEM768" in text and "10 waiting, 24 dropped" in text and problem in text
    publish_status("status-offline.json", "offline")
