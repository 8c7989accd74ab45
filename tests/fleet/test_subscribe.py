"""`pqiot subscribe` prints all that comes, or fails."""

import json
import select
import signal
import subprocess
from pathlib import Path

import pytest

from testbed import parse_csv, run, wait_for
from testbed.standalone import StandaloneGateway


@pytest.fixture
def gateway(tmp_path):
    """Its broker runs, and queues 1,000 messages for a client, as Mosquitto does by default."""
    gateway = StandaloneGateway(tmp_path)
    configuration = tmp_path / "mosquitto.conf"
    configuration.write_text(configuration.read_text().replace("max_queued_messages 100000\n", ""))
    with gateway.programs:
        gateway.broker.start()
        yield gateway


def publish(gateway, sequences, *values):
    def senml(sequence):
        identity = {"bn": "roof/shed/", "bt": 1.8e9, "n": "id", "vs": f"{171:016x}-1-{sequence}"}
        return json.dumps([identity, {"n": "temperature", "u": "Cel", "v": -3.5}, *values]) + "\n"

    command = [*gateway.broker.client("mosquitto_pub"), "-t", "pqiot/roof/shed/reading", "-l"]
    run(*command, input="".join(map(senml, sequences)))


@pytest.fixture
def piped(gateway):
    """Starts a subscriber whose output nobody reads yet."""
    started = []

    def start(*options, before=()):
        command = [*before, "pqiot", "subscribe", "--dir", gateway.folder, "--json", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, **pipes))
        assert "Subscribed" in started[-1].stderr.readline()
        return started[-1]

    yield start
    for subscriber in started:
        subscriber.kill()


def test_a_subscriber_that_falls_behind_the_brokers_queue_and_is_stopped_prints_all(gateway, piped):
    subscriber = piped()
    subscriber.send_signal(signal.SIGSTOP)
    publish(gateway, range(2000))
    subscriber.terminate()
    subscriber.send_signal(signal.SIGCONT)
    output, errors = subscriber.communicate(timeout=120)
    assert [json.loads(line)["id"].split("-")[2] for line in output.splitlines()] == [
        str(sequence) for sequence in range(2000)
    ]
    assert (subscriber.returncode, errors) == (0, "")


@pytest.mark.long
def test_a_stalled_reader_costs_no_reading_and_no_memory(gateway, piped):
    subscriber = piped()
    for first in range(0, 90_000, 5000):
        publish(gateway, range(first, first + 5000), {"n": "note", "vs": "x" * 500})
        # The warning about this message shows that it has taken all before it.
        run(*gateway.broker.client("mosquitto_pub"), "-t", "pqiot/roof/shed/reading", "-m", "x")
        assert "skipped" in subscriber.stderr.readline()
    status = Path(f"/proc/{subscriber.pid}/status").read_text()
    assert int(status.split("RssAnon:")[1].split()[0]) < 30_000, "kB, with 60 MB unread"
    subscriber.terminate()
    assert len(subscriber.communicate(timeout=300)[0].splitlines()) == 90_000
    assert subscriber.returncode == 0


def test_output_that_cannot_be_kept_for_its_reader_is_an_error(gateway, piped):
    subscriber = piped(before=["env", "TMPDIR=/no/such/folder"])
    publish(gateway, range(300), {"n": "note", "vs": "x" * 1000})
    assert select.select([subscriber.stderr], [], [], 120)[0], "it warns while its reader stalls"
    output, errors = subscriber.communicate(timeout=120)
    assert subscriber.returncode == 1 and "/no/such/folder" in errors
    assert f"stopped after {len(output.splitlines())} readings" in errors


@pytest.mark.parametrize("options, status", [([], 0), (["--session", "kept"], 1)])
def test_a_closed_pipe_is_an_error_only_for_a_session(gateway, piped, options, status):
    subscriber = piped(*options)
    subscriber.stdout.close()
    publish(gateway, [0])
    assert subscriber.wait(60) == status


def test_a_lost_connection_is_an_error_without_a_session_and_gaps_are_counted(gateway):
    plain, kept = gateway.subscribe(), gateway.subscribe("--json", "--session", "a", name="kept")
    publish(gateway, [5, 1, 1, 2])
    wait_for(lambda: len(plain.lines()) == len(kept.lines()) == 3)
    gateway.broker.stop()
    plain.wait_for_output("trying again")
    assert (plain.stop(), kept.stop()) == (1, 0)
    assert "the connection was lost, so" in plain.stderr() and "lack 2 of" in plain.stderr()


def test_every_format_shows_other_values_and_their_text_stays_text(gateway):
    formats = {
        "json": ["--json"],
        "table": ["--format", "table"],
        "csv": ["--format", "csv"],
        "wide": ["--format", "csv", "--extra-columns", "pressure_Pa,note"],
    }
    shown = {
        name: gateway.subscribe(*options, "--count", 2, name=name)
        for name, options in formats.items()
    }
    note = "=1+1\x1b[2J\x9b\n"
    publish(gateway, [0, 1], {"n": "pressure", "u": "Pa", "v": 98765.5}, {"n": "note", "vs": note})
    for subscriber in shown.values():
        assert subscriber.process.wait(60) == 0
        assert all(line.isprintable() for line in subscriber.lines())

    row = json.loads(shown["json"].lines()[0])
    assert (row["pressure_Pa"], row["note"]) == (98765.5, note)
    assert "pressure_Pa 98765.5" in shown["table"].lines()[1]
    fixed = "time,age_s,gateway,node,temperature_c,humidity_percent,fault,supply_v,rssi_dbm,id"
    assert shown["csv"].lines()[0] == fixed
    assert shown["csv"].stderr().count("no column for pressure_Pa") == 1
    row = parse_csv(shown["wide"].log.read_text())[0]
    assert (row["temperature_c"], row["pressure_Pa"]) == ("-3.5", "98765.5")
    assert row["note"].startswith("'=1+1") and "warning" not in shown["wide"].stderr()
