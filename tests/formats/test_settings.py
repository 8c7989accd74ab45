"""pqiot.toml 1, nodes.toml 1 and site.json 1."""

import hashlib
import json
import shutil
from datetime import datetime, timezone

import pytest
import tomllib

from formats.device_root import DeviceRoot
from formats.released import KEY_ID, SAMPLES, assert_includes, load_json
from support import pqiot_json
from testbed import Site, faked_clock, run

# What a file means by leaving a setting out.
DEFAULTS = {
    "gateway": {"name": "pqiot", "queue": 4_500_000},
    "broker": None,
    "wifi": None,
    "benchmark": {"enabled": True, "profile": "paper"},
    "ssh": {"authorized_keys": []},
    "web": {"enabled": True, "readings": False},
    "radio": {"band": None, "channel": 0, "network": 1, "power": 10, "interval": 60, "port": None},
    "home_assistant": {"discovery": False, "topics_by_gateway": False},
    "server": {"extra_groups": []},
    "collector": {"retention_days": None, "page": "127.0.0.1:8080"},
}
SITE_DEFAULTS = DEFAULTS | {
    "broker": {"host": "127.0.0.1", "port": 8883, "collector": True, "implementation": "openssl"},
}
MASK = "********"


def check(name):
    return pqiot_json("config", "check", SAMPLES / "settings-1" / name)


def test_every_setting_keeps_its_value():
    expected = tomllib.loads((SAMPLES / "settings-1/every-setting.toml").read_text())
    assert sum(map(len, expected.values())) == 30
    expected["wifi"]["password"] = expected["broker"]["password"] = MASK
    assert_includes(check("every-setting.toml"), expected)


def test_a_device_uses_both_passwords(tmp_path):
    """`pqiot config check` masks them, so their values show only in a device's files."""
    root = DeviceRoot(tmp_path)
    root.write("card/pqiot.toml", (SAMPLES / "settings-1/every-setting.toml").read_bytes())
    root.pqiot("device", "settings")
    assert (tmp_path / "identity/gateway/broker-password").read_text() == "broker placeholder"
    psk = hashlib.pbkdf2_hmac("sha1", b"wifi placeholder", "Café del Niño".encode(), 4096, 32)
    assert f"psk={psk.hex()}" in (tmp_path / "run/pqiot/wpa_supplicant.conf").read_text()


@pytest.mark.parametrize(
    "name, expected",
    [
        ("card-template.toml", DEFAULTS),
        ("broker-template.toml", DEFAULTS),
        ("site-template.toml", SITE_DEFAULTS),
    ],
)
def test_a_template_gives_the_released_defaults(name, expected):
    assert_includes(check(name), expected)


def test_the_settings_that_a_site_gave_a_gateway_keep_their_values():
    expected = SITE_DEFAULTS | {
        "gateway": {"name": "roof", "queue": 4_500_000},
        "wifi": {"ssid": "Café del Niño", "password": MASK, "country": "MX"},
        "radio": {"band": 868, "channel": 1, "network": 2, "power": 7, "interval": 10},
    }
    assert_includes(check("gateway-of-a-site.toml"), expected)


@pytest.mark.parametrize("member", ["gateways/roof", "broker"])
def test_a_members_own_file_is_checked_with_the_sites(tmp_path, member):
    site = Site(tmp_path)
    site.do("add-gateway", "roof")
    host = pqiot_json("config", "check", site.dir / "pqiot.toml")["broker"]["host"]
    own = site.dir / member / "pqiot.toml"
    own.write_text("[broker]\nport = 8885\nbatch_seconds = 300\n")
    expected = {"broker": {"host": host, "port": 8885, "batch_seconds": 300}}
    assert_includes(pqiot_json("config", "check", own), expected)


def test_nodes_toml_gives_each_name_address_and_key(tmp_path):
    shutil.copy(SAMPLES / "nodes-1.toml", tmp_path / "nodes.toml")
    other_key_id = hashlib.sha256(b"pqiot key id" + b"\xff" * 16).hexdigest()[:16]
    expected = [
        {"name": "barn-2", "address": 200, "key_id": other_key_id},
        {"name": "shed", "address": 9, "key_id": KEY_ID},
    ]
    assert_includes(pqiot_json("node", "list", "--dir", tmp_path), expected)


def test_site_json_is_listed_and_loses_nothing_when_the_site_changes(tmp_path):
    """The sample is put into a new site, which supplies the keys."""
    released, clock = load_json("site-1.json"), faked_clock(FAKETIME="@2027-01-15 12:00:00")
    # The sample takes the place of this site's index, of which no copy may remain.
    elsewhere = clock | {"XDG_STATE_HOME": tmp_path / "state"}
    site = Site(tmp_path, "--pki", released["pki"], env=elsewhere)
    site.do("add-gateway", "cellar", "roof", env=elsewhere)
    shutil.copy(SAMPLES / "site-1.json", site.dir / "site.json")

    states = ["valid", "valid", "revoked", "renewed, still valid", "valid", "valid"]
    expected = [
        {
            "name": entry["name"],
            "role": entry["role"],
            "serial": entry["serial"],
            "expires": f"{datetime.fromtimestamp(entry['expires'], timezone.utc):%FT%TZ}",
            "state": state,
        }
        for entry, state in zip(released["certificates"], states, strict=True)
    ]
    listed = json.loads(site.do("list", "--json", env=clock).stdout)
    members = [row for row in listed if row["name"] not in ("ca", "crl", "signing")]
    assert_includes(members, expected)

    site.do("add-subscriber", "new", env=clock)
    rewritten = json.loads((site.dir / "site.json").read_text())
    assert rewritten["certificates"].pop()["name"] == "new"
    assert_includes(rewritten, released)
    crl = run("openssl", "crl", "-text", "-noout", "-in", site.dir / "crl.pem").stdout
    assert crl.count("Serial Number") == 1 and released["certificates"][2]["serial"] in crl
    certificate = site.export("new", env=clock) / "client.crt"
    text = run("openssl", "x509", "-text", "-in", certificate).stdout
    assert "Public Key Algorithm: ML-DSA-44" in text


def test_site_json_with_an_m4_node_is_listed(tmp_path):
    site = Site(tmp_path, env={"XDG_STATE_HOME": tmp_path / "state"})
    shutil.copy(SAMPLES / "site-2.json", site.dir / "site.json")
    stored = json.loads((SAMPLES / "site-2.json").read_text())["certificates"][-1]
    assert site.listed()["barn", "m4-node"]["serial"] == stored["serial"]
