"""The boot state, as docs/reference/card.md describes it."""

import zlib

COPIES = (1 << 20, 2 << 20)
SIZE = 0x4000


def set_boot_order(card, order, copies=COPIES, trial=""):
    variables = f"BOOT_ORDER={order}\0BOOT_TRY={trial}\0BOOT_RETRY={trial}\0\0".encode().ljust(
        SIZE - 4, b"\xff"
    )
    for offset in copies:
        card.overwrite(offset, zlib.crc32(variables).to_bytes(4, "little") + variables)
