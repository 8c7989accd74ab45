"""A copy of an image, which stands in for a flashed card or a disk."""

import json
import os
import subprocess
from pathlib import Path

SECTOR = 512
# The size of QEMU's SD card must be a power of two. The data partition grows to fill it.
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
        """Returns the partition's offset and size in bytes."""
        listing = subprocess.check_output(["sfdisk", "--json", self.path])
        entry = json.loads(listing)["partitiontable"]["partitions"][number - 1]
        return entry["start"] * SECTOR, entry["size"] * SECTOR

    def read_partition(self, number: int, limit: int = CARD_BYTES) -> bytes:
        """Returns the partition's raw bytes, which include the remains of deleted files."""
        start, size = self.partition(number)
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(min(size, limit))

    def overwrite(self, offset: int, data: bytes) -> None:
        with self.path.open("r+b") as file:
            file.seek(offset)
            file.write(data)

    def ext4(self, number: int) -> str:
        """Returns the name by which debugfs opens that partition."""
        return f"{self.path}?offset={self.partition(number)[0]}"

    def read_ext4(self, number: int, name: str) -> bytes:
        """Returns a file on an ext4 partition, or no bytes if it is absent."""
        command = ["debugfs", "-c", "-R", f"cat {name}", self.ext4(number)]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL)

    def _mtools(self, program: str, *arguments: str | Path, data: bytes = b"") -> bytes:
        drive = f"{self.path}@@{self.partition(BOOT)[0]}"
        return subprocess.check_output([program, "-i", drive, *arguments], input=data)

    def write(self, name: str, data: bytes) -> None:
        """Writes a file on the FAT partition, which the methods below read."""
        self._mtools("mcopy", "-o", "-", f"::{name}", data=data)

    def read(self, name: str) -> bytes:
        return self._mtools("mtype", f"::{name}")

    def names(self, folder: str = "") -> list[str]:
        paths = self._mtools("mdir", "-b", f"::{folder}").decode().splitlines()
        return sorted(Path(path).name for path in paths)

    def copy_out(self, name: str, to: Path) -> None:
        self._mtools("mcopy", "-s", "-n", f"::{name}", to)
