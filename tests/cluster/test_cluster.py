"""The cluster gives the same guarantees as a site's own broker."""

from fleet.admission import Admission, resumes
from testbed import NODES, mosquitto_client, parse_csv, problem_messages, run


class TestCluster(Admission):
    def login(self, name):
        clients = {"pqiot.subscriber": [], "pqiot.collector": ["-i", "pqiot-collector-test"]}
        client = clients.get(name, ["-i", f"pqiot-gateway-{name}"])
        return ["-u", name, "-P", "not the only lock", *client]


def test_no_session_can_be_resumed(broker, tmp_path):
    """Without resumption, every connection checks the certificate's expiry and the CRL."""
    saved, login = tmp_path / "session", ("pqiot-gateway-east", "east", broker.password)
    assert resumes(broker.port, broker.files.east, saved, login) is False
    # OpenSSL still issues a ticket, which names a session that it has not cached.
    assert saved.exists()
    assert resumes(broker.port, broker.files.east, saved, login) is False


def test_a_certificate_is_not_enough_without_its_user_and_password(broker):
    publish = [
        *mosquitto_client("mosquitto_pub", broker.port, broker.files.east),
        "-d",
        "-t",
        "pqiot/east/status",
    ]
    for login in (
        [],
        ["-u", "east", "-P", "wrong"],
        ["-u", "pqiot.collector", "-P", broker.password],
    ):
        output = run(*publish, "-m", "x", *login, status=None).stdout
        assert "sending CONNECT" in output and "CONNACK (0)" not in output


def test_killing_a_node_in_a_stream_loses_nothing_and_doubles_nothing(broker):
    broker.site.set("home_assistant", "discovery = true")
    gateway = broker.site.gateway("roof")
    (gateway.folder / "nodes.toml").write_text(NODES)
    gateway.start().enqueue(5000)
    gateway.drain()
    assert "no collector answers" not in gateway.program.output()
    with gateway.stream():
        for client, with_haproxy in [
            ("pqiot-gateway-roof", False),
            ("pqiot-collector-[0-9a-f]{16}", True),
        ]:
            gateway.wait_for_confirmations()
            victim = broker.node_of(client)
            victim.kill(with_haproxy)
            gateway.wait_for_confirmations(1000)
            assert broker.node_of(client) != victim
            victim.revive()
    gateway.drain()
    gateway.assert_stored_once(parse_csv(run("pqiot", "export", broker.database).stdout))
    assert gateway.status()["broker"]["group"] == "X25519MLKEM768"
    gateway.status(lambda status: not problem_messages(status))
