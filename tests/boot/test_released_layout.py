"""The gateway's image has the layout of the cards that are in the field."""

import zlib

from formats.layout import assert_released_partition_table, boot_state_copies
from formats.released import SAMPLES


def test_the_partition_table_is_the_released_one(image):
    assert_released_partition_table(image, "sdcard.json")


def test_both_copies_of_the_boot_state_have_the_released_form_and_name_only_slot_a(image):
    released = (SAMPLES / "boot-state/u-boot-flashed.bin").read_bytes()
    variables = released[4:].replace(b"=A B\0", b"=A\0") + released[-2:]
    expected = zlib.crc32(variables).to_bytes(4, "little") + variables
    assert boot_state_copies(image, 0, len(released)) == [expected] * 2
