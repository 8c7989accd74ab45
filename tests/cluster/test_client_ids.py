"""No member can disconnect another, or take its session, by using its client id."""

import pytest

from testbed import run, wait_for

TOPIC = "pqiot/west/porch/reading"
SUBSCRIBERS = ("ann", "bob", "renewed_ann")


@pytest.fixture(scope="module", autouse=True)
def subscribers(broker):
    for name in ("ann", "bob"):
        broker.site.do("add-subscriber", name)
        setattr(broker.files, name, broker.site.export(name))
    broker.issue("renewed_ann", "/CN=pqiot.subscriber/UID=ann")


def client(broker, program, name, client_id):
    return broker.client(program, name, client_id, "pqiot.subscriber" * (name in SUBSCRIBERS))


def connects(broker, name, client_id, *options):
    command = [*client(broker, "mosquitto_pub", name, client_id), *options]
    output = run(*command, "-d", "-q", 0, "-t", "nowhere", "-n", status=None).stdout
    assert "sending CONNECT" in output
    return "CONNACK (0)" in output


def publish(broker, text):
    run(*client(broker, "mosquitto_pub", "west", "pqiot-gateway-west"), "-t", TOPIC, "-m", text)


@pytest.mark.parametrize("client_id", ["dashboard", "pqiot-subscriber-live::@ann"])
def test_a_connected_subscriber_cannot_be_put_off(broker, client_id):
    command = ["stdbuf", "-oL", *client(broker, "mosquitto_sub", "ann", client_id)]
    ann = broker.site.program(f"ann-{len(client_id)}", *command, "-d", "-t", TOPIC)
    ann.start().wait_for_output("received SUBACK")
    for name in ("bob", "east", "collector", "desk"):
        assert not connects(broker, name, client_id), name
    publish(broker, "still there")
    assert ann.wait_for_output("still there").output().count("sending CONNECT") == 1
    # The owner can replace its own connection, as it must after a failed link.
    assert connects(broker, "ann", client_id)
    ann.stop()


@pytest.mark.parametrize(
    "client_id, session",
    [
        ("archive-5", "-c"),
        ("archive-clean-start", "-x 600"),
        ("archive-311", "-c -V 311"),
        ("pqiot-subscriber-archive::", "-c"),
        ("pqiot-subscriber-archive::@ann", "-c"),
    ],
)
def test_a_session_is_kept_for_its_owner_through_a_renewal(broker, client_id, session):
    run(*client(broker, "mosquitto_sub", "ann", client_id), *session.split(), "-t", TOPIC, "-E")
    publish(broker, "while away")
    assert not connects(broker, "bob", client_id, "-c")
    assert not connects(broker, "bob", client_id)
    back = [*client(broker, "mosquitto_sub", "renewed_ann", client_id), "-c", "-t", TOPIC]
    assert run(*back, "-C", 1, "-W", 60).stdout == "while away\n"


@pytest.mark.parametrize("version", ["5", "311"])
def test_an_id_with_no_connection_and_no_session_is_free(broker, version):
    assert connects(broker, "ann", f"passing-{version}", "-V", version)
    wait_for(lambda: connects(broker, "bob", f"passing-{version}", "-V", version), backoff=True)


def test_long_ids_that_differ_only_at_the_end_have_different_owners(broker):
    assert connects(broker, "ann", "x" * 150 + "a", "-c")
    assert connects(broker, "bob", "x" * 150 + "b", "-c")


@pytest.mark.parametrize(
    "client_id, owner",
    [
        ("pqiot-gateway-east", "east"),
        ("pqiot-gateway-east:any:thing@ann", "east"),
        ("pqiot-gateway-eastern", None),
        ("pqiot-gateway-ann", None),
        ("pqiot-subscriber-x@bob@ann", "ann"),
        ("pqiot-subscriber-x@east", "east"),
        ("pqiot-subscriber-x@joann", None),
        ("pqiot-subscriber-x@pqiot.subscriber", None),
        ("pqiot-collector-01", "collector"),
        ("pqiot-desk-01", "desk"),
    ],
)
def test_an_id_that_names_its_owner_is_refused_to_others_even_when_unused(broker, client_id, owner):
    for name in sorted({"ann", "bob", "collector", "desk", "east", "west"} - {owner}):
        assert not connects(broker, name, client_id), name
    assert owner is None or connects(broker, owner, client_id)


@pytest.mark.parametrize("version", ["5", "311"])
def test_members_can_use_the_empty_id_at_once(broker, version):
    readers = []
    for name in ("ann", "bob"):
        command = [*client(broker, "mosquitto_sub", name, None), "-V", version, "-d", "-t", TOPIC]
        readers.append(broker.site.program(f"{name}-empty-{version}", "stdbuf", "-oL", *command))
        readers[-1].start().wait_for_output("received SUBACK")
    publish(broker, "for both")
    for reader in readers:
        reader.wait_for_output("for both").stop()
