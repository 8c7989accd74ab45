"""An M4 node as a member of a site. tests/m4 runs its firmware."""

import json
import stat

import pytest

from testbed import Site, run


def test_it_is_added_listed_renewed_and_revoked(site):
    site.do("add-gateway", "roof")
    assert json.loads((site.dir / "site.json").read_text())["version"] == 1
    first = site.m4_node("barn").read_text()
    assert json.loads((site.dir / "site.json").read_text())["version"] == 2
    assert site.listed()["barn", "m4-node"]["state"] == "valid"
    assert stat.S_IMODE((site.folder / "barn.hex").stat().st_mode) == 0o600
    assert first.startswith(":02000004000FEB\n:10800000" + b"PQM4".hex().upper())
    assert "already" in site.do("add-gateway", "Barn", status=2).stderr

    site.serve()
    report = json.loads(run("pqiot", "fleet", site.dir, "--json", status=1).stdout)
    found = {
        each["name"]: (each["kind"], each["problems"][0]["code"]) for each in report["gateways"]
    }
    assert found == {
        "barn": ("m4-node", "m4-node-never-seen"),
        "roof": ("gateway", "gateway-never-seen"),
    }

    site.do("renew", "barn")
    assert site.m4_node("barn").read_text() != first
    assert "Certificates revoked: 1." in site.do("revoke", "barn", "--old").stdout
    assert "Certificates revoked: 1." in site.do("revoke", "barn").stdout
    assert site.listed()["barn", "m4-node"]["state"] == "revoked"


def test_its_identity_overwrites_no_other_file(site):
    other, firmware = site.m4_node("shed"), site.folder / "m4-node.hex"
    firmware.write_text(":0400000000A0012F2C\n:00000001FF\n")
    site.m4_node("barn")
    for target in other, firmware:
        before = target.read_text()
        assert "is not an identity of barn" in site.do("write", "barn", target, status=2).stderr
        assert target.read_text() == before
    assert "such as barn.hex" in site.do("write", "barn", site.folder / "card", status=2).stderr


def test_its_interval_does_not_reach_a_gateway(site):
    site.set("m4", "interval = 5")
    assert "m4" not in (site.gateway("roof").folder / "pqiot.toml").read_text()


@pytest.mark.parametrize("command", ["push", "doctor", "log", "restart"])
def test_it_takes_nothing_through_the_broker(site, command):
    site.m4_node("barn")
    assert "barn is an M4 node" in site.do(command, "barn", status=2).stderr


def test_the_commands_for_radio_nodes_say_that_it_is_none(site):
    site.m4_node("barn")
    site.do("add-gateway", "roof")
    assert "barn is an M4 node" in site.do("remove-node", "roof", "barn", status=2).stderr


@pytest.mark.parametrize("line", ["collector = false", 'password = "my password"'])
def test_settings_that_it_cannot_follow_are_refused(site, line):
    identity = site.m4_node("barn")
    site.set("broker", line)
    assert f"`[broker] {line.split()[0]}" in site.do("write", "barn", identity, status=2).stderr


def test_a_site_whose_signatures_it_lacks_is_refused(tmp_path):
    with Site(tmp_path, "--pki", "ML-DSA-87/ML-DSA-65") as site:
        assert "use ML-DSA-87" in site.do("add-m4-node", "barn", status=2).stderr
        assert not (site.dir / "m4-nodes").exists()
