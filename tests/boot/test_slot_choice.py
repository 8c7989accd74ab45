"""U-Boot's choice of device tree, and of slot: in a trial and when part of the card is damaged."""

import pytest

from boot.slots import COPIES, pose_as, set_boot_order
from emulator import Card, RaspberryPi
from emulator.card import KERNEL_A


@pytest.fixture
def card(image, tmp_path):
    yield Card.flash(image, tmp_path / "card.img")
    (tmp_path / "card.img").unlink()


def boot_messages(card, until="booting slot"):
    with RaspberryPi(card, card.path.with_suffix(".log")) as guest:
        lines = guest.console(until)
        return [line.removeprefix("pqiot: ") for line in lines if line.startswith("pqiot: ")]


def test_the_first_intact_copy_of_the_state_counts(card):
    set_boot_order(card, "B A", COPIES[1:])
    assert boot_messages(card) == ["booting slot A"]
    card.overwrite(COPIES[0] + 100, b"torn")
    assert boot_messages(card) == ["booting slot B"]
    card.overwrite(COPIES[1] + 100, b"torn")
    assert boot_messages(card) == ["both copies of the boot state are damaged", "booting slot A"]


def test_a_slot_on_trial_gets_two_boots_and_no_third(card):
    set_boot_order(card, "A", trial="B")
    assert [boot_messages(card) for _ in range(3)] == [[f"booting slot {slot}"] for slot in "BBA"]


def test_a_trial_without_a_kernel_uses_up_its_tries_at_once(card):
    set_boot_order(card, "B", trial="A")
    card.overwrite(card.partition(KERNEL_A)[0], bytes(1 << 20))
    for _ in range(2):
        assert boot_messages(card, "resetting") == ["booting slot A", "slot A does not boot"]
    assert boot_messages(card) == ["booting slot B"]


def test_a_slot_without_a_kernel_is_skipped(card):
    set_boot_order(card, "A B")
    card.overwrite(card.partition(KERNEL_A)[0], bytes(1 << 20))
    assert boot_messages(card, "booting slot B") == [
        "booting slot A",
        "slot A does not boot",
        "booting slot B",
    ]


@pytest.mark.parametrize(
    "model, posed, tree",
    [
        ("raspi3b", None, "3-b"),
        ("raspi3ap", None, "3-a-plus"),
        ("raspi3b", "3-b-plus", "3-b-plus"),
        ("raspi3b", "zero-2-w", "zero-2-w"),
        ("raspi3b", "cm3", "3-b-plus"),
    ],
)
def test_each_board_gets_its_own_device_tree_or_is_told_that_it_has_none(card, model, posed, tree):
    if posed:
        assert f"broadcom/bcm2837-rpi-{posed}.dtb\0".encode() in card.read("u-boot.bin")
        pose_as(card, posed)
    with RaspberryPi(card, card.path.with_suffix(".log"), model) as guest:
        lines = guest.console("Starting kernel")
    assert f"device tree: bcm2837-rpi-{tree}.dtb" in lines
    assert any("is not supported" in line for line in lines) == (posed == "cm3")
