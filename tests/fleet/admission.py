"""Authentication and topic access on a broker's main port. Each kind of broker runs these tests
through a class that derives from `Admission` and has a `broker` fixture."""

import shutil
from types import SimpleNamespace

import pytest

from testbed import Site, days_from_now, mosquitto_client, pqiot_options, run, wait_for


def site_with_bad_certificates(folder, *options, **settings):
    """Returns a site and its clients' files. "stolen" is revoked, and "expired" has expired."""
    ten_days_ago = days_from_now(-10)
    site = Site(folder, *options, env=ten_days_ago, **settings)
    site.do("add-gateway", "east", "west", "stolen")
    site.do("add-gateway", "expired", "--days", 1, env=ten_days_ago)
    site.do("add-subscriber", "admin")
    files = {name: site.export(name) for name in ("east", "west", "stolen", "admin")}
    files["expired"] = site.export("expired", env=ten_days_ago)
    site.do("revoke", "stolen")

    site.do("write", "broker", folder / "broker-files")
    keys = files["collector"] = folder / "broker-files/server"
    for suffix in ("crt", "key"):
        shutil.copy(keys / f"collector.{suffix}", keys / f"client.{suffix}")

    other = Site(folder / "other")
    other.do("add-gateway", "east")
    files["foreign"] = other.export("east")
    shutil.copy(site.dir / "ca.crt", files["foreign"])
    return site, SimpleNamespace(**files)


def s_client_command(port, files):
    identity = ["-cert", files / "client.crt", "-key", files / "client.key"]
    trust = ["-CAfile", files / "ca.crt"]
    return ["openssl", "s_client", "-connect", f"127.0.0.1:{port}", *trust, *identity]


def s_client(port, files, *options):
    return run(*s_client_command(port, files), "-brief", *options, input="", status=None)


def connect_packet(client, *user_and_password):
    fields = b"".join(
        bytes([0, len(text)]) + text.encode() for text in (client, *user_and_password)
    )
    body = b"\0\x04MQTT\x04" + (b"\xc2" if user_and_password else b"\x02") + b"\0\x3c" + fields
    return bytes([0x10, len(body)]) + body


def resumes(port, files, saved, login=("x",)):
    """Returns whether the session in `saved` was resumed, or None if the client was refused.

    The new session is written to `saved`."""
    offer = ["-sess_in", saved] * saved.exists()
    packets = (
        connect_packet(*login) + b"\xe0\0"
    )  # the broker closes the connection on this DISCONNECT
    command = [*s_client_command(port, files), "-ign_eof", *offer, "-sess_out", saved]
    done = run(*command, input=packets.decode("latin-1"), encoding="latin-1", status=None)
    return "Reused, TLSv1.3" in done.stdout if " \2\0\0" in done.stdout else None


class Admission:
    """The `broker` fixture has `site`, `files` and `port`."""

    def login(self, name):
        """Returns extra options for Mosquitto's clients, for the user of that name."""
        return []

    def is_accepted(self, broker, name, topic, user=None):
        client = mosquitto_client("mosquitto_pub", broker.port, getattr(broker.files, name))
        user = user or {"admin": "pqiot.subscriber", "collector": "pqiot.collector"}.get(name, name)
        done = run(*client, *self.login(user), "-d", "-t", topic, "-m", "x", status=None)
        return any(f"received PUBACK (Mid: 1, RC:{code})" in done.stdout for code in (0, 16))

    def test_the_sites_certificate_is_accepted_with_the_hybrid_group(self, broker):
        output = s_client(broker.port, broker.files.east).stderr
        assert "group: X25519MLKEM768" in output and "Signature type: mldsa65" in output
        assert "Verification: OK" in output

    def test_no_certificate_is_refused(self, broker):
        options = pqiot_options(broker.port, broker.files.east)[:4]
        output = run("pqiot", "subscribe", *options, status=1).stderr
        assert "requires a client certificate" in output

    @pytest.mark.parametrize(
        "name, cause",
        [
            ("foreign", "does not trust the CA"),
            ("stolen", "certificate is revoked"),
            ("expired", "certificate has expired"),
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
        assert self.is_accepted(broker, "east", "pqiot/east/batch")
        for name, topic in [
            ("east", "pqiot/west/batch"),
            ("admin", "pqiot/east/batch"),
            ("east", "pqiot/west/shed/reading"),
            ("east", "pqiot/west/status"),
            ("east", "pqiot/west/ack"),
            ("east", "pqiot/east/ack"),
            ("east", "pqiot/east/settings"),
            ("east", "pqiot/broker/settings"),
            ("east", "pqiot/west/receipt"),
            ("admin", "pqiot/east/settings"),
            ("east", "homeassistant/sensor/west/x/config"),
            ("admin", "pqiot/east/shed/reading"),
            ("admin", "pqiot/east/ack"),
            ("admin", "pqiot/admin/status"),
            ("admin", "pqiot/pqiot.subscriber/status"),
        ]:
            assert not self.is_accepted(broker, name, topic), (name, topic)

    def test_the_collector_writes_readings_but_no_batch_status_or_order(self, broker):
        assert self.is_accepted(broker, "collector", "pqiot/east/shed/reading")
        for leaf in ("batch", "status", "settings"):
            assert not self.is_accepted(broker, "collector", f"pqiot/east/{leaf}"), leaf

    def test_a_user_name_does_not_override_the_certificate(self, broker):
        client = mosquitto_client("mosquitto_pub", broker.port, broker.files.east)
        spoofed = [*self.login("west"), "-u", "west", "-d", "-t", "pqiot/west/status", "-m", "x"]
        output = run(*client, *spoofed, status=None).stdout
        assert "sending CONNECT" in output and "RC:0" not in output and "RC:16" not in output

    def test_stock_mosquitto_sub_reads_with_exported_files_and_a_gateway_only_its_own(self, broker):
        def listen(name, user):
            client = mosquitto_client("mosquitto_sub", broker.port, getattr(broker.files, name))
            command = [*client, *self.login(user), "-v", "-t", "pqiot/east/door/reading"]
            return broker.site.program(f"{name}-sub", *command).start()

        west, admin = listen("west", "west"), listen("admin", "pqiot.subscriber")
        wait_for(
            lambda: self.is_accepted(broker, "east", "pqiot/east/door/reading")
            and len(admin.lines()) > 2
        )
        assert set(admin.lines()) == {"pqiot/east/door/reading x"} and west.lines() == []
        admin.stop(), west.stop()


class WithBenchmarkListener(Admission):
    """The `broker` fixture has `benchmark_port` too."""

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
        output = run(*command, "-CAfile", ca / "ca.crt", *research, input="").stderr
        assert "group: kyber512" in output and "Verification: OK" in output
        assert "Verification error" in s_client(broker.benchmark_port, broker.files.east).stderr

        client = mosquitto_client("mosquitto_pub", broker.benchmark_port, ca, identity=False)
        for topic in ("pqiot/east/shed/reading", "x"):
            assert (
                "Not authorized"
                in run(*client, "-u", "east", "-t", topic, "-m", "x", status=None).stderr
            )
