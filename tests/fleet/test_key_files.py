"""Certificates and keys as people really bring them, in a gateway's folder and on a card."""

import shutil

import pytest

from formats.device_root import DeviceRoot
from testbed import Site, run


def as_a_cloud_names_them(keys):
    names = "AmazonRootCA1.pem device-certificate.pem.crt device-private.pem.key".split()
    for old, new in zip(("ca.crt", "client.crt", "client.key"), names):
        (keys / old).rename(keys / new)


def openssl(line):
    def change(keys):
        run("openssl", *line.split(), "-out", "new", cwd=keys)
        (keys / "new").rename(keys / line.split()[2])

    return change


def copy(source, target):
    return lambda keys: shutil.copy(keys / source, keys / target)


CASES = {
    "misnamed": (as_a_cloud_names_them, ["AmazonRootCA1.pem", "device-private.pem.key", "ca.crt"]),
    "passphrase": (
        openssl("pkey -in client.key -aes256 -passout pass:x"),
        ["has a passphrase", "openssl pkey"],
    ),
    "der": (openssl("x509 -in client.crt -outform DER"), ["client.crt", "DER"]),
    "public key": (openssl("pkey -in client.key -pubout"), ["client.key", "public key"]),
    "certificate as key": (copy("client.crt", "client.key"), ["client.key", "a certificate"]),
    "key as CA": (copy("client.key", "ca.crt"), ["ca.crt", "private key"]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cause_is_named_as_they_are_taken_in_and_as_they_are_used(site, tmp_path, case):
    change, words = CASES[case]
    site.serve()
    gateway, device = site.gateway("roof"), DeviceRoot(tmp_path / "root")
    change(gateway.folder / "broker")
    shutil.copytree(gateway.folder, device.path / "card", dirs_exist_ok=True)
    device.pqiot("device", "settings")
    for message in ((device.path / "card/pqiot-errors.txt").read_text(), gateway.start().problem()):
        assert [word for word in words if word not in message] == [], message
    assert not (device.path / "identity/gateway/broker/client.key").exists()


def test_a_ca_file_with_no_root_is_not_taken_in(site, tmp_path):
    device = DeviceRoot(tmp_path / "root")
    device.write("card/broker/ca.crt", (site.dir / "broker/server.crt").read_bytes())
    device.pqiot("device", "settings")
    assert "not the root CA" in (device.path / "card/pqiot-errors.txt").read_text()


def test_another_cas_revocation_list_is_a_problem_and_a_new_ca_ends_the_old_list(site, tmp_path):
    other = Site(tmp_path / "other")
    gateway, device = site.gateway("roof"), DeviceRoot(tmp_path / "root")
    site.do("write", "roof", device.path / "card")
    device.pqiot("device", "settings")
    shutil.copy(other.dir / "crl.pem", gateway.folder / "broker")
    gateway.start().status(lambda status: "none of the CAs in ca.crt" in str(status["problems"]))

    device.write("card/broker/ca.crt", (other.dir / "ca.crt").read_bytes())
    device.pqiot("device", "settings")
    assert not (device.path / "card/pqiot-errors.txt").exists()
    assert not (device.path / "identity/gateway/broker/crl.pem").exists()
