"""The moment by which some work must end."""

import math
import time
from dataclasses import dataclass


class Skipped(Exception):
    """A candidate cannot run, or has overrun its time. The message says why."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy  # Where more time would not help.


@dataclass(frozen=True)
class Deadline:
    at: float = math.inf  # Seconds since the epoch, so that it means the same on another machine.

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.time() + seconds)

    @property
    def seconds_left(self) -> float:
        return self.at - time.time()

    def check(self) -> None:
        if self.seconds_left < 0:
            raise Skipped("it ran out of time")

    def require(self, seconds: float) -> None:
        if seconds > self.seconds_left:
            raise Skipped(f"it needs about {math.ceil(seconds):,} s, and {max(0, int(self.seconds_left))} s were free")
