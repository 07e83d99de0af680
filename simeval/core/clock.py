"""The time that is charged to a trial: wall time, less what it spent waiting for reasons that aren't the agent's."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic


class Clock:
    def __init__(self) -> None:
        self._origin = monotonic()
        self._pauses = 0
        self._paused_at = 0.0

    def now(self) -> float:
        return max(0.0, (self._paused_at if self._pauses else monotonic()) - self._origin)

    def excuse(self, seconds: float) -> None:
        """Give back time that turned out to be someone else's."""
        if not self._pauses:
            self._origin += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = monotonic()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self.excuse(monotonic() - self._paused_at)
