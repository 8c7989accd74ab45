"""The gateway's image has the layout of the cards that are in the field."""

from formats.layout import assert_released_partition_table, boot_state_copies
from formats.released import SAMPLES


def test_the_partition_table_is_the_released_one(image):
    assert_released_partition_table(image, "sdcard.json")


def test_both_copies_of_the_boot_state_are_the_released_ones(image):
    released = (SAMPLES / "boot-state/u-boot-flashed.bin").read_bytes()
    assert boot_state_copies(image, 0, len(released)) == [released] * 2
