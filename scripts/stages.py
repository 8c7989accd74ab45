"""The demo's stage lines, with the time used and an estimate of the time left."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

# scripts/demo counts the build as the first stages.
BUILD_STAGES = 2
# What a build with an empty cache takes on the computer that the stages were timed on.
COLD_BUILD_SECONDS = 490


class Stage(NamedTuple):
    title: str
    # What it takes on the reference computer, two cores of an AMD EPYC.
    seconds: float


class Stages:
    """Prints a line as each stage begins. `started` is when the build began."""

    def __init__(
        self, stages: Sequence[Stage], started: float, clock: Callable[[], float] = time.time
    ) -> None:
        self._stages, self._started, self._clock = stages, started, clock
        self._built = clock()

    def begin(self, stage: Stage) -> None:
        index = self._stages.index(stage)
        seconds_left = self._slowness(index) * sum(rest.seconds for rest in self._stages[index:])
        left = f"about {math.ceil(seconds_left / 60)} min" if seconds_left > 45 else "under 1 min"
        count = f"{BUILD_STAGES + index + 1}/{BUILD_STAGES + len(self._stages)}"
        print(f"\n==> [{count}] {stage.title} ({self.used()} used, {left} left)", flush=True)

    def used(self) -> str:
        minutes, seconds = divmod(int(self._clock() - self._started), 60)
        return f"{minutes}:{seconds:02}"

    def _slowness(self, finished: int) -> float:
        """Returns how many times slower than the reference this computer has been so far."""
        if finished:
            expected = sum(stage.seconds for stage in self._stages[:finished])
            return (self._clock() - self._built) / expected
        # A short build may only mean that most of it was cached.
        return max(1, (self._built - self._started) / COLD_BUILD_SECONDS)
