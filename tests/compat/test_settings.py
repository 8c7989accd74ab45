"""A device's stored settings, which the release in the other slot reads after a rollback."""

import re

from formats.device_root import DeviceRoot
from formats.released import SAMPLES, assert_includes
from support import pqiot_json

RELEASED_SETTINGS = SAMPLES / "settings-1/every-setting.toml"
# A value for each setting that the released program does not know.
NEW_SETTINGS = {
    ("benchmark", "runs"): '[{ profile = "quick" }]',
    ("broker", "batch_seconds"): "300",
    ("broker", "client_id"): '"plant-7"',
    ("gateway", "m4_ports"): '["/dev/ttyACM0"]',
    ("gateway", "timezone"): '"UTC"',
    ("m4", "interval"): "30",
    ("network", "interface"): '"wifi"',
    ("network", "address"): '"192.0.2.2/24"',
    ("network", "router"): '"192.0.2.1"',
    ("network", "dns"): '"192.0.2.1"',
    ("network", "time_servers"): '"192.0.2.1"',
    ("network", "mtu"): "1280",
    ("radio", "mode"): '"slow"',
    ("wifi", "fallback"): '[{ ssid = "Shed", password = "correct horse" }]',
}


def with_new_settings():
    text = RELEASED_SETTINGS.read_text().replace("collector = false", "collector = true")
    text += "[m4]\n[network]\n"
    for (section, key), value in NEW_SETTINGS.items():
        text = text.replace(f"[{section}]\n", f"[{section}]\n{key} = {value}\n")
    return text


def keys(settings):
    sections = {name: section for name, section in settings.items() if isinstance(section, dict)}
    return {(name, key) for name, section in sections.items() for key in section}


def test_the_released_program_reads_what_the_new_one_stored(install, tmp_path):
    root, card = DeviceRoot(tmp_path), tmp_path / "card/pqiot.toml"
    stored, in_use = tmp_path / "identity/pqiot.toml", tmp_path / "run/pqiot/gateway.toml"
    install("new")
    card.write_text(with_new_settings())
    everything = pqiot_json("config", "check", card)
    root.pqiot("device", "settings")
    before = pqiot_json("config", "check", in_use)
    assert "correct horse" not in "".join(re.findall(r"(?m)^#.*", stored.read_text()))

    install("released")
    understood = pqiot_json("config", "check", stored)
    assert keys(everything) - keys(understood) == NEW_SETTINGS.keys()
    assert_includes(everything, understood)
    # The card's own file has the new keys too, so the boot falls back on the stored one.
    in_use.unlink()
    root.pqiot("device", "settings", status=None)
    assert_includes(before, pqiot_json("config", "check", in_use))

    install("new")
    card.unlink()
    root.pqiot("device", "settings")
    assert pqiot_json("config", "check", in_use) == before
    assert before["broker"]["batch_seconds"] == 300
