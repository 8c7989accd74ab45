"""The second boot's gateway joins a site, whose broker runs on this computer."""

import json
import time
from datetime import datetime

import pytest

from emulator import PEER
from emulator.card import BOOT


def test_its_secrets_leave_the_card_and_still_work(member):
    assert "hilltop" not in member.with_card("ls /card")
    blocks = member.card.read_partition(BOOT)
    assert b'ssid = "Barn"' in blocks
    assert not any(
        secret in blocks for secret in (b"PRIVATE KEY", b"battery staple", b"it ignores")
    )
    assert "battery" not in member.ssh("cat /run/pqiot/gateway.toml")
    before = member.ssh("cat /run/pqiot/wpa_supplicant.conf")
    member.ssh("systemctl restart pqiot-settings && test ! -e /run/pqiot/pqiot-errors.txt")
    assert member.ssh("cat /run/pqiot/wpa_supplicant.conf") == before
    assert f"ssid={b'Barn'.hex()}" in before and member.ssh("hostname") == "hilltop\n"


def newest_of_the_shed(status):
    return next(node["newest"] for node in status["nodes"] if node["name"] == "shed")


def test_with_no_clock_it_connects_and_its_readings_are_collected(member, site):
    member.field.do("power shed on")
    # The collector is new to it, and so also gets the readings from before it joined.
    before = member.pqiot("status")["frames"]["stored"]
    status = member.status(lambda status: status["frames"]["stored"] > before)
    member.field.do("power shed off")
    new = newest_of_the_shed(status)["id"]
    [row] = member.wait_until(
        lambda: [row for row in site.stored() if row["id"] == new], "a reading at the collector"
    )
    assert (row["gateway"], row["node"], row["temperature_c"]) == ("hilltop", "shed", "-7.5")
    status = member.status(lambda status: status["queue"]["waiting"] == 0)
    assert status["broker"]["group"] == "X25519MLKEM768"


def test_its_clock_was_only_raised_to_the_floor_so_it_takes_the_collectors_time(member):
    status = member.status(lambda status: status["clock_is_set"])
    assert status["clock_source"] == "collector"
    taken = datetime.fromisoformat(newest_of_the_shed(status)["time"])
    assert taken.timestamp() == pytest.approx(time.time(), abs=600)


def collected_links(site):
    return {row["link"] for row in site.stored("--benchmarks") if row["link"]}


def test_its_run_is_collected(member, site):
    member.wait_until(lambda: collected_links(site), "its run at the collector")


@pytest.mark.long
def test_it_benchmarks_once_more_across_the_network_and_that_run_is_collected_too(member, site):
    def runs():
        return member.ssh("cd /data/results && ls -d *-quick").split()

    before = runs()
    member.with_card('sed -i "/^enabled = false/d" /card/pqiot.toml')
    member.ssh("systemctl stop pqiot-gateway && systemctl restart pqiot-settings")
    member.ssh("systemctl start pqiot-benchmark pqiot-gateway")
    [new] = set(runs()) - set(before)
    run_json = json.loads(member.get(f"{new}/run.json"))
    assert (run_json["outcome"], run_json["failures"]) == ("complete", [])
    assert {series["link"].split()[-1] for series in run_json["connections"]} == {
        f"{PEER}:{site.benchmark_port}"
    }
    member.wait_until(lambda: len(collected_links(site)) == 2, "the new run at the collector")
    member.ssh("systemctl start pqiot-benchmark")
    assert runs() == [*before, new]


def test_without_a_key_ssh_does_not_start(member, site):
    """The test's own connection stays open, and puts the settings back."""
    restart = "systemctl restart pqiot-settings && systemctl restart pqiot-ssh"
    member.with_card(": > /card/pqiot.toml")
    assert ":22 " not in member.ssh(f"{restart} && netstat -ltn")
    site.do("write", "hilltop", site.folder / "again")
    member.copy_to_card(site.folder / "again", then=f"{restart} pqiot-gateway")
    member.wait_until(lambda: ":22 " in member.ssh("netstat -ltn"), "SSH to listen again")
