"""The broker's image has the layout of the disks that are in use."""

from emulator import Card
from formats.layout import assert_released_partition_table, boot_state_copies
from formats.released import SAMPLES

STATE_PARTITION = 4


def without_comments(block):
    """Returns the signature line and the variables. grub-editenv's comments vary by version."""
    signature, *rest = block.splitlines()
    return [signature, *(line for line in rest if not line.startswith(b"#"))]


def test_the_partition_table_is_the_released_one(image):
    assert_released_partition_table(image, "broker.json")


def test_both_copies_of_the_boot_state_have_the_released_form_and_name_only_slot_a(image):
    released = (SAMPLES / "boot-state/grub-flashed.bin").read_bytes().replace(b"=A B\n", b"=A\n##")
    start, _ = Card(image).partition(STATE_PARTITION)
    copies = boot_state_copies(image, start, len(released))
    assert [without_comments(copy) for copy in copies] == [without_comments(released)] * 2
