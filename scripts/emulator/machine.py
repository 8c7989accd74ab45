"""What every guest has: a console, a network with no route out, and waits that cannot hang."""

import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Optional, Self, TypeVar

from .console import Console, message_in, tail
from .progress import ProgressMonitor
from .tap import Tap

# The address at which a guest finds its `services`.
PEER = "10.0.2.100"
# QEMU would send nc's error messages to the guest, as if they came from the service.
RELAY = "sh -c 'exec busybox nc 127.0.0.1 $0 2>/dev/null'"
# A guest that makes no progress for this many seconds is stuck (see progress.py).
STALL_TIMEOUT = 95.0
# Ends a wait even if the guest keeps making progress.
OVERALL_TIMEOUT = 3600.0
POLL_INTERVAL = 0.1
# QEMU must not outlive the program that started it.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]

T = TypeVar("T")


class GuestError(Exception):
    """A guest has stopped, is stuck or has failed. The text ends with its last console lines."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Machine:
    """A QEMU process. Leaving the `with` block cuts its power.

    `ports` maps each of the guest's ports to the loopback port that leads to it. The guest itself
    can reach only `services`, which maps ports at PEER to ports on loopback. A guest on a `tap`
    has that network instead, and its ports are at its own `address`.
    """

    def __init__(
        self,
        log: Path,
        ports: Mapping[int, int],
        services: Mapping[int, int],
        tap: Optional[Tap] = None,
    ) -> None:
        self.log, self.services, self._tap = log, services, tap
        self.address = tap.link_local if tap else "127.0.0.1"
        self.ports = {port: port for port in ports} if tap else ports
        self.capture = log.with_suffix(".pcap")
        self.stall_timeout = STALL_TIMEOUT
        log.write_bytes(b"")

    def _network_options(self) -> list[str]:
        if tap := self._tap:
            adapter = f"virtio-net-pci,romfile=,netdev={tap.name},mac={tap.mac}"
            return ["-netdev", tap.netdev, "-device", adapter]
        rules = [f"hostfwd=tcp:127.0.0.1:{host}-:{guest}" for guest, host in self.ports.items()]
        rules += [
            f"guestfwd=tcp:{PEER}:{guest}-cmd:{RELAY} {host}"
            for guest, host in self.services.items()
        ]
        return [
            *["-netdev", ",".join(["user,id=lan,restrict=on", *rules])],
            *["-object", f"filter-dump,id=tap,netdev=lan,file={escaped(self.capture)}"],
            *["-device", "virtio-net-pci,romfile=,netdev=lan"],
        ]

    def _start(self, qemu: str, options: Sequence[str]) -> None:
        """Starts QEMU, with the console on the serial port that follows any in `options`."""
        command = [*DIE_WITH_PARENT, qemu, "-nodefaults", "-display", "none", "-no-reboot"]
        command += [*options, "-chardev", f"file,id=console,append=on,path={escaped(self.log)}"]
        command += ["-serial", "chardev:console"]
        # The monitor can run any command, so it is on a socket that nobody else can open.
        self._monitor, qemu_end = socket.socketpair()
        with qemu_end:
            number = qemu_end.fileno()
            command += ["-chardev", f"socket,id=monitor,fd={number}", "-mon", "monitor"]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[number])

    def _monitor_command(self, command: str) -> None:
        self._monitor.sendall(f"{command}\n".encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cut_power()

    def cut_power(self) -> None:
        self.process.kill()
        self.process.wait()
        self._monitor.close()

    def error(self, problem: str) -> GuestError:
        lines = "".join(f"\n    {line}" for line in tail(self.log)) or " it is empty"
        return GuestError(f"{problem}\nThe end of its console ({self.log}):{lines}")

    def wait_until(
        self,
        condition: Callable[[], Optional[T]],
        awaited: str,
        stall_timeout: Optional[float] = None,
        pause: float = POLL_INTERVAL,
    ) -> T:
        """Polls `condition` until it returns a true value, and returns that value.

        Raises GuestError if the guest stops or is stuck first. `awaited` names the event in it."""
        wait = Wait(self, awaited, stall_timeout)
        while not (outcome := wait.poll(condition)):
            time.sleep(pause)
        return outcome

    def wait_for_exit(self) -> None:
        """Waits until the guest restarts or powers off, either of which ends QEMU."""
        self.wait_until(lambda: self.process.poll() is not None, "a restart")
        if self.process.returncode:
            raise self.error(f"QEMU exited with status {self.process.returncode}")

    def console(self, until: str, stall_timeout: Optional[float] = None) -> list[str]:
        """Returns the console's lines from power-on, up to the first that contains `until`."""
        console, lines = Console(self.log), []

        def has_appeared() -> bool:
            for line in console.new_lines():
                lines.append(line)
                if until in line:
                    return True
            return False

        self.wait_until(has_appeared, f"{until!r} on the console", stall_timeout)
        return lines

    def messages(self) -> list[str]:
        """Returns what pqiot's services log during the boot, up to the `ready:` message."""
        boot = Boot(self)
        while not boot.is_ready:
            boot.new_messages()
            time.sleep(POLL_INTERVAL)
        return boot.messages

    def supervise(
        self,
        command: Sequence[object],
        awaited: str,
        input: str = "",
        stall_timeout: Optional[float] = None,
    ) -> "subprocess.CompletedProcess[str]":
        """Runs a command on this computer that waits for the guest. It is killed on a stall."""
        words, pipe = [str(word) for word in command], subprocess.PIPE
        wait = Wait(self, awaited, stall_timeout)
        with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
            unsent: Optional[str] = input
            try:
                while True:
                    try:
                        output = process.communicate(unsent, timeout=1)
                        return subprocess.CompletedProcess(words, process.returncode, *output)
                    except subprocess.TimeoutExpired:
                        unsent = None
                    wait.check_progress()
            finally:
                process.kill()


