"""QEMU's raspi3b. It lacks the Pi's own firmware, so it starts at the card's U-Boot."""

import re
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .card import Card

# What the kernel prints for a line from one of pqiot's services.
MESSAGE = re.compile(r"\] pqiot\[\d+\]: (.*)")


class BootError(Exception):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Guest:
    """Leaving the `with` block pulls the plug.

    With `ports`, it gets a USB Ethernet adapter that has no route out, and each of those ports
    is reached at `self.ports[port]` on loopback. Without, it has no network at all.
    Each of `boards` is a serial port of this computer, which it gets as a USB serial adapter.
    """

    def __init__(
        self, card: Card, log: Path, ports: Sequence[int] = (), boards: Sequence[Path] = ()
    ) -> None:
        self.log = log
        self.traffic = log.with_suffix(".pcap")
        self.ports = {port: free_port() for port in ports}
        kernel, tree = (card.path.with_suffix(suffix) for suffix in (".u-boot", ".dtb"))
        kernel.write_bytes(card.read("u-boot.bin"))
        tree.write_bytes(card.read("bcm2837-rpi-3-b-plus.dtb"))
        log.write_bytes(b"")

        command = ["setpriv", "--pdeathsig", "KILL"]  # it must not outlive us
        command += ["qemu-system-aarch64", "-nodefaults", "-display", "none", "-no-reboot"]
        # Four emulated cores on one thread are faster than four threads on a small computer.
        command += ["-machine", "raspi3b", "-accel", "tcg,thread=single"]
        command += ["-kernel", str(kernel), "-dtb", str(tree)]
        command += ["-drive", f"if=sd,format=raw,cache=unsafe,file={_escaped(card.path)}"]
        # The console is the second serial port; the first belongs to Bluetooth.
        command += ["-serial", "null", "-chardev", f"file,id=console,path={_escaped(log)}"]
        command += ["-serial", "chardev:console"]
        if ports:
            forwards = [f"hostfwd=tcp:127.0.0.1:{ours}-:{its}" for its, ours in self.ports.items()]
            command += ["-netdev", ",".join(["user,id=lan,restrict=on", *forwards])]
            command += ["-device", "usb-net,netdev=lan"]
            command += ["-object", f"filter-dump,id=tap,netdev=lan,file={_escaped(self.traffic)}"]
        for board in boards:
            name = board.name
            command += ["-chardev", f"serial,id={name},path={_escaped(board)}"]
            command += ["-device", f"usb-serial,chardev={name},serial={name},always-plugged=on"]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    @staticmethod
    def device(board: Path) -> str:
        """Where one of `boards` is in the guest."""
        return f"/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_{board.name}-if00-port0"

    def console(self, until: str, seconds: float) -> Iterator[str]:
        """The console's lines from power-on, up to the first that contains `until`."""
        deadline = time.monotonic() + seconds
        pending = b""
        with self.log.open("rb") as stream:
            while time.monotonic() < deadline:
                ended = self.process.poll() is not None
                *lines, pending = (pending + stream.read()).split(b"\n")
                for line in (line.decode(errors="replace").strip() for line in lines):
                    yield line
                    if until in line:
                        return
                    ended |= "Kernel panic" in line
                if ended:
                    raise BootError(f"the guest stopped before {until!r}; see {self.log}")
                time.sleep(0.2)
        raise BootError(f"no {until!r} after {seconds:.0f} s; see {self.log}")

    def messages(self, seconds: float = 2400) -> Iterator[str]:
        """What pqiot says on the console, up to the verdict on the boot."""
        for line in self.console("]: ready: ", seconds):
            if found := MESSAGE.search(line):
                yield found[1]


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")
