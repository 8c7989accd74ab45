"""An order, an update that is rolled back, and one that is kept. Each test continues from the one
before. The card's own boot script chooses each slot."""

import json
import os

import pytest

import bundles
from boot.slots import add_unit_to_slot, change_file, pose_as
from emulator.arm import BOOTARGS
from emulator.card import CARD_BYTES, DATA, KERNEL_A
from support import Results
from testbed import run

# raspi3b has no network, so a test cannot log in there. This unit takes one measurement instead.
SHORT_BENCHMARK = b"""[Unit]
RequiresMountsFor=/data
Before=pqiot-export.service
[Service]
Type=oneshot
ExecStart=pqiot bench --suite cpu --algorithms X25519 --iterations 3 --out /data/results/0009-pi
ExecStart=cp /sys/class/leds/ACT/trigger /data/led-triggers
ExecStart=sync
"""


def test_an_order_brings_settings_and_a_renewed_certificate(member, site):
    site.set("radio", "power = 7")
    site.do("renew", member.name)
    outcome, detail = member.push()
    assert outcome == "applied" and "runs with the new settings and keys" in detail
    assert "power = 7" in member.ssh("cat /run/pqiot/gateway.toml")


def test_an_ordered_update_that_does_not_boot_is_rolled_back(member, site, first_boot, tmp_path):
    member.publish_bundle(bundles.small(tmp_path, "rpi3"), "no-kernel.raucb")
    member.order_update("no-kernel.raucb")
    member.wait_for_console("the next boot tries slot A")
    member.wait_for_shutdown()
    member.fail_both_trial_boots("A")

    member.boot("B")
    assert member.slots() == ("B", "bad", "good", "rolled-back")
    assert member.final_receipt()[0] == "undone"
    member.wait_until(lambda: "update-rolled-back" in member.problems(), "the fleet's warning")
    assert "power = 7" in member.ssh("cat /run/pqiot/gateway.toml")
    assert member.get("0001-quick/report.html") == first_boot.results.report()
    before = len(site.stored())
    member.field.do("power shed on")
    member.wait_until(lambda: len(site.stored()) > before, "a new reading at the collector")
    member.field.do("power shed off")


def test_the_admin_gets_its_report_and_the_warnings_of_an_earlier_boot(member):
    checks = json.loads(member.ask("doctor", "--json"))
    assert "update-rolled-back" in [check["code"] for check in checks]
    assert "connected to" in member.ask("log", "--lines", 5000)
    warnings = member.ask("log", "--warnings", "--lines", 5000)
    assert warnings.count("has booted") == 3, warnings


def remove_red_led(tree):
    """It is on a chip that QEMU lacks, and its driver would give up the green LED with it."""
    run("fdtput", "--remove", tree, "/leds/led-pwr")


@pytest.fixture(scope="module")
def updated(member, image):
    """The gateway after an update, and the trial boot on raspi3b from U-Boot on."""
    member.publish_bundle(image.with_suffix(".raucb"), "good.raucb")
    # raspi3b has no network and no bridge, so the gateway must have neither before.
    install = f"pqiot update install {member.url('good.raucb')}"
    assert "tries slot A" in member.ssh(f"systemctl stop pqiot-gateway && {install}", status=None)
    member.wait_for_shutdown()

    member.field.do("speed 0")  # no board is connected to raspi3b
    add_unit_to_slot(member.card, KERNEL_A, SHORT_BENCHMARK)
    pose_as(member.card, "3-b-plus")
    change_file(member.card, KERNEL_A, "bcm2837-rpi-3-b-plus.dtb", remove_red_led)
    os.truncate(member.card.path, 2 * CARD_BYTES)
    member.boot("A", on_raspberry_pi=True)
    member.cut_power()
    return member


def test_an_update_boots_on_the_pi_and_is_kept_with_no_network_if_it_had_none(updated):
    assert "pqiot.trial" in updated.wait_for_console(BOOTARGS)
    assert "slot A is healthy, and is kept" in updated.messages
    assert "FAILED" not in updated.machine.log.read_text(errors="replace")
    assert any("this gateway is hilltop" in message for message in updated.messages)


def test_on_the_pi_the_watchdogs_driver_and_the_leds_triggers_are_there(updated):
    assert "the hardware watchdog stays off in the emulator" in updated.messages
    triggers = updated.card.read_ext4(DATA, "led-triggers").decode()
    assert {"heartbeat", "timer", "default-on"} <= {word.strip("[]") for word in triggers.split()}


def test_on_the_pi_the_data_partition_grows_to_fill_a_larger_sd_card(updated):
    assert sum(updated.card.partition(DATA)) == 2 * CARD_BYTES


def test_a_result_from_the_emulated_pi_says_that_it_was_emulated(updated, tmp_path):
    updated.card.copy_out("results/0009-pi", tmp_path / "results")
    results = Results(tmp_path / "results")
    assert results.run["machine"]["board"] == "Raspberry Pi 3 Model B+"
    assert results.run["conditions"]["emulated"]
    assert results.rows(metric="time") and results.rows(metric="cycles") == []
    assert "This run was emulated" in results.report()


def test_the_next_boot_takes_the_new_slot_and_is_no_trial(updated):
    updated.power_on(on_raspberry_pi=True)
    arguments = updated.wait_for_console(BOOTARGS).split()
    assert "rauc.slot=A" in arguments and "pqiot.trial" not in arguments
