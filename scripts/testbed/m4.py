"""An M4 node in QEMU or in Renode, and a cable to it that can be tapped, disturbed and cut."""

import os
import random
import select
import socket
import subprocess
import threading
import tty
from pathlib import Path
from typing import Optional, Self

from .process import Program, Programs, wait_for

SCRIPTS = Path(__file__).resolve().parents[1]
FIRMWARE = SCRIPTS.parent / "output/firmware"


class Cable:
    """Joins an emulator's port to a new one, `port`, for as long as the `with` block runs."""

    def __init__(self, node: Path, port: Path) -> None:
        self.node, self.port = node, port
        self.is_cut = False
        self.noise = 0.0  # the chance that a byte is changed
        self.from_node, self.to_node = bytearray(), bytearray()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._carry)

    def __enter__(self) -> Self:
        wait_for(self.node.exists)
        self._node = os.open(self.node, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        self._gateway, self._far_end = os.openpty()
        os.set_blocking(self._gateway, False)
        tty.setraw(self._node)
        tty.setraw(self._far_end)
        self.port.symlink_to(os.ttyname(self._far_end))
        self._ended.clear()
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Unplugs it, so that `port` disappears."""
        self._ended.set()
        self._thread.join()
        self.port.unlink()
        for end in self._node, self._gateway, self._far_end:
            os.close(end)

    def _carry(self) -> None:
        chance = random.Random(1)
        routes = {
            self._node: (self._gateway, self.from_node),
            self._gateway: (self._node, self.to_node),
        }
        while not self._ended.is_set():
            for source in select.select(list(routes), [], [], 0.1)[0]:
                target, tap = routes[source]
                try:
                    data = os.read(source, 4096)
                    tap.extend(data)
                    if self.noise:
                        data = bytes(byte ^ (chance.random() < self.noise) for byte in data)
                    if not self.is_cut:
                        os.write(target, data)
                except OSError:  # nobody reads that end, or the emulator has gone
                    self._ended.wait(0.05)


class QemuNode:
    """The emulator's firmware, as scripts/emulate-m4 runs it. Its serial port is `port`."""

    def __init__(self, programs: Programs, identity: Path, firmware: Optional[Path] = None) -> None:
        self.port, self._monitor = identity.with_suffix(".uart"), f"pqiot-m4-{os.urandom(8).hex()}"
        monitor = f"socket,id=monitor,path={self._monitor},abstract=on,server=on,wait=off"
        command = [SCRIPTS / "emulate-m4", identity, self.port, "-chardev", monitor]
        self.program = programs.program(f"qemu-{identity.stem}", *command, "-mon", "monitor")
        self.program.start(**({"PQIOT_M4_FIRMWARE": firmware} if firmware else {}))
        self.program.wait_until(self.port.exists)

    def reset(self) -> None:
        """Restarts the processor with no warning. Its flash stays as it is."""
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(f"\0{self._monitor}")
            monitor.sendall(b"system_reset\n")
            answer = b""
            while answer.count(b"(qemu)") < 2:
                answer += monitor.recv(4096)


def renode(programs: Programs, prefix: Path, firmware: Path, port: Path, *hex: Path) -> Program:
    """Starts a build for the nRF52840 in Renode, which conda has installed in `prefix`."""
    erased = programs.folder / "erased.bin"
    erased.write_bytes(b"\xff" * (1 << 20))
    lines = [
        "mach create",
        f'machine LoadPlatformDescription "{SCRIPTS}/emulator/nrf52840.repl"',
        f'sysbus LoadBinary "{erased}" 0',
        *(f'sysbus LoadHEX "{file}"' for file in (firmware, *hex)),
        'macro reset "cpu VectorTableOffset 0"',
        "runMacro $reset",
        f'emulation CreateUartPtyTerminal "terminal" "{port}"',
        "connector Connect uart terminal",
        "logLevel 3",
        "start",
    ]
    # Without --console, its monitor would listen on a port.
    command = [prefix / "bin/renode", "--disable-gui", "--console", "--plain"]
    command += ["--execute", "; ".join(lines)]
    program = programs.program("renode", *command, stdin=subprocess.PIPE).start(
        CONDA_PREFIX=prefix,
        DOTNET_ROOT=prefix / "lib/dotnet",
        DOTNET_CLI_TELEMETRY_OPTOUT=1,
        XDG_CONFIG_HOME=programs.folder / "renode",
    )
    program.wait_until(port.exists)
    return program
