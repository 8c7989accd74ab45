"""`pqiot site serve`: authentication, access rules and reloading."""

import json
import socket
from types import SimpleNamespace

import pytest

from emulator import free_port
from fleet.admission import WithBenchmarkListener, s_client, site_with_bad_certificates
from support import bench, pqiot_json
from testbed import NODES, Site, mosquitto_client, run, wait_for


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    site, files = site_with_bad_certificates(tmp_path_factory.mktemp("served"))
    with site:
        site.set("broker", f"benchmark_port = {(second := free_port())}")
        site.serve()
        yield SimpleNamespace(site=site, files=files, port=site.port, benchmark_port=second)


class TestServed(WithBenchmarkListener):
    pass


def test_every_group_of_the_catalogue_is_measured_against_the_listener(broker, tmp_path):
    where = ["--broker", f"127.0.0.1:{broker.benchmark_port}"]
    where += ["--ca-file", broker.site.dir / "benchmark/ca.crt"]
    options = "--profile full --suite handshake --scenario default --iterations 1".split()
    groups = {entry["name"] for entry in pqiot_json("algorithms") if entry.get("tls_group")}
    assert bench(tmp_path, *options, *where).column("algorithm") == groups


def test_a_site_is_served_once_and_a_taken_port_is_named(broker, site):
    output = broker.site.do("serve", "--listen", f"127.0.0.1:{free_port()}", status=1).stderr
    assert "served already" in output
    with socket.create_server(("127.0.0.1", site.port)):
        assert (
            "already in use"
            in site.do("serve", "--listen", f"127.0.0.1:{site.port}", status=1).stderr
        )


def test_a_classical_group_must_be_configured_at_both_ends(site):
    site.set("server", 'extra_groups = ["x25519"]')
    site.serve()
    site.do("add-subscriber", "admin")
    files = site.export("admin")
    assert "X25519, 253 bits" in s_client(site.port, files, "-groups", "x25519").stderr
    output = s_client(site.port, files, "-groups", "x25519:X25519MLKEM768").stderr
    assert "group: X25519MLKEM768" in output, "even if its key share is the classical one"

    site.set("broker", 'group = "X25519"')
    gateway = site.gateway("roof").start()
    gateway.status(lambda status: status["broker"]["group"])
    assert "(classical)" in run("pqiot", "status", "--dir", gateway.folder).stdout


def test_revoking_ends_the_connection_and_a_renewed_gateway_reconnects(site):
    site.serve()
    gateway = site.gateway("roof").start()
    gateway.enqueue(3)
    gateway.drain()
    site.do("revoke", "roof")
    gateway.status(lambda status: "is revoked" in (status["broker"]["problem"] or ""))
    gateway.enqueue(3)
    assert "renew" in site.do("write", "roof", gateway.folder, status=2).stderr

    site.do("renew", "roof")
    site.do("write", "roof", gateway.folder)
    gateway.drain()
    gateway.assert_stored_once(site.stored())
    assert site.server.stop() == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", site.port))


def test_home_assistant_discovers_nodes_under_their_gateways_name(site, tmp_path):
    site.set("home_assistant", "discovery = true")
    site.do("add-gateway", "roof")
    (tmp_path / "nodes.toml").write_text(NODES)
    site.do("add-node", "roof", "--from", tmp_path / "nodes.toml")
    site.do("add-subscriber", "house")
    site.serve()
    site.gateway("roof").start()
    client = mosquitto_client("mosquitto_sub", site.port, site.export("house"))
    listen = [*client, "-C", 1, "-W", 60]
    config = json.loads(run(*listen, "-t", "homeassistant/sensor/roof/shed_humidity/config").stdout)
    assert config["unique_id"] == "pqiot_roof_shed_humidity"


def test_mistakes_in_the_settings_stop_neither_the_broker_nor_a_revocation(site):
    site.serve()
    gateway = site.gateway("roof").start()
    site.set("broker", f"benchmark_port = {site.page.split(':')[1]}")
    wait_for(lambda: "there is no benchmark listener" in site.server.output())
    site.set("server", "extra_groups = 5")
    wait_for(lambda: "extra_groups must be a list" in site.server.output())
    gateway.enqueue(1)
    gateway.drain()
    site.do("revoke", "roof")
    gateway.status(lambda status: "is revoked" in (status["broker"]["problem"] or ""))


def test_a_site_with_a_mixed_pki_delivers_readings_and_revokes(tmp_path):
    with Site(tmp_path, "--pki", "Falcon-1024/Falcon-512/Dilithium2") as site:
        site.serve()
        gateway = site.gateway("roof").start()
        gateway.enqueue(3)
        gateway.drain()
        gateway.assert_stored_once(site.stored())
        for file, algorithm in (("ca", "falcon1024"), ("gateways/roof/client", "dilithium2")):
            show = "openssl x509 -text -provider default -provider pqiot -in".split()
            assert (
                f"Public Key Algorithm: {algorithm}" in run(*show, site.dir / f"{file}.crt").stdout
            )
        site.do("revoke", "roof")
        gateway.status(lambda status: "is revoked" in (status["broker"]["problem"] or ""))


@pytest.mark.parametrize("group", ["SIKE-p434", "Classic-McEliece-348864"])
def test_readings_cannot_be_sent_under_a_broken_or_oversized_group(site, group):
    site.set("broker", f'group = "{group}"')
    assert group in run("pqiot", "config", "check", site.dir / "pqiot.toml", status=2).stderr
