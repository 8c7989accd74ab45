"""Which of a site's devices get which settings of [network]."""

from support import pqiot_json


def written(site, name):
    site.do("write", name, site.folder / name)
    return pqiot_json("config", "check", site.folder / name / "pqiot.toml")["network"]


def test_the_sites_servers_are_for_its_gateways_and_the_broker_has_its_own(site):
    site.set("network", "dns = '192.0.2.1'")
    site.do("add-gateway", "roof")
    assert [written(site, name)["dns"] for name in ("roof", "broker")] == [["192.0.2.1"], []]
    (site.dir / "broker/pqiot.toml").write_text("network.time_servers = 'ntp.example'")
    assert written(site, "broker")["time_servers"] == ["ntp.example"]


def test_one_address_for_every_gateway_is_refused(site):
    site.do("add-gateway", "roof")
    site.set("network", "address = '192.0.2.2/24'")
    said = site.do("write", "roof", site.folder / "roof", status=2).stderr
    assert "would give every gateway the same address" in said
