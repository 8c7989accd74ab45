"""A gateway and a site of different releases."""

import pytest

from compat.pressure import enqueue_with_pressure, exported
from testbed import Site, fetch, mosquitto_client, problem_messages, wait_for


def subscribe(site, gateway):
    """Returns a function that lists the last word of the topic of each message since then."""
    site.do("add-subscriber", "watcher")
    topics = f"pqiot/{gateway.folder.name}/#"
    client = mosquitto_client("mosquitto_sub", site.port, site.export("watcher"))
    watcher = site.program("watcher", *client, "-F", "%t", "-t", topics).start()
    wait_for(watcher.lines)  # the retained status
    return lambda: [topic.split("/")[-1] for topic in watcher.lines()]


@pytest.mark.parametrize("made_by", ["released", "new"])
def test_a_released_gateway_delivers_to_the_new_site(install, tmp_path, made_by):
    install(made_by)
    with Site(tmp_path) as site:
        gateway = site.gateway("roof")
        install("new")
        site.serve()
        install("released")
        gateway.start().enqueue(2000)
        gateway.drain()
        status = gateway.status()
        assert (status["problems"], status["broker"]["problem"]) == ([], None)
        install("new")
        gateway.assert_stored_once(site.stored())


def test_the_new_collector_holds_back_no_ack_from_a_released_gateway(install, site):
    """For a late ack, that gateway would send its status, and then the reading again."""
    gateway = site.gateway("roof").start()
    install("new")
    site.serve()
    gateway.enqueue(1)
    gateway.drain()
    topics = subscribe(site, gateway)
    for _ in range(10):
        gateway.enqueue(1)
        gateway.drain()
    wait_for(lambda: topics().count("ack") >= 10)
    assert topics().count("reading") == 10
    assert topics().count("status") < 5


@pytest.mark.parametrize("settings", ["", "batch_seconds = 3600"])
def test_a_new_gateway_delivers_to_the_released_site(install, site, settings):
    site.serve()
    gateway = site.gateway("roof")
    file = gateway.folder / "pqiot.toml"
    file.write_text(file.read_text().replace("[broker]\n", f"[broker]\n{settings}\n"))
    install("new")
    gateway.start()
    install("released")
    topics = subscribe(site, gateway)
    for count in (500, 1, 1):
        gateway.enqueue(count)
        gateway.drain()
    gateway.assert_stored_once(site.stored())
    wait_for(lambda: topics().count("reading") >= len(gateway.ids))
    assert topics().count("reading") == len(gateway.ids)
    assert "roof" in fetch(f"http://{site.page}/")

    install("new")
    status = gateway.status(lambda status: bool(problem_messages(status)) == bool(settings))
    assert all("batch_seconds has no effect" in problem for problem in problem_messages(status))


def test_a_value_that_the_released_collector_drops_arrives_after_its_update(install, site):
    site.serve()
    gateway = site.gateway("roof")
    install("new")
    gateway.start().enqueue(5)
    reading = enqueue_with_pressure(gateway)
    gateway.enqueue(5)
    gateway.drain()
    assert exported(site, reading) == [("21.5", None)]

    gateway.stop()
    site.server.stop()
    site.serve()
    gateway.start()
    wait_for(lambda: exported(site, reading) == [("21.5", "98765.0")], backoff=True)
    assert sorted(row["id"] for row in site.stored()) == sorted(gateway.ids)
