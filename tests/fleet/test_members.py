"""A site's broker keeps each client id and each session for one member."""

import pytest

from testbed import mosquitto_client, pqiot_options, run, wait_for


@pytest.fixture
def files(site):
    site.do("add-gateway", "roof", "mast")
    site.do("add-subscriber", "ann", "bob")
    site.serve()
    return {name: site.export(name) for name in ("roof", "mast", "ann", "bob")}


def connects(site, files, client_id, *options):
    client = mosquitto_client("mosquitto_sub", site.port, files)
    done = run(*client, "-d", "-E", "-i", client_id, "-t", "pqiot/#", *options, status=None)
    return "CONNACK (0)" in done.stdout


def test_no_member_can_put_another_off_the_broker(site, files):
    assert not connects(site, files["mast"], "pqiot-gateway-roof")
    gateway = site.gateway("roof").start()
    gateway.status(lambda status: status["broker"]["group"])
    client = mosquitto_client("mosquitto_sub", site.port, files["ann"])
    ann = site.program("ann", "stdbuf", "-oL", *client, "-d", "-i", "any", "-t", "pqiot/#").start()
    ann.wait_for_output("SUBACK")
    for name in ("mast", "bob"):
        assert not any(
            connects(site, files[name], taken) for taken in ("pqiot-gateway-roof", "any")
        )
    assert ann.output().count("CONNACK") == gateway.program.output().count("connected to") == 1


def test_a_session_that_began_with_a_clean_start_is_its_members_too(site, files):
    assert connects(site, files["ann"], "log", "-x", 3600)
    assert not connects(site, files["bob"], "log", "-c")
    # In MQTT 3.1.1 a clean start leaves no session.
    assert connects(site, files["ann"], "log", "-V", 311)
    wait_for(lambda: connects(site, files["bob"], "log"))


def test_a_session_stays_its_members_across_a_restart_and_a_renewal(site, files):
    assert connects(site, files["ann"], "kept", "-c")
    site.server.stop()
    site.do("renew", "ann")
    site.serve()
    assert not connects(site, files["bob"], "kept", "-c")
    assert not connects(site, files["bob"], "kept")
    assert connects(site, site.export("ann"), "kept", "-c")


def test_two_subscribers_with_one_session_name_each_get_every_reading(site, files):
    def subscriber(name):
        options = ["--json", "--session", "log", *pqiot_options(site.port, files[name])]
        return site.program(name, "pqiot", "subscribe", *options)

    both = [subscriber(name) for name in ("ann", "bob")]
    for each in both:
        each.start().wait_for_output("Subscribed").stop()
    gateway = site.gateway("roof").start()
    gateway.enqueue(5)
    gateway.drain()
    for each in both:
        each.start().wait_until(lambda each=each: len(each.lines()) == 5)
    assert not any("lost" in each.stderr() for each in both)
