"""What a gateway writes to its disk for each reading, from a simulated node to a collector."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from emulator import Field
from testbed import Gateway, Site, repeating, run, wait_for

from .figures import Row, limited_row

TOP = Path(__file__).resolve().parents[2]
TARGET_BYTES = 12_000
KILOBYTES = ("kB", 1e3)
# One node at this interval writes as often as ten at one reading a minute.
INTERVAL_SECONDS = 6
# The journal and the log's index are written at intervals, so this run takes real time.
STEADY_READINGS = 60
# These span a checkpoint of the log.
FAST_READINGS = 500
# The image's kernel writes what is not synced after this long. This computer's may wait longer.
WRITEBACK_SECONDS = 30
SECTOR_BYTES = 512
LOG_INDEX = "queue.sqlite-shm"

Counter = Callable[[Gateway], int]


def mount_options() -> str:
    """Returns the options of the image's data partition that are for the kernel."""
    lines = (line.split() for line in (TOP / "overlay/common/etc/fstab").read_text().splitlines())
    [options] = (fields[3] for fields in lines if fields[1:2] == ["/data"])
    return ",".join(word for word in options.split(",") if not word.startswith(("x-", "nofail")))


def writeback(*files: Path) -> AbstractContextManager[None]:
    """Writes the cached changes of those `files` that exist, as the image's kernel would."""

    def sync() -> None:
        for file in filter(Path.exists, files):
            with file.open("rb") as opened:
                os.fdatasync(opened)

    return repeating(sync, WRITEBACK_SECONDS)


@contextmanager
def data_partition(folder: Path) -> Iterator[Counter]:
    """Moves `folder` to a loop device that is formatted and mounted as the data partition is."""
    image = folder.with_name("data.ext4")
    layout = "-t ext4 -b 4096 -T default -O ^orphan_file -J size=16"
    initialised = "lazy_itable_init=0,lazy_journal_init=0"
    run("mke2fs", "-q", *layout.split(), "-E", initialised, "-d", folder, image, "256M")
    run("mount", "-o", f"loop,{mount_options()}", image, folder)
    device = folder.stat().st_dev
    loop = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    try:
        with writeback(folder / LOG_INDEX, Path("/dev") / loop.name):
            yield lambda _: int((loop / "stat").read_text().split()[6]) * SECTOR_BYTES
    finally:
        run("umount", "--lazy", folder)


@contextmanager
def own_disk(folder: Path) -> Iterator[Counter]:
    """Counts the pages that the process has made dirty, which leaves out the journal."""

    def dirtied(gateway: Gateway) -> int:
        counts = Path(f"/proc/{gateway.program.process.pid}/io").read_text()
        return int(re.findall(r"^write_bytes: (\d+)", counts, re.MULTILINE)[0])

    with writeback(folder / LOG_INDEX):
        yield dirtied


def bytes_for_each(field: Field, gateway: Gateway, written: Counter, fast: bool) -> float:
    def stored() -> int:
        return int(gateway.status()["frames"]["stored"])

    def take(count: int) -> None:
        goal = stored() + count
        if fast:
            field.do(f"run {count * INTERVAL_SECONDS}")
        wait_for(lambda: stored() >= goal, 2 * count * INTERVAL_SECONDS + 60, pause=1)

    take(10)  # The writes of the start are over by then.
    before, first = written(gateway), stored()
    take(FAST_READINGS if fast else STEADY_READINGS)
    each = (written(gateway) - before) / (stored() - first)
    if gateway.confirmed() <= first:
        raise SystemExit("error: the collector has confirmed no reading, so writes are missing")
    return each


def rows(folder: Path) -> Iterator[Row]:
    can_mount = os.geteuid() == 0 and os.access("/dev/loop-control", os.W_OK)
    method = "at the block device" if can_mount else "modelled, since only root can count sectors"
    with Site(folder / "site") as site, Field(folder / "ports") as field:
        site.do("add-gateway", "roof")
        port = field.add_node("shed")
        site.do("add-node", "roof", "shed", "--port", port, "--interval", INTERVAL_SECONDS)
        gateway = site.gateway("roof")
        settings = gateway.folder / "pqiot.toml"
        settings.write_text(settings.read_text().replace("/no/bridge", str(field.add_bridge())))
        site.serve()
        disk = data_partition if can_mount else own_disk
        # On the image, the status and the page are in memory.
        with disk(gateway.folder) as written, TemporaryDirectory(dir="/dev/shm") as runtime:
            (gateway.folder / "run").symlink_to(runtime)
            gateway.start().wait_for_bridge()
            for fast, rate in ((False, "at ten a minute"), (True, "in a burst")):
                each = bytes_for_each(field, gateway, written, fast)
                what = f"written for each reading {rate}, {method}"
                yield limited_row(what, each, KILOBYTES, TARGET_BYTES)
            gateway.stop()
