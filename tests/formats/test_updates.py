"""updates.json 1, and the boot state in U-Boot's form and in GRUB's."""

import json
import shutil

import pytest

from formats.device_root import DeviceRoot
from formats.released import SAMPLES, assert_includes

DIGEST = "8ed73518a6faaef3030200b114b0fe7d7984f7d60218c0d23bc7c5973e1d795f"
BOARDS = {"u-boot": "rpi3", "grub": "broker"}

pytestmark = pytest.mark.parametrize("bootloader", BOARDS)


def boot_state(bootloader, name):
    return (SAMPLES / f"boot-state/{bootloader}-{name}.bin").read_bytes()


@pytest.fixture
def device(tmp_path, bootloader):
    return DeviceRoot(tmp_path, BOARDS[bootloader])


@pytest.mark.parametrize(
    "state, running, slots, fate",
    [
        ("trial", "A", [("good", "1.0+running"), ("trial", "9.9+small")], "pending"),
        ("confirmed", "B", [("good", "1.0+running"), ("good", "9.9+small")], "confirmed"),
    ],
)
def test_the_status_shows_both_slots_and_the_update(
    device, bootloader, state, running, slots, fate
):
    # The running slot's version comes from os-release, and the other's from updates.json.
    version, build = slots["AB".index(running)][1].split("+")
    device.write("etc/os-release", f"VERSION_ID={version}\nPQIOT_BUILD={build}\n")
    shutil.copy(SAMPLES / "identity-1/updates.json", device.path / "identity")
    device.set_boot_state(boot_state(bootloader, state))
    device.boot(running)
    expected = {
        "running": running,
        "slots": [{"state": state, "version": version} for state, version in slots],
        "last_update": {"slot": "B", "version": "9.9+small", "digest": DIGEST, "fate": fate},
    }
    assert_includes(json.loads(device.pqiot("update", "status", "--json").stdout), expected)


def test_an_update_takes_a_flashed_state_through_the_released_bytes(device, bootloader):
    """An update never replaces the bootloader, so the released one reads what pqiot writes."""

    def rauc_calls(arguments):
        return device.pqiot("device", "bootloader", *arguments.split()).stdout.strip()

    def assert_state_is(name):
        released = boot_state(bootloader, name)
        assert device.boot_state_copies(len(released)) == [released] * 2

    device.set_boot_state(boot_state(bootloader, "flashed"))
    assert (rauc_calls("get-primary"), rauc_calls("get-state B")) == ("A", "good")
    rauc_calls("set-state B bad")
    rauc_calls("set-primary B")
    assert_state_is("trial")
    device.boot("B", trial=True)
    rauc_calls("set-state B good")
    assert_state_is("confirmed")