class Wait:
    """One wait for something that a guest should do."""

    def __init__(self, machine: Machine, awaited: str, stall_timeout: Optional[float]) -> None:
        self._machine, self._awaited = machine, awaited
        self._stall_timeout = stall_timeout or machine.stall_timeout
        self._progress = ProgressMonitor(machine.process.pid, machine.log)
        self._deadline = time.monotonic() + OVERALL_TIMEOUT

    def poll(self, condition: Callable[[], T]) -> T:
        """Returns what `condition` returns. If that is false, the guest must still be alive."""
        # Read first, since a guest may fulfil the condition just before it stops.
        has_stopped = self._machine.process.poll() is not None
        outcome = condition()
        if not outcome:
            if has_stopped:
                raise self._machine.error(f"the guest stopped before {self._awaited}")
            self.check_progress()
        return outcome

    def check_progress(self) -> None:
        if self._progress.seconds_without_progress() > self._stall_timeout:
            raise self._machine.error(
                f"the guest is stuck: no progress for {self._stall_timeout:.0f} s "
                f"while waiting for {self._awaited}"
            )
        if time.monotonic() > self._deadline:
            raise self._machine.error(f"waited {OVERALL_TIMEOUT:.0f} s for {self._awaited}")


class Boot:
    """Follows a boot without blocking, so that a caller can follow several at once."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.messages: list[str] = []
        self._console = Console(machine.log)
        self._wait = Wait(machine, "the end of its boot", None)

    @property
    def is_ready(self) -> bool:
        return bool(self.messages) and self.messages[-1].startswith("ready: ")

    def new_messages(self) -> list[str]:
        """Returns what pqiot's services have logged since the last call, up to `ready:`."""
        known = len(self.messages)
        self._wait.poll(self._read)
        return self.messages[known:]

    def _read(self) -> bool:
        for message in map(message_in, self._console.new_lines()):
            if message and not self.is_ready:
                self.messages.append(message)
        return self.is_ready


def escaped(path: Path) -> str:
    """Returns the path as QEMU's comma-separated options need it."""
    return str(path).replace(",", ",,")
