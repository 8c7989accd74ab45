"""Wi-Fi, between mac80211_hwsim's radios. Two are hostapd's, in a namespace of the guest."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

LIBRARIES = "/run/ap/aarch64-linux-gnu"
# Debian's programs run on either base with Debian's own libraries.
AS_ACCESS_POINT = f"ip netns exec ap {LIBRARIES}/ld-linux-aarch64.so.1 --library-path {LIBRARIES}"
SSID, PASSWORD = 'Café "Niño"', 'correct "horse" \\ #é'
WPA = f"wpa=2\nrsn_pairwise=CCMP\nwpa_passphrase={PASSWORD}\n"
KINDS = {
    "open": "",
    "WPA2": f"{WPA}wpa_key_mgmt=WPA-PSK",
    "hidden": f"{WPA}wpa_key_mgmt=WPA-PSK\nignore_broadcast_ssid=1",
    "mixed": f"{WPA}wpa_key_mgmt=WPA-PSK SAE\nieee80211w=1\nsae_require_mfp=1",
    "WPA3": f"{WPA}wpa_key_mgmt=SAE\nieee80211w=2",
    "WPA3 with hash-to-element": f"{WPA}wpa_key_mgmt=SAE\nieee80211w=2\nsae_pwe=1",
}


@pytest.fixture(scope="module", autouse=True)
def radios(devices, pytestconfig, tmp_path_factory):
    """Access point N has the radio wlanN, and the network 10.N.0.0/24."""
    gateway, root = devices[0], Path(pytestconfig.getoption("--access-point"))
    folder = tmp_path_factory.mktemp("guest") / "ap"
    unused = shutil.ignore_patterns("gconv", "engines-3", "ossl-modules")
    shutil.copytree(root / "usr/lib/aarch64-linux-gnu", folder / "aarch64-linux-gnu", True, unused)
    for program in ("sbin/hostapd", "bin/busybox"):
        shutil.copy(root / "usr" / program, folder)
    gateway.ssh("true")
    gateway.unpack(folder, "tar -xC /run")
    gateway.ssh("modprobe mac80211_hwsim radios=3 && ip netns add ap")
    for number in (1, 2):
        guest = f"10.{number}.0.2"
        dhcp = f"interface wlan{number}\nstart {guest}\nend {guest}\nlease_file /dev/null\n"
        gateway.ssh(
            f"iw phy phy{number} set netns name ap && cat >/run/ap/dhcp-{number}"
            f" && ip -n ap address add 10.{number}.0.1/24 dev wlan{number}",
            input=dhcp,
        )


def stop_access_point(gateway, number):
    gateway.ssh(f"systemctl stop hostapd-{number} dhcp-{number}", status=None)


def start_access_point(gateway, number, ssid, kind):
    stop_access_point(gateway, number)
    start = f"systemd-run --collect --unit=%s-{number} {AS_ACCESS_POINT} /run/ap/%s"
    text = f"interface=wlan{number}\nhw_mode=g\nchannel=6\nssid={ssid}\n{KINDS[kind]}\n"
    hostapd = start % ("hostapd", f"hostapd /run/ap/conf-{number}")
    gateway.ssh(f"cat >/run/ap/conf-{number} && {hostapd}", input=text)
    gateway.wait_for(f"ip -n ap link show wlan{number} | grep 'state UP'")
    gateway.ssh(start % ("dhcp", f"busybox udhcpd -f /run/ap/dhcp-{number}"))


def configure(gateway, more="", **settings):
    gateway.ssh("systemctl stop pqiot-wifi")
    gateway.wait_for("! ip -4 address show wlan0 | grep inet")
    lines = [f"wifi.{key} = {json.dumps(value)}" for key, value in settings.items()]
    gateway.configure("\n".join([*lines, 'wifi.country = "MX"', more]))
    gateway.ssh("systemctl start pqiot-wifi")


def assert_joins(gateway, number, host=2):
    gateway.wait_for(f"ping -c 1 -W 2 -I 10.{number}.0.{host} 10.{number}.0.1")


@pytest.mark.parametrize("kind", KINDS)
def test_it_joins_each_kind_of_network_with_the_same_settings(gateway, kind):
    start_access_point(gateway, 1, SSID, kind)
    configure(gateway, ssid=SSID, **({} if kind == "open" else {"password": PASSWORD}))
    assert_joins(gateway, 1)
    assert "Power save: off" in gateway.ssh("iw dev wlan0 get power_save")


def test_imagers_key_joins_a_mixed_network_with_a_static_address(gateway):
    start_access_point(gateway, 1, SSID, "mixed")
    key = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), SSID.encode(), 4096, 32).hex()
    static = 'network = { interface = "wifi", address = "10.1.0.77/24" }'
    configure(gateway, static, ssid=SSID, password=key)
    assert_joins(gateway, 1, host=77)


def test_it_prefers_its_first_network_and_falls_back_to_another(gateway):
    start_access_point(gateway, 1, "first", "WPA2")
    start_access_point(gateway, 2, "third", "hidden")
    third = f'{{ ssid = "third", password = {json.dumps(PASSWORD)} }}'
    configure(
        gateway,
        f'wifi.fallback = [{{ ssid = "absent" }}, {third}]',
        ssid="first",
        password=PASSWORD,
    )
    assert_joins(gateway, 1)
    assert "horse" not in gateway.with_card("cat /card/pqiot.toml")
    stop_access_point(gateway, 1)
    assert_joins(gateway, 2)
