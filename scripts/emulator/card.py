"""A copy of an image, handled as its owner would handle a flashed card."""

import json
import os
import subprocess
from pathlib import Path

SECTOR = 512
# QEMU wants a power of two. This one leaves the data partition room to grow.
CARD_BYTES = 4 << 30
BOOT, ROOT_A, ROOT_B, KERNEL_A, KERNEL_B, IDENTITY, DATA = 1, 2, 3, 5, 6, 7, 8


class Card:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def flash(cls, image: Path, path: Path) -> "Card":
        subprocess.run(["cp", "--sparse=always", "--no-preserve=mode", image, path], check=True)
        os.truncate(path, CARD_BYTES)
        return cls(path)

    def partition(self, number: int) -> tuple[int, int]:
        """Its offset and size in bytes."""
        listing = subprocess.check_output(["sfdisk", "--json", self.path])
        entry = json.loads(listing)["partitiontable"]["partitions"][number - 1]
        return entry["start"] * SECTOR, entry["size"] * SECTOR

    def read_partition(self, number: int) -> bytes:
        """With what has been deleted from it."""
        start, size = self.partition(number)
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def _mtools(self, program: str, *arguments: str | Path, data: bytes = b"") -> bytes:
        drive = f"{self.path}@@{self.partition(BOOT)[0]}"
        return subprocess.check_output([program, "-i", drive, *arguments], input=data)

    def write(self, name: str, data: bytes) -> None:
        self._mtools("mcopy", "-o", "-", f"::{name}", data=data)

    def read(self, name: str) -> bytes:
        return self._mtools("mtype", f"::{name}")

    def names(self, folder: str = "") -> list[str]:
        paths = self._mtools("mdir", "-b", f"::{folder}").decode().splitlines()
        return sorted(Path(path).name for path in paths)

    def copy_out(self, name: str, to: Path) -> None:
        self._mtools("mcopy", "-s", "-n", f"::{name}", to)
