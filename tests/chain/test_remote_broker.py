"""`--broker`, against a Mosquitto that the test starts."""

import pytest

from emulator import free_port
from support import bench


def connect(tmp_path, port, algorithms, *options, status):
    return bench(
        tmp_path / "out",
        *f"--suite handshake --iterations 2 --algorithms {algorithms}".split(),
        *["--broker", f"127.0.0.1:{port}", *options],
        cwd=tmp_path,
        status=status,
    )


def test_a_group_that_the_broker_lacks_fails_and_never_falls_back(tmp_path, broker):
    with broker("lightsaber:x25519") as port:
        results = connect(
            tmp_path, port, "LightSaber,ML-KEM-768", "--ca-file", "test.crt", status=1
        )
    assert results.column("algorithm") == {"LightSaber"}
    assert all(
        "does not offer this group" in failure["reason"] for failure in results.run["failures"]
    )
    assert {
        (connection["link"], connection["pki"], connection["group"])
        for connection in results.run["connections"]
    } == {(f"lo to 127.0.0.1:{port}", "Ed25519/Ed25519", "lightsaber")}


def test_a_client_certificate_is_accepted(tmp_path, broker):
    options = "--ca-file test.crt --cert test.crt --key test.key".split()
    with broker("X25519MLKEM768", settings="require_certificate true") as port:
        results = connect(tmp_path, port, "X25519MLKEM768", *options, status=0)
    assert len(results.values(metric="time")) == 4


@pytest.mark.parametrize(
    "setup, options, named",
    [
        ({}, "", "certificate is not trusted"),
        ({"name": "DNS:elsewhere"}, "--ca-file test.crt", "for another name"),
        ({"settings": "require_certificate true"}, "--ca-file test.crt", "client certificate"),
    ],
)
def test_a_broker_that_cannot_be_used_gives_no_figures(tmp_path, broker, setup, options, named):
    with broker("x25519", **setup) as port:
        results = connect(tmp_path, port, "X25519", *options.split(), status=1)
    assert results.samples == []
    assert [named in failure["reason"] for failure in results.run["failures"]] == [True, True], (
        results.stderr
    )


def test_a_closed_port_is_reported(tmp_path):
    assert "cannot reach" in connect(tmp_path, free_port(), "X25519", status=1).stderr
