"""Brokers with limits and rules, and links that fail. The simulation in crates/field/delivery has
many more cases; these show that Paho and Mosquitto behave as it assumes."""

import json
import shutil
import time

import pytest

from fleet.middleboxes import FailingLink, NoRequests, RateLimit
from formats.released import SAMPLES
from testbed import StandaloneGateway, problem_messages, run, wait_for


@pytest.fixture
def gateway(tmp_path):
    gateway = StandaloneGateway(tmp_path, 'gateway.name = "roof"\nradio.port = "/no/bridge"')
    with gateway.programs:
        yield gateway


def ids(subscriber):
    return [json.loads(line)["id"] for line in subscriber.lines()]


def connections(gateway):
    return gateway.broker.program.output().count("as pqiot-gateway")


@pytest.mark.parametrize(
    "limit",
    ["retain_available false", "max_qos 0", "max_packet_size 400", "max_inflight_messages 1"],
)
def test_readings_flow_over_one_connection_under_each_limit_in_connack(gateway, limit):
    gateway.broker.configure(limit)
    gateway.broker.start()
    subscriber = gateway.subscribe()
    gateway.start().enqueue(200)
    gateway.drain()
    wait_for(lambda: ids(subscriber) == gateway.ids)
    assert connections(gateway) == 1
    if "packet" in limit:
        [problem] = problem_messages(gateway.status(problem_messages))
        assert "status is cut short" in problem and "400 bytes" in problem
        assert gateway.broker.retained("pqiot/+/status")["pqiot/roof/status"]["online"]


def test_a_node_whose_topic_is_denied_is_set_aside_and_arrives_once_it_is_allowed(gateway):
    gateway.broker.start()
    gateway.broker.set_acl(
        "pattern read #\npattern write pqiot/roof/shed/#\npattern write +/+/status\n"
    )
    subscriber = gateway.subscribe()
    gateway.start().stop()
    gateway.enqueue(30)
    with gateway.queue() as db, db:
        db.execute("INSERT INTO senders VALUES (2, 171 + 1, 'barn', 1, 0, 1, 60, 0, 0, 0)")
        db.execute("UPDATE readings SET sender = 2 WHERE sequence % 3 = 0")
    gateway.start().drain()
    status = gateway.status(lambda status: status["queue"]["set_aside"] == 10)
    assert "barn" in str(status["problems"]) and "access rules" in str(status["problems"])
    wait_for(lambda: len(ids(subscriber)) == 20)

    gateway.broker.set_acl("pattern readwrite #\n")
    gateway.stop()
    gateway.start().status(lambda status: not problem_messages(status))
    wait_for(lambda: len(ids(subscriber)) == 30)


@pytest.mark.parametrize(
    "rejection",
    [
        "disconnected",
        *(pytest.param(how, marks=pytest.mark.long) for how in ("refused", "ignored")),
    ],
)
def test_a_rate_limit_is_found_and_kept_to(site, rejection):
    """`-rP` shows the rate."""
    site.serve()
    gateway = site.gateway("roof")
    limit, count = RateLimit(site, gateway, rejection), 500 if rejection == "disconnected" else 3000
    gateway.start().status(lambda status: status["broker"]["group"])
    began = time.monotonic()
    gateway.enqueue(count)
    gateway.drain()
    seconds = time.monotonic() - began
    print(f"{count / seconds:.0f} a second, over {limit.connections} connections")
    gateway.assert_stored_once(site.stored())
    # A stall of this computer bunches messages, and each bunch then costs a connection. So the
    # pace after a disconnection is checked only in the simulation.
    assert limit.rejected < count / 3 and (rejection == "disconnected" or limit.connections <= 6)


def test_a_link_that_keeps_failing_is_tried_again_at_once_while_it_carries_readings(site):
    site.serve()
    gateway = site.gateway("roof")
    link = FailingLink(site, gateway, limit=40_000)
    gateway.start().enqueue(800)
    # With a pause that grew to 30 s, this many connections would take minutes.
    wait_for(lambda: gateway.waiting() == 0 or link.connections > 30)
    assert gateway.waiting() == 0 and link.connections >= 5
    gateway.assert_stored_once(site.stored())


def test_a_run_that_is_too_large_is_refused_once_with_the_reason_and_holds_up_no_other(site):
    site.serve()
    gateway = site.gateway("roof")
    for name in ("0001-large", "0002-small"):
        results = shutil.copytree(SAMPLES / "results-1", gateway.folder / "results" / name)
        (results / "report.html").touch()
    large = gateway.folder / "results/0001-large/run.json"
    large.write_text(json.dumps({**json.loads(large.read_text()), "notes": ["x" * (1 << 20)]}))
    gateway.start()
    assert {row["run"] for row in wait_for(lambda: site.stored("--benchmarks"))} == {"0002-small"}
    [problem] = problem_messages(gateway.status(problem_messages))
    assert "0001-large: it is larger than 1 MiB; it stays on the gateway" in problem

    # The small one's ack has started a second look at the folder, which read the large one no more.
    read = run("grep", "rchar", f"/proc/{gateway.program.process.pid}/io").stdout.split()[1]
    assert int(read) < 2 << 20 and gateway.program.output().count("0001-large") == 1


def test_readings_flow_where_the_subscription_to_requests_costs_the_connection(site):
    site.serve()
    gateway = site.gateway("roof")
    (gateway.folder / "receipt").touch()  # with this file it takes orders, as an image does
    proxy = NoRequests(site, gateway)
    gateway.start().enqueue(200)
    gateway.drain()
    gateway.assert_stored_once(site.stored())
    assert proxy.connections > 1
