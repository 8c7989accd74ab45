"""`pqiot gateway`, running from a folder on this computer."""

import json
import signal
import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Optional, Self

from .process import Program, Programs, repeating, run, wait_for

Status = dict[str, Any]

# A nodes.toml with one node, whose key is a placeholder.
NODES = f"version = 1\n[nodes.shed]\naddress = 1\nkey = '{7:032}'\n"
DELIVERY_TIMEOUT = 300


def problem_messages(status: Status) -> list[str]:
    """Leaves out the bridge's, for a gateway that gets its readings without one."""
    return [
        each["message"] for each in status["problem_details"] if each["code"] != "bridge-missing"
    ]


class Gateway:
    """Readings come from a simulated bridge, or `take` writes them straight into the queue."""

    def __init__(self, programs: Programs, folder: Path) -> None:
        self.folder, self.programs = folder, programs
        self.ids: list[str] = []  # of the readings that `take` has queued
        self.program = programs.program(folder.name, "pqiot", "gateway", "--dir", folder)

    def start(self, **env: object) -> Self:
        """Starts the service, and waits until it has a status."""
        self.program.start(**env)
        self.status()
        return self

    def stop(self, signal_number: int = signal.SIGTERM) -> Optional[int]:
        return self.program.stop(signal_number)

    def pqiot(self, *arguments: object, **options: Any) -> "subprocess.CompletedProcess[str]":
        """Runs a pqiot command on this gateway's folder."""
        return run("pqiot", *arguments, "--dir", self.folder, **options)

    def status(
        self, until: Callable[[Status], object] = lambda _: True, seconds: float = 120
    ) -> Status:
        """Returns the first `pqiot status --json` that satisfies `until`."""

        def poll() -> Optional[Status]:
            done = self.pqiot("status", "--json", status=None)
            if done.returncode:
                return None
            status: Status = json.loads(done.stdout)
            return status if until(status) else None

        return wait_for(poll, seconds, backoff=True)

    def problem(self) -> str:
        """Waits until the connection to the broker has a problem, and returns its message."""
        return str(self.status(lambda status: status["broker"]["problem"])["broker"]["problem"])

    def wait_for_bridge(self) -> Status:
        return self.status(
            lambda status: status["bridge"]["port"] and not status["bridge"]["problem"]
        )

    def subscribe(self, *options: object, name: str = "subscriber") -> Program:
        """Starts `pqiot subscribe` with this gateway's settings, and waits for its SUBACK."""
        command = ["pqiot", "subscribe", "--dir", self.folder, *(options or ["--json"])]
        subscriber = self.programs.program(name, *command).start()
        wait_for(lambda: "Subscribed" in subscriber.stderr())
        return subscriber

    def queue(self) -> "closing[sqlite3.Connection]":
        return closing(sqlite3.connect(self.folder / "queue.sqlite", timeout=60))

    def enqueue(self, count: int) -> None:
        """Queues readings. The one with sequence n has a temperature of -(n % 400) / 10 °C."""
        first, now = len(self.ids), int(time.time() * 1000)
        sequences = range(first, first + count)
        with self.queue() as db, db:
            db.execute(
                "INSERT OR IGNORE INTO senders VALUES (1, 171, 'shed', 1, 0, 1, 60, 0, 0, 0)"
            )
            db.executemany(
                "INSERT INTO readings VALUES (NULL, 1, 1, ?, NULL, ?, ?, 500, 0, 5000, -70)",
                [(n, now - 1000 * (first + count - n), -(n % 400)) for n in sequences],
            )
        self.ids += [f"00000000000000ab-1-{n}" for n in sequences]

    def confirmed(self) -> int:
        """Returns how many readings the queue has released."""
        with self.queue() as db:
            return int(db.execute("SELECT done FROM queue").fetchone()[0])

    def waiting(self) -> int:
        return len(self.ids) - self.confirmed()

    def drain(self) -> None:
        """Waits until every queued reading is confirmed."""
        wait_for(lambda: self.waiting() <= 0, DELIVERY_TIMEOUT)

    def wait_for_confirmations(self, count: int = 300) -> None:
        """Waits until `count` more readings are confirmed."""
        goal = self.confirmed() + count
        wait_for(lambda: self.confirmed() >= goal, DELIVERY_TIMEOUT)

    def stream(self, per_second: int = 100) -> AbstractContextManager[None]:
        """Queues readings at a steady rate for as long as the `with` block runs."""
        return repeating(lambda: self.enqueue(per_second // 10), 0.1)

    def assert_stored_once(self, rows: list[dict[str, str]]) -> None:
        """Checks that the exported `rows` hold each queued reading once, with its value."""
        ours = [row for row in rows if row["gateway"] == self.folder.name]
        assert sorted(row["id"] for row in ours) == sorted(self.ids)
        for row in ours:
            assert float(row["temperature_c"]) == -(int(row["id"].split("-")[2]) % 400) / 10
