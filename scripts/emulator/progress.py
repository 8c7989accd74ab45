"""Tells a guest that is stuck from one that is slow.

A guest makes progress when one of pqiot's services logs a message that it has not logged before,
or when QEMU moves a few MiB of data, as in a boot or an update. The kernel's messages do not count,
because a kernel that has locked up keeps reporting it. Time in which QEMU was ready to run, but
this computer had no core for it, is not held against the guest."""

import time
from pathlib import Path

from .console import Console, message_in

SIGNIFICANT_BYTES = 4 << 20


class ProgressMonitor:
    """Watches the QEMU process `pid`, whose console is in `log`."""

    def __init__(self, pid: int, log: Path) -> None:
        self._proc, self._console = Path(f"/proc/{pid}"), Console(log)
        self._messages: set[str] = set()
        self._note_progress()

    def seconds_without_progress(self) -> float:
        messages = set(filter(None, map(message_in, self._console.new_lines())))
        if messages - self._messages or self._bytes_moved() - self._bytes > SIGNIFICANT_BYTES:
            self._messages |= messages
            self._note_progress()
        waits = (now - self._waits.get(thread, 0) for thread, now in self._cpu_waits().items())
        return time.monotonic() - self._time - max(waits, default=0)

    def _note_progress(self) -> None:
        self._time, self._bytes = time.monotonic(), self._bytes_moved()
        self._waits = self._cpu_waits()

    def _bytes_moved(self) -> int:
        counters = dict(line.split(": ") for line in _read(self._proc / "io").splitlines())
        return sum(int(counters.get(name, 0)) for name in ("rchar", "wchar"))

    def _cpu_waits(self) -> dict[Path, float]:
        """Returns the seconds that each thread has spent in the scheduler's run queue."""
        fields = {file: _read(file).split() for file in self._proc.glob("task/*/schedstat")}
        return {file: int(values[1]) / 1e9 for file, values in fields.items() if values}


def _read(file: Path) -> str:
    """Returns an empty string if the thread or process has just ended."""
    try:
        return file.read_text()
    except OSError:
        return ""
