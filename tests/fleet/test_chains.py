"""Which certificates each end sends in a handshake."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.admission import s_client_command
from perf.connections import relay
from testbed import Programs, pqiot_options, run


def test_a_sites_full_handshake_has_no_root_and_takes_at_most_21_500_bytes(site):
    site.do("add-gateway", "roof")
    site.serve()
    files = site.export("roof")
    shown = run(*s_client_command(site.port, files), "-showcerts", input="").stdout
    assert shown.count("BEGIN CERTIFICATE") == 1 and "Verification: OK" in shown

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        count = pool.submit(relay, listener, site.port)
        options = pqiot_options(listener.getsockname()[1], files)
        client = site.program("client", "pqiot", "subscribe", *options).start()
        assert client.wait_for_output("Subscribed").stop() == 0
        assert 20_000 < count.result() <= 21_500


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """A folder with a root, two CAs below it and a leaf, and a broker that is its own CA."""
    folder = tmp_path_factory.mktemp("pki")
    issuers = {"root": None, "upper": "root", "lower": "upper", "leaf": "lower", "broker": None}
    for name, issuer in issuers.items():
        run(
            *f"openssl req -x509 -newkey ed25519 -noenc -subj /CN={name} -days 2".split(),
            *f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt".split(),
            *(["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else []),
            cwd=folder,
        )
    return folder


@pytest.mark.parametrize(
    "in_client_crt, in_ca_crt, sent",
    [
        ("leaf", "broker root upper lower", "leaf lower upper"),
        ("leaf", "broker upper lower", "leaf lower upper"),
        ("leaf lower upper", "broker root", "leaf lower upper"),
        ("leaf lower upper root", "broker", "leaf lower upper root"),
        ("broker", "broker", "broker"),
    ],
)
def test_a_client_sends_its_intermediate_cas_and_a_root_only_from_its_own_file(
    pki, tmp_path, in_client_crt, in_ca_crt, sent
):
    def pems(names):
        return [(pki / f"{name}.crt").read_text() for name in names.split()]

    (tmp_path / "client.crt").write_text("".join(pems(in_client_crt)))
    (tmp_path / "client.key").symlink_to(pki / f"{in_client_crt.split()[0]}.key")
    (tmp_path / "ca.crt").write_text("".join(pems(in_ca_crt)))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "broker.crt", pki / "broker.key")
    tls.load_verify_locations(cadata="".join(pems("root broker")))
    tls.verify_mode = ssl.CERT_REQUIRED

    with socket.create_server(("127.0.0.1", 0)) as listener, Programs(tmp_path) as programs:
        listener.settimeout(60)
        options = pqiot_options(listener.getsockname()[1], tmp_path)
        programs.program("client", "pqiot", "subscribe", *options).start()
        with tls.wrap_socket(listener.accept()[0], server_side=True) as connection:
            chain = connection.get_unverified_chain()
    assert chain == [ssl.PEM_cert_to_DER_cert(pem) for pem in pems(sent)]
