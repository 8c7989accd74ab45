"""Changes to what U-Boot reads: the boot state, its own environment, and a slot's files."""

import base64
import zlib

from testbed import run

COPIES = (1 << 20, 2 << 20)
SIZE = 0x4000


def environment(variables):
    padded = (variables + b"\0\0").ljust(SIZE - 4, b"\xff")
    return zlib.crc32(padded).to_bytes(4, "little") + padded


def set_boot_order(card, order, copies=COPIES, trial=""):
    state = environment(f"BOOT_ORDER={order}\0BOOT_TRY={trial}\0BOOT_RETRY={trial}".encode())
    for offset in copies:
        card.overwrite(offset, state)


def pose_as(card, model):
    """Has U-Boot take the board for a model that QEMU lacks, such as `3-b-plus`."""
    variables = card.read("uboot.env")[4:].partition(b"\0\0")[0]
    tree = f"\0fdtfile=broadcom/bcm2837-rpi-{model}.dtb".encode()
    card.write("uboot.env", environment(variables + tree))


def add_unit_to_slot(card, partition, unit, *more_arguments):
    """Has systemd start one more unit, which it reads from the kernel's command line."""
    credential = f"systemd.extra-unit.extra.service:{base64.b64encode(unit).decode()}"
    arguments = [f"systemd.set_credential_binary={credential}", "systemd.wants=extra.service"]
    text = card.read_ext4(partition, "slot.env").decode().strip()
    line = " ".join([text, *arguments, *more_arguments])
    change_file(card, partition, "slot.env", lambda copy: copy.write_text(f"{line}\n"))


def change_file(card, partition, name, change):
    """Calls `change` with a copy of a slot's file, and puts that in its place."""
    copy = card.path.with_name(name)
    copy.write_bytes(card.read_ext4(partition, name))
    change(copy)
    run("debugfs", "-w", "-f", "-", card.ext4(partition), input=f"rm {name}\nwrite {copy} {name}\n")
