"""What passes between the cluster's machines is in mutual, post-quantum TLS."""

import itertools
import socket

import pytest

from emulator import free_port
from testbed import Programs, run, wait_for


def identity(folder, stem):
    return ["-cert", folder / f"{stem}.crt", "-key", folder / f"{stem}.key"]


def ask_for_health(broker, node, *options):
    command = ["openssl", "s_client", "-brief", "-ign_eof", "-alpn", "http/1.1", *options]
    command += ["-connect", f"{node.address}:{node.port}", "-CAfile", broker.inner / "inner.crt"]
    done = run(*command, input="GET / HTTP/1.0\r\n\r\n", status=None)
    return done.stdout + done.stderr


def test_a_node_accepts_the_inner_certificate_with_the_hybrid_group(broker):
    for node in broker.nodes:
        output = ask_for_health(broker, node, *identity(broker.inner, "inner"))
        assert "group: X25519MLKEM768" in output and "Signature type: mldsa65" in output
        assert "Verification: OK" in output and "200 OK" in output


def test_a_node_refuses_other_certificates_and_weaker_tls(broker):
    inner = identity(broker.inner, "inner")
    for node, (options, alert) in itertools.product(
        broker.nodes,
        [
            ([], "certificate required"),
            (identity(broker.files.east, "client"), "unknown ca"),
            (identity(broker.files.desk, "client"), "unknown ca"),
            ([*inner, "-groups", "x25519:secp256r1:secp384r1:ffdhe2048"], "handshake failure"),
            ([*inner, "-tls1_2"], "protocol version"),
        ],
    ):
        output = ask_for_health(broker, node, *options)
        assert f"alert {alert}" in output and "HTTP/" not in output, options


@pytest.fixture
def stand_ins(broker, tmp_path):
    """Returns programs, and the variables for three TLS servers in the nodes' place. The first has
    the site's server certificate, the second has a classical group, and the third is in order."""
    inner, env = identity(broker.inner, "inner"), {}
    servers = identity(broker.files.collector, "server"), [*inner, "-groups", "x25519"], inner
    with Programs(tmp_path) as programs:
        for n, options in enumerate(servers, 1):
            address = env[f"PQIOT_NODE_{n}"] = f"127.0.0.1:{free_port()}"
            command = ["openssl", "s_server", "-www", "-accept", address, *options]
            programs.program(f"server-{n}", *command).start().wait_for_output("ACCEPT")
        yield programs, env


def test_the_front_refuses_a_node_with_another_certificate_or_group(broker, stand_ins):
    programs, env = stand_ins
    inside = broker.inside(PQIOT_LISTEN=f"127.0.0.1:{free_port()}", **env)
    front = programs.program("front", *inside, "haproxy", "-f", "/opt/haproxy.cfg").start()
    for n in (1, 2):
        front.wait_for_output(f"rabbitmq/node-{n} is DOWN, reason: Layer6 invalid response")
    assert "node-3 is DOWN, reason: Layer6" not in front.output()


def test_the_tunnels_refuse_a_node_with_another_certificate_or_group(broker, stand_ins):
    programs, env = stand_ins
    inside = broker.inside(PQIOT_INNER_LISTEN=f"127.0.0.1:{free_port()}", **env)
    haproxy = programs.program("node", *inside, "haproxy", "-f", "/opt/node-haproxy.cfg").start()
    haproxy.wait_for_output("mqtt/rabbitmq is DOWN")

    def answers(n, port):
        with socket.create_connection((f"127.0.0.1{n}", port), 60) as tunnel:
            try:
                tunnel.sendall(b"GET / HTTP/1.0\r\n\r\n")
                return tunnel.recv(1) != b""
            except ConnectionError:
                return False

    for port in (4369, 25673):
        assert [answers(n, port) for n in (1, 2, 3)] == [False, False, True]


def test_only_the_tls_port_is_reachable_even_while_rabbitmqctl_runs(broker):
    def is_reachable(node, port):
        with socket.socket() as probe:
            return probe.connect_ex((node.address, port)) == 0

    first = broker.nodes[0]
    command = [*first.inside(), "rabbitmqctl", "eval", "timer:sleep(infinity)."]
    control = broker.site.program("rabbitmqctl", *command).start()
    control.wait_until(lambda: any(name.endswith(":35672") for name in first.listeners()))
    for node in broker.nodes:
        listeners = node.listeners()
        outer = {name for name in listeners if not name.startswith(("127.", "[::1]:"))}
        assert outer == {f"{node.address}:{node.port}"}
        ports = {int(name.rpartition(":")[2]) for name in listeners}
        assert {1883, 4369, 25673} < ports
        assert {port for port in ports if is_reachable(node, port)} == {node.port}
    control.stop()


def test_a_capture_between_the_machines_shows_no_message_password_or_node_name(broker):
    marker, end, topic = "a marker in the clear", b"the end of the capture", "pqiot/broker/marker"
    capture = broker.site.program("capture", "dumpcap", "-q", "-i", broker.bridge, "-w", "-")
    capture.start().wait_until(lambda: "File: " in capture.stderr())

    reader = broker.client("mosquitto_sub", "desk", "pqiot-desk-0a")
    reader = broker.site.program("captured", "stdbuf", "-oL", *reader, "-d", "-t", topic)
    reader.start().wait_for_output("received SUBACK")
    run(*broker.client("mosquitto_pub", "desk", "pqiot-desk-0b"), "-t", topic, "-m", marker)
    reader.wait_for_output(marker).stop()
    sender, receiver = broker.node_of("pqiot-desk-0b"), broker.node_of("pqiot-desk-0a")
    assert sender != receiver
    # This makes a new connection to another node's epmd and to its Erlang distribution.
    run(*sender.inside(), "rabbitmq-diagnostics", "-n", f"rabbit@{receiver.name}", "ping")

    # A last packet in the clear shows that the capture is complete, and that a search finds text.
    with socket.socket(type=socket.SOCK_DGRAM) as last:
        last.sendto(end, (sender.address, 9))
    wait_for(lambda: end in capture.log.read_bytes())
    capture.stop()
    packets = capture.log.read_bytes()
    assert socket.inet_aton(sender.address) + socket.inet_aton(receiver.address) in packets
    for text in (marker, broker.password, "pqiot-desk", "rabbit"):
        assert text.encode() not in packets
