"""Compares a built image with the released one. Devices in use cannot be repartitioned."""

import json

from formats.device_root import BOOT_STATE_OFFSETS
from formats.released import load_json
from testbed import run


def _without_file_names(listing):
    table = listing["partitiontable"]
    del table["device"]
    for partition in table["partitions"]:
        del partition["node"]
    return table


def assert_released_partition_table(image, sample):
    built = json.loads(run("sfdisk", "--json", image).stdout)
    assert _without_file_names(built) == _without_file_names(load_json(f"layout/{sample}"))


def boot_state_copies(image, start, size):
    """Reads both copies of the boot state, whose offsets count from `start`."""
    copies = []
    with image.open("rb") as file:
        for offset in BOOT_STATE_OFFSETS:
            file.seek(start + offset)
            copies.append(file.read(size))
    return copies
