"""The same card again: from slot B, on a network, with settings saved by Notepad."""

import hashlib
import json
import random
import re
import urllib.error
import urllib.request

import pytest

from devices import DHCP_PORTS
from emulator import Login
from emulator.card import BOOT
from support import tshark


def test_slot_b_boots_read_only_and_no_unit_fails(gateway):
    assert gateway.messages[-1] == "ready: slot B, system running, failed units: none"
    assert "Read-only file system" in gateway.run("touch /etc/x", status=1).stderr
    assert "-03 rauc.slot=B" in gateway.ssh("cat /proc/cmdline")


def test_nothing_is_done_twice(gateway):
    assert "the quick benchmark has run on this image already: 0001-quick" in gateway.messages
    only_once = ("made this", "grew", "copied", "starting")
    assert [message for message in gateway.messages if message.startswith(only_once)] == []


def test_the_image_names_its_base(gateway):
    assert gateway.ssh(". /etc/os-release; echo $PQIOT_BASE").strip() in ("quick", "buildroot")


def test_it_announces_its_name_by_mdns(gateway):
    answer = 'mdns && dns.flags.response == 1 && dns.resp.name == "roof-1.local"'

    def addresses():
        return [found for [found] in tshark(gateway.machine.capture, answer, "dns.a") if found]

    assert gateway.wait_until(addresses, "an mDNS announcement")


def test_the_results_are_served_read_only(gateway, first_boot):
    assert 'href="0001-quick/report.html"' in gateway.get("")
    assert gateway.get("0001-quick/report.html") == first_boot.results.report()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for path, data in (("0001-quick/run.json", b"x"), ("../exported/0001-quick", None)):
        with pytest.raises(urllib.error.HTTPError):
            direct.open(gateway.page_url(path), data, 60)
    with pytest.raises(OSError):
        gateway.get("x" * 100_000)


def test_wifi_is_set_up_for_the_name_as_written(gateway):
    ssid = "Café del Niño".encode()
    key = hashlib.pbkdf2_hmac("sha1", b"correct horse", ssid, 4096, 32)
    lines = gateway.ssh("cat /run/pqiot/wpa_supplicant.conf").split()
    assert {"country=MX", f"ssid={ssid.hex()}", f"psk={key.hex()}"} <= set(lines)


def test_ssh_takes_only_the_given_key(gateway, tmp_path):
    refused = Login(tmp_path / "other").run(gateway.machine, "true", status=255)
    assert "Permission denied (publickey)" in refused.stderr


def test_imagers_time_zone_applies_and_its_file_is_wiped(gateway):
    assert gateway.ssh("date +%z") == "+0530\n"
    assert "user-data" not in gateway.with_card("ls /card")
    assert b"$5$a$hash" not in gateway.card.read_partition(BOOT)


def test_the_console_shows_the_address_and_the_state(gateway):
    line = gateway.wait_for_console("status: address 10.0.2.15 (eth0)")
    assert "; problems: " in line


def test_scp_copies_both_ways(gateway, tmp_path):
    content, scp = (
        random.Random(0).randbytes(200_000),
        ["scp", *gateway.login.flags(gateway.machine)],
    )
    (tmp_path / "Año 1").write_bytes(content)
    remote = "root@127.0.0.1:/tmp/Año 1"
    for paths in ([tmp_path / "Año 1", remote], [remote, tmp_path / "back"]):
        done = gateway.machine.supervise([*scp, *paths], "scp")
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "back").read_bytes() == content
    assert gateway.ssh("echo /tmp/A*") == "/tmp/Año 1\n"


def test_the_selftest_finds_what_virt_lacks_of_a_pi_and_writes_a_report(gateway):
    gateway.ssh("/usr/libexec/pqiot/start-watchdog")
    assert gateway.ssh("systemctl show --value -p RuntimeWatchdogUSec") == "1min\n"
    checks = gateway.pqiot("selftest", status=1, stall_timeout=300)
    verdicts = {check["name"]: check["verdict"] for check in checks}
    for verdict, names in {
        "ok": ["ethernet", "usb serial", "slots", "emulated link"],
        "warning": ["board", "benchmark"],
        "failed": ["wifi", "led", "cpu frequency", "watchdog", "cycles"],
    }.items():
        assert {verdicts[name] for name in names} == {verdict}, checks
    report = gateway.ssh("cat /tmp/pqiot-selftest.txt")
    assert "driver: leds-gpio" in report and "Booting Linux" in report
    assert "Café del Niño" in report and "correct horse" not in report


