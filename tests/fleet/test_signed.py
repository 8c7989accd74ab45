"""`pqiot site sign` and `push` on the admin's computer. Image tests cover the devices."""

import json

import pytest

import bundles
from support import TOP
from testbed import Site, mosquitto_client, run, wait_for


@pytest.fixture(scope="module")
def unsigned(tmp_path_factory):
    return bundles.small(tmp_path_factory.mktemp("bundle"), "rpi3")


def test_rauc_takes_a_signed_bundle_from_its_own_site_only(site, unsigned, tmp_path):
    signed = tmp_path / "signed.raucb"
    assert "9.9+small for pqiot-rpi3" in site.do("sign", unsigned, "--out", signed).stdout

    def rauc(site, bundle):
        images = (TOP / "overlay/common/etc/rauc/system.conf").read_text()
        conf = tmp_path / "system.conf"
        conf.write_text(images.replace("/run/pqiot/", f"{site.dir}/"))
        return run("rauc", "info", "--conf", conf, bundle, status=None)

    assert rauc(site, signed).returncode == 0, rauc(site, signed).stderr
    assert rauc(site, unsigned).returncode == rauc(Site(tmp_path / "other"), signed).returncode == 1
    before = signed.read_bytes()
    site.do("sign", unsigned, "--out", signed, status=2)
    assert signed.read_bytes() == before


def test_a_damaged_bundle_is_not_signed(site, unsigned, tmp_path):
    for name, (content, cause) in bundles.damaged(unsigned).items():
        (tmp_path / name).write_bytes(content)
        assert cause in site.do("sign", tmp_path / name, "--out", tmp_path / "out", status=2).stderr
    run("truncate", "--size", "1T", tmp_path / "empty")
    assert (
        "640 MiB" in site.do("sign", tmp_path / "empty", "--out", tmp_path / "out", status=2).stderr
    )
    assert not (tmp_path / "out").exists()


def test_an_order_waits_on_the_broker_which_cannot_read_it(site, unsigned):
    site.set("wifi", 'ssid = "barn"\npassword = "correct horse"\ncountry = "DE"')
    site.do("add-gateway", "roof", "unwritten")
    site.do("add-subscriber", "observer")
    site.do("write", "roof", site.folder / "roof")
    site.serve()
    assert "site write" in site.do("push", "unwritten", status=2).stderr
    update = ["--update", "http://127.0.0.1/x.raucb", "--bundle", unsigned]
    assert "not signed by this site" in site.do("push", "roof", *update, status=2).stderr

    [row] = json.loads(site.do("push", "--wait", 0, "--json").stdout)
    assert (row["name"], row["outcome"]) == ("roof", "waiting")
    site.do("push", "--check", status=1)
    client = mosquitto_client("mosquitto_sub", site.port, site.export("observer"))
    listen = [*client, "-C", 1, "-F", "%x"]
    order = bytes.fromhex(wait_for(lambda: run(*listen, "-t", "pqiot/roof/settings").stdout))
    assert len(order) > 10_000
    assert not any(secret in order for secret in (b"correct horse", b"barn", b"PRIVATE KEY"))
