"""How many requests one model gets at a time: more until it refuses, then just under that."""

import asyncio
from collections import deque
from time import monotonic

from simeval.core.config.models import ModelLimits

_FIRST_LIMIT = 16
# A refusal comes back long before an answer does, so the first climb goes by the clock rather than by answers.
_CLIMB_SECONDS = 0.05
_CLIMB_FACTOR = 1.25
# After a refusal, one more request is tried only after this many answers for each one in flight.
_PATIENCE = 3


class Throttle:
    def __init__(self, limits: ModelLimits) -> None:
        self._limits = limits
        self._limit = min(_FIRST_LIMIT, limits.max_concurrency)
        self._in_flight = 0
        self._waiting: deque[tuple[asyncio.Future[None], int]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._not_before = 0.0
        self._next_climb: float | None = 0.0
        self._answers_until_growth = 0
        self._growth = 1

    async def enter(self, tokens: int) -> None:
        """Wait for a turn. `tokens` is an estimate, which `leave` puts right."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append((turn, tokens))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self, extra_tokens: int = 0) -> None:
        self._in_flight -= 1
        if self._limits.tokens_per_minute:
            self._not_before += 60 * max(0, extra_tokens) / self._limits.tokens_per_minute
        self._admit()

    def answered(self) -> None:
        self._answers_until_growth -= 1
        if self._next_climb is None and self._answers_until_growth <= 0 and self._waiting:
            self._limit = min(self._limit + self._growth, self._limits.max_concurrency)
            self._growth = min(2 * self._growth, self._limit)
            self._answers_until_growth = self._limit

    def refused(self, retry_after: float | None) -> None:
        """Call it before leaving. A hint holds back every request, since they share the quota."""
        self._limit = max(1, min(self._limit, self._in_flight - 1))
        self._next_climb = None
        self._growth = 1
        self._answers_until_growth = max(8, _PATIENCE * self._limit)
        self._not_before = max(self._not_before, monotonic() + (retry_after or 0))

    def _admit(self) -> None:
        now = monotonic()
        while self._waiting and now >= self._not_before and (self._in_flight < self._limit or self._climb(now)):
            turn, tokens = self._waiting.popleft()
            if not turn.cancelled():
                self._in_flight += 1
                self._not_before = now + self._spacing(tokens)
                turn.set_result(None)
        wake = self._not_before if now < self._not_before else self._next_climb
        if self._waiting and wake and wake > now and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(wake - now, self._wake)

    def _wake(self) -> None:
        self._timer = None
        self._admit()

    def _climb(self, now: float) -> bool:
        if self._next_climb is None or now < self._next_climb:
            return False
        self._limit = min(int(self._limit * _CLIMB_FACTOR) + 1, self._limits.max_concurrency)
        self._next_climb = now + _CLIMB_SECONDS if self._limit < self._limits.max_concurrency else None
        return self._in_flight < self._limit

    def _spacing(self, tokens: int) -> float:
        requests_cap, tokens_cap = self._limits.requests_per_minute, self._limits.tokens_per_minute
        return 60 * max(1 / requests_cap if requests_cap else 0, tokens / tokens_cap if tokens_cap else 0)
