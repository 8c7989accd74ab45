"""Who gets in on a broker's main port, and to which topics. Each kind of broker is held to this,
by a class that derives from `Admission` and has a `broker` fixture."""

import shutil
from types import SimpleNamespace

import pytest

from testbed import Site, days_from_now, mosquitto_client, pqiot_options, run, wait_for


def site_with_a_past(folder, *options, **how):
    """Made ten days ago, so that one certificate has expired. Returns it and its clients' files."""
    then = days_from_now(-10)
    site = Site(folder, *options, env=then, **how)
    site.do("add-gateway", "east", "west", "stolen")
    site.do("add-gateway", "lapsed", "--days", 1, env=then)
    site.do("add-subscriber", "desk")
    files = {name: site.export(name) for name in ("east", "west", "stolen", "desk")}
    files["lapsed"] = site.export("lapsed", env=then)
    site.do("revoke", "stolen")

    other = Site(folder / "other")
    other.do("add-gateway", "east")
    files["foreign"] = other.export("east")
    shutil.copy(site.dir / "ca.crt", files["foreign"])
    return site, SimpleNamespace(**files)


def s_client_command(port, files):
    own = ["-CAfile", files / "ca.crt", "-cert", files / "client.crt", "-key", files / "client.key"]
    return ["openssl", "s_client", "-connect", f"127.0.0.1:{port}", *own]


def s_client(port, files, *options):
    return run(*s_client_command(port, files), "-brief", *options, input="", status=None)


def connect_packet(client, *user_and_password):
    fields = b"".join(bytes([0, len(it)]) + it.encode() for it in (client, *user_and_password))
    body = b"\0\x04MQTT\x04" + (b"\xc2" if user_and_password else b"\x02") + b"\0\x3c" + fields
    return bytes([0x10, len(body)]) + body


def resumes(port, files, saved, login=("x",)):
    """Offers the session in `saved`, if any, and saves the next. None if it is refused."""
    offer = ["-sess_in", saved] * saved.exists()
    says = connect_packet(*login) + b"\xe0\0"  # the broker hangs up on this DISCONNECT
    command = [*s_client_command(port, files), "-ign_eof", *offer, "-sess_out", saved]
    said = run(*command, input=says.decode("latin-1"), encoding="latin-1", status=None)
    return "Reused, TLSv1.3" in said.stdout if " \2\0\0" in said.stdout else None


