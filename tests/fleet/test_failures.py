"""A gateway that cannot connect names the cause and the remedy. admission.py has the broker's
refusals."""

import shutil
import socket
import threading

import pytest

from emulator import free_port
from testbed import (
    Site,
    StandaloneGateway,
    days_from_now,
    pqiot_options,
    problem_messages,
    run,
    wait_for,
)


def test_the_wrong_ca_is_named(site, tmp_path):
    site.serve()
    gateway = site.gateway("roof")
    shutil.copy(Site(tmp_path / "other").dir / "ca.crt", gateway.folder / "broker")
    problem = gateway.start().problem()
    assert "not trusted" in problem and "broker/ca.crt" in problem and "own CA file" in problem


def test_a_host_name_is_refused_until_the_brokers_certificate_has_it(tmp_path):
    with Site(tmp_path, host="broker.example.org") as site:
        site.serve()
        site.do("add-gateway", "roof")
        settings = site.dir / "gateways/roof/pqiot.toml"
        settings.write_text(
            settings.read_text().replace(
                "[radio]", f'[broker]\nhost = "127.0.0.1"\nport = {site.port}\n[radio]'
            )
        )
        assert "none of the broker's names" in site.do("write", "roof", tmp_path / "roof").stderr
        gateway = site.gateway("roof").start()
        assert "another name (broker.example.org) than 127.0.0.1" in gateway.problem()
        site.do("renew", "broker", "--host", "127.0.0.1")
        gateway.status(lambda status: status["broker"]["group"])


@pytest.mark.parametrize("days, cause", [(-400, "is not yet valid"), (4000, "has expired")])
def test_the_wrong_clock_is_named(site, days, cause):
    site.serve()
    problem = site.gateway("roof").start(**days_from_now(days)).problem()
    assert cause in problem and "set the clock" in problem


def test_a_key_that_does_not_match_the_certificate_is_named(site):
    site.serve()
    gateway = site.gateway("roof")
    shutil.copy(site.dir / "broker/server.key", gateway.folder / "broker/client.key")
    assert "client.key is not the key of" in gateway.start().problem()


@pytest.mark.parametrize("fault", ["hangs", "closes", "is not a broker"])
def test_a_peer_that_fails_on_a_large_client_hello(site, fault):
    """A middlebox in front of the broker forwards a ClientHello only if it is short."""
    site.do("add-subscriber", "admin")
    site.serve()
    held = []

    def middlebox(listener):
        for _ in range(2):
            client, _ = listener.accept()
            hello = client.recv(65536)
            if len(hello) < 1000 and fault != "is not a broker":
                with socket.create_connection(("127.0.0.1", site.port)) as broker:
                    broker.sendall(hello)
                    client.sendall(broker.recv(65536))
            held.append(client) if fault == "hangs" else client.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=middlebox, args=[listener], daemon=True).start()
        options = pqiot_options(listener.getsockname()[1], site.export("admin"))
        stderr = run("pqiot", "subscribe", *options, status=1).stderr
    expected = "a broker with TLS runs" if fault == "is not a broker" else "large ClientHello"
    assert expected in stderr


def test_a_third_party_broker_with_a_password_and_no_collector(site, tmp_path):
    port, password = free_port(), 'sé cr"et'
    run(
        *"openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=theirs -days 365".split(),
        *"-addext subjectAltName=IP:127.0.0.1 -keyout their.key -out their.crt".split(),
        cwd=tmp_path,
    )
    run("mosquitto_passwd", "-c", "-b", "passwords", "ann", password, cwd=tmp_path)
    (tmp_path / "their.conf").write_text(
        f"user root\npassword_file passwords\nlistener {port} 127.0.0.1\n"
        "certfile their.crt\nkeyfile their.key\n"
    )
    theirs = site.program("theirs", "mosquitto", "-c", "their.conf", cwd=tmp_path).start()
    wait_for(lambda: " running" in theirs.stderr())

    gateway = site.gateway("roof")
    shutil.rmtree(gateway.folder / "broker")
    (gateway.folder / "broker").mkdir()
    shutil.copy(tmp_path / "their.crt", gateway.folder / "broker/ca.crt")

    def start(password):
        (gateway.folder / "pqiot.toml").write_text(
            f"radio.port = '/no/bridge'\n[broker]\nhost = '127.0.0.1'\nport = {port}\n"
            f"username = 'ann'\npassword = '{password}'\ncollector = false\n"
        )
        return gateway.start()

    problem = start("not it").problem()
    assert "refused the login" in problem and "not it" not in problem
    gateway.program.stop()

    (tmp_path / "secret").write_text(f"{password}\r\n")
    login = ["--username", "ann", "--password-file", tmp_path / "secret"]
    where = ["--broker", f"127.0.0.1:{port}", "--ca-file", tmp_path / "their.crt"]
    admin = site.program("admin", "pqiot", "subscribe", "--json", *where, *login).start()
    wait_for(lambda: "Subscribed" in admin.stderr())
    start(password).enqueue(3)
    gateway.drain()
    wait_for(lambda: len(admin.lines()) == 3)
    assert problem_messages(gateway.status()) == []
    assert password not in run("pqiot", "config", "check", gateway.folder / "pqiot.toml").stdout


@pytest.mark.parametrize(
    "configuration, words",
    [
        ("clientid_prefixes plant-", ["Not authorized", "the client id pqiot-gateway-"]),
        ("listener {port} 127.0.0.1", ["speaks MQTT without TLS"]),
        ("", ["Connection refused", "its computer answers"]),
    ],
)
def test_the_cause_comes_from_what_the_other_side_did(tmp_path, configuration, words):
    gateway, port = StandaloneGateway(tmp_path / "roof", 'radio.port = "/no/bridge"'), free_port()
    gateway.broker.configure(configuration.format(port=port))
    with gateway.programs:
        gateway.broker.start()
        if "prefixes" not in configuration:
            gateway.broker.port = port
            gateway.configure('radio.port = "/no/bridge"')
        problem = gateway.start().problem()
    assert all(word in problem for word in words) and "password" not in problem, problem
