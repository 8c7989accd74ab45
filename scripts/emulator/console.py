"""A guest's serial console, which QEMU writes to a file."""

import re
from pathlib import Path
from typing import Optional

# pqiot's services write to the kernel's log, which adds this prefix.
MESSAGE = re.compile(r"\] pqiot\[\d+\]: (.*)")
# Colours and cursor movements, which would garble the terminal that shows an error.
CONTROL_CODE = re.compile(r"\x1b\[[\d;=?!]*[A-Za-z]|\x1b\]\d+|[\x00-\x08\x0b-\x1f\x7f]")
TAIL_LINES = 30


class Console:
    """Reads the log from its first line, and returns each complete line once."""

    def __init__(self, log: Path) -> None:
        self._log, self._offset = log, 0

    def new_lines(self) -> list[str]:
        with self._log.open("rb") as file:
            file.seek(self._offset)
            complete, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(complete + newline)
        return _lines(complete) if newline else []


def message_in(line: str) -> Optional[str]:
    """Returns the text of a line from one of pqiot's services, and None for any other line."""
    found = MESSAGE.search(line)
    return found[1] if found else None


def tail(log: Path) -> list[str]:
    """Returns the last lines, including an unfinished one."""
    return [line for line in _lines(log.read_bytes()) if line][-TAIL_LINES:]


def _lines(data: bytes) -> list[str]:
    return [
        line.strip() for line in CONTROL_CODE.sub("", data.decode(errors="replace")).split("\n")
    ]
