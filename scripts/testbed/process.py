"""Running programs in the foreground and in the background, and waiting for their effects."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Optional, Self, TypeVar

T = TypeVar("T")


class ProcessError(Exception):
    """A program ended with an unexpected status, or ended when it should have kept running."""


def _environment(extra: Mapping[str, object]) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in extra.items()}}


def run(
    *command: object,
    status: Optional[int] = 0,
    env: Optional[Mapping[str, object]] = None,
    timeout: float = 1800,
    **options: Any,
) -> "subprocess.CompletedProcess[str]":
    """Runs a command and checks its exit status. `status=None` accepts any status."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        env=_environment(env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    if status not in (None, done.returncode):
        raise ProcessError(
            f"`{' '.join(words)}` exited with {done.returncode}, not {status}:\n"
            f"{done.stdout}\n{done.stderr}"
        )
    return done


def wait_for(
    condition: Callable[[], Optional[T]],
    seconds: float = 120,
    pause: float = 0.05,
    backoff: bool = False,
) -> T:
    """Polls `condition` until it returns a true value, and returns that value.

    `backoff` is for a costly condition: the pause grows to a fifth of the wait so far, up to 1 s.
    """
    began = time.monotonic()
    while not (outcome := condition()):
        waited = time.monotonic() - began
        if waited > seconds:
            raise TimeoutError(f"the condition was still false after {seconds} s")
        time.sleep(max(pause, min(waited / 5, 1)) if backoff else pause)
    return outcome


@contextmanager
def repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    """Calls `action` at that interval, in a thread, for as long as the `with` block runs."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(repeat)
        try:
            yield
        finally:
            ended.set()
    outcome.result()


class Program:
    """A background program. Its stdout is appended to `log`, and its stderr to a file beside it."""

    def __init__(self, log: Path, *command: object, **options: Any) -> None:
        self.log, self.command, self._options = log, [str(word) for word in command], options
        self._error_log = log.with_suffix(".err")
        self._process: Optional[subprocess.Popen[bytes]] = None

    @property
    def process(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            raise ProcessError(f"`{' '.join(self.command)}` has not been started")
        return self._process

    def start(self, **env: object) -> Self:
        with self.log.open("a") as out, self._error_log.open("a") as err:
            self._process = subprocess.Popen(
                self.command, stdout=out, stderr=err, env=_environment(env), **self._options
            )
        return self

    def stop(self, signal_number: int = signal.SIGTERM) -> Optional[int]:
        """Returns the exit status, or None if the program was never started."""
        if self._process is None:
            return None
        self._process.send_signal(signal_number)
        return self._process.wait(60)

    def lines(self) -> list[str]:
        """Returns the complete lines of stdout."""
        return self.log.read_text().split("\n")[:-1]

    def stderr(self) -> str:
        return self._error_log.read_text() if self._process else ""

    def output(self) -> str:
        """Returns stdout followed by stderr."""
        return self.log.read_text() + self.stderr() if self._process else ""

    def wait_until(self, condition: Callable[[], object], seconds: float = 120) -> None:
        """Waits for `condition`, and fails at once if the program exits first."""
        wait_for(lambda: condition() or self.process.poll() is not None, seconds)
        if self.process.poll() is not None:
            raise ProcessError(f"`{' '.join(self.command)}` has exited:\n{self.output()}")

    def wait_for_output(self, text: str, count: int = 1) -> Self:
        """Waits until the running program has printed `text` that many times."""
        self.wait_until(lambda: self.output().count(text) >= count)
        return self


class Programs:
    """Background programs with their logs in `folder`. Leaving the `with` block kills them all."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.programs: list[Program] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def program(self, name: str, *command: object, **options: Any) -> Program:
        """Adds a program, and returns it without starting it."""
        self.programs.append(Program(self.folder / f"{name}.log", *command, **options))
        return self.programs[-1]

    def close(self) -> None:
        for program in self.programs:
            program.stop(signal.SIGKILL)