class Admission:
    """`broker` has `site`, `files` and `port`."""

    def login(self, name):
        """Further options of Mosquitto's clients, for the certificate of that common name."""
        return []

    def is_accepted(self, broker, name, topic, user=None):
        client = mosquitto_client("mosquitto_pub", broker.port, getattr(broker.files, name))
        user = user or ("pqiot.subscriber" if name == "desk" else name)
        done = run(*client, *self.login(user), "-d", "-t", topic, "-m", "x", status=None)
        return any(f"received PUBACK (Mid: 1, RC:{it})" in done.stdout for it in (0, 16))

    def test_the_sites_certificate_gets_in_with_the_hybrid_group(self, broker):
        said = s_client(broker.port, broker.files.east).stderr
        assert "group: X25519MLKEM768" in said and "Signature type: mldsa65" in said
        assert "Verification: OK" in said

    def test_no_certificate_is_refused(self, broker):
        options = pqiot_options(broker.port, broker.files.east)[:4]
        said = run("pqiot", "subscribe", *options, status=1).stderr
        assert "requires a client certificate" in said

    @pytest.mark.parametrize(
        "name, cause",
        [
            ("foreign", "does not trust the CA"),
            ("stolen", "certificate is revoked"),
            ("lapsed", "certificate has expired"),
        ],
    )
    def test_a_bad_certificate_is_refused_and_told_why(self, broker, name, cause):
        options = pqiot_options(broker.port, getattr(broker.files, name))
        assert cause in run("pqiot", "subscribe", *options, status=1).stderr

    @pytest.mark.parametrize(
        "options, alert",
        [
            ("-groups x25519:secp256r1:secp384r1:ffdhe2048", "handshake failure"),
            ("-provider default -provider pqiot -groups kyber512", "handshake failure"),
            ("-tls1_2", "protocol version"),
        ],
    )
    def test_weaker_tls_is_refused(self, broker, options, alert):
        done = s_client(broker.port, broker.files.east, *options.split())
        assert done.returncode == 1 and f"alert {alert}" in done.stderr

    def test_a_gateway_writes_only_its_own_and_a_subscriber_nothing(self, broker):
        assert self.is_accepted(broker, "east", "pqiot/east/shed/reading")
        for name, topic in [
            ("east", "pqiot/west/shed/reading"),
            ("east", "pqiot/west/status"),
            ("east", "pqiot/west/ack"),
            ("east", "pqiot/east/ack"),
            ("east", "pqiot/east/settings"),
            ("east", "pqiot/broker/settings"),
            ("east", "pqiot/west/receipt"),
            ("desk", "pqiot/east/settings"),
            ("east", "homeassistant/sensor/west/x/config"),
            ("desk", "pqiot/east/shed/reading"),
            ("desk", "pqiot/east/ack"),
            ("desk", "pqiot/desk/status"),
            ("desk", "pqiot/pqiot.subscriber/status"),
        ]:
            assert not self.is_accepted(broker, name, topic), (name, topic)

    def test_a_user_name_does_not_outrank_the_certificate(self, broker):
        client = mosquitto_client("mosquitto_pub", broker.port, broker.files.east)
        posing = [*self.login("west"), "-u", "west", "-d", "-t", "pqiot/west/status", "-m", "x"]
        said = run(*client, *posing, status=None).stdout
        assert "sending CONNECT" in said and "RC:0" not in said and "RC:16" not in said

    def test_stock_mosquitto_sub_reads_with_exported_files_and_a_gateway_only_its_own(self, broker):
        def listen(name, user):
            client = mosquitto_client("mosquitto_sub", broker.port, getattr(broker.files, name))
            command = [*client, *self.login(user), "-v", "-t", "pqiot/east/door/reading"]
            return broker.site.program(f"{name}-sub", *command).start()

        west, desk = listen("west", "west"), listen("desk", "pqiot.subscriber")
        wait_for(
            lambda: self.is_accepted(broker, "east", "pqiot/east/door/reading")
            and len(desk.lines()) > 2
        )
        assert set(desk.lines()) == {"pqiot/east/door/reading x"} and west.lines() == []
        desk.stop(), west.stop()


class WithBenchmarkListener(Admission):
    """`broker` has `benchmark_port` too."""

    def test_a_session_is_resumed_from_the_brokers_memory(self, broker, tmp_path):
        saved = tmp_path / "session"
        assert [resumes(broker.port, broker.files.east, saved) for _ in range(2)] == [False, True]

    def test_the_benchmark_listener_has_research_groups_its_own_ca_and_no_topics(self, broker):
        ca = broker.site.dir / "benchmark"
        research = "-provider default -provider pqiot -groups kyber512".split()
        command = [
            "openssl",
            "s_client",
            "-brief",
            "-connect",
            f"127.0.0.1:{broker.benchmark_port}",
        ]
        said = run(*command, "-CAfile", ca / "ca.crt", *research, input="").stderr
        assert "group: kyber512" in said and "Verification: OK" in said
        assert "Verification error" in s_client(broker.benchmark_port, broker.files.east).stderr

        client = mosquitto_client("mosquitto_pub", broker.benchmark_port, ca, identity=False)
        for topic in ("pqiot/east/shed/reading", "x"):
            assert (
                "Not authorized"
                in run(*client, "-u", "east", "-t", topic, "-m", "x", status=None).stderr
            )