def test_only_the_documented_ports_listen(gateway):
    tcp, udp = gateway.listening_ports()
    assert tcp == {"127.0.0.1:8883", "0.0.0.0:22", ":::22", ":::80"}
    assert udp - DHCP_PORTS == {5353}


def test_the_doctor_finds_what_an_emulated_testbed_lacks_and_its_bundle_has_no_secret(gateway):
    output = gateway.ssh("pqiot doctor --json --bundle /tmp/support.txt", status=None)
    verdicts = {check["name"]: check["verdict"] for check in json.loads(output)}
    assert [verdicts[name] for name in ("settings", "services", "storage")] == ["ok"] * 3, output
    assert verdicts["updates"] == "ok"
    assert verdicts["supply"] == "unknown"  # virt has no undervoltage sensor
    bundle = gateway.ssh("cat /tmp/support.txt")
    assert "ready: slot B" in bundle and "PQIOT_BASE" in bundle
    keys = gateway.ssh("cat /identity/gateway/nodes.toml /run/pqiot/wpa_supplicant.conf")
    secrets = re.findall(r"(?:key = .|psk=)([0-9a-f]{32,})", keys)
    assert len(secrets) >= 2
    assert [text for text in [*secrets, "correct horse", "PRIVATE KEY"] if text in bundle] == []


def test_with_no_signing_certificate_it_takes_no_update(gateway):
    refused = gateway.run("pqiot update install /etc/hosts", status=2)
    assert "has no signing certificate" in refused.stderr


def test_the_local_broker_requires_a_certificate_and_the_hybrid_group(gateway):
    where = "cd /identity/local && "
    publish = where + "mosquitto_pub -h localhost -p 8883 --cafile ca.crt -t t -m m -q 1"
    gateway.ssh(f"{publish} --cert client.crt --key client.key")
    assert gateway.run(publish, status=None).returncode != 0
    connect = (
        where + "openssl s_client -brief -connect 127.0.0.1:8883 -cert client.crt -key client.key"
    )
    assert "group: X25519MLKEM768" in gateway.run(connect).stderr
    assert "handshake failure" in gateway.run(f"{connect} -groups x25519", status=1).stderr
    chain = gateway.run(connect.replace("-brief", "-showcerts")).stdout
    assert chain.count("BEGIN CERTIFICATE") == 1, "the root CA is not sent"


def test_the_local_broker_sets_its_damaged_file_aside_and_starts(gateway):
    gateway.assert_broker_survives_a_damaged_file(
        lambda: "mosquitto.db.damaged" in gateway.ssh("pqiot status", status=None)
    )


def test_an_interrupted_run_gets_its_report_and_reaches_the_card(gateway):
    gateway.ssh(
        "cd /data/results && cp -a 0001-quick 0002-quick && rm 0002-quick/report.html"
        ' && sed -i s/\\"complete\\"/\\"running\\"/ 0002-quick/run.json'
        " && systemctl start pqiot-benchmark pqiot-export"
    )
    assert (
        json.loads(gateway.with_card("cat /card/results/0002-quick/run.json"))["outcome"]
        == "interrupted"
    )
    assert "was interrupted" in gateway.get("0002-quick/report.html")


def test_a_mistake_is_named_on_the_card_and_the_last_good_settings_stay(gateway):
    gateway.with_card(
        "cat > /card/pqiot.toml.txt", input='[gateway]\nname = "x"\n[wifi]\nssid = "y"\n'
    )
    assert gateway.ssh("systemctl restart pqiot-settings && hostname") == "roof-1\n"
    note = gateway.with_card("cat /card/pqiot-errors.txt")
    assert "pqiot.toml.txt, line 4: [wifi] ssid needs `country`" in note
