"""What all trials share when they call a model: limits, retries, time-outs, the budget and the recording."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from google.adk.models.llm_response import LlmResponse
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from simeval.core.clock import Clock
from simeval.core.config.models import ModelLimits
from simeval.core.errors import Cause, Undecided
from simeval.core.verdict import Usage
from simeval.models import local
from simeval.models.failures import LONGEST_WAIT_SECONDS, CallFailed, diagnose
from simeval.models.providers import Providers
from simeval.models.recording import Recording
from simeval.models.throttle import Throttle

Answer = TypeVar("Answer")
Role = Literal["agent", "simulated user", "judge", "tool simulator", "speech"]

inside_door: ContextVar[bool] = ContextVar("inside_door", default=False)
"""Set during a call, so that a model which hands over to another isn't counted and recorded twice."""

_LOCAL_LIMITS = {"max_concurrency": 1, "timeout_seconds": 900}
# What one failure uses up of `max_attempts`. Being told to wait is cheap; a time-out has already taken minutes.
_ATTEMPT_COST = {"over_quota": 0.5, "passing": 1, "timeout": 2, "unusable": 2}
_LOST_CALLS_THAT_END_A_RUN = 20


@dataclass
class Call(Generic[Answer]):
    role: Role
    model: str
    send: Callable[[], Awaitable[list[LlmResponse]]]
    accept: Callable[[list[LlmResponse]], Answer]
    """Turns the reply into the answer, or raises `UnusableReply` to have the model asked again."""
    estimated_tokens: Callable[[], int] = lambda: 0
    failures: list[CallFailed] = field(default_factory=list)

    @property
    def cause(self) -> Cause:
        return "model service" if self.role == "agent" else self.role


class ModelDoor:
    def __init__(
        self,
        providers: Providers | None = None,
        limits: dict[str, ModelLimits] | None = None,
        recording: Recording | None = None,
        budget: float | None = None,
    ) -> None:
        self.providers = providers or Providers()
        self.recording = recording
        self.halted: Undecided | None = None
        """Why no more calls are made. The run stops when this is set."""
        self._budget, self._spent = budget, 0.0
        self._configured = limits or {}
        self._limits: dict[str, ModelLimits] = {}
        self._throttles: dict[tuple[str, asyncio.AbstractEventLoop], Throttle] = {}
        self._lost_in_a_row: Counter[tuple[Role, str]] = Counter()
        self._has_answered: set[tuple[Role, str]] = set()

    def limits(self, model: str) -> ModelLimits:
        if model not in self._limits:
            settings: dict[str, object] = {}
            for name in ("*", "local", model) if local.is_local(model) else ("*", model):
                settings |= _LOCAL_LIMITS if name == "local" else {}
                if given := self._configured.get(name):
                    settings |= {key: getattr(given, key) for key in given.model_fields_set}
            self._limits[model] = ModelLimits().model_copy(update=settings)
        return self._limits[model]

    @property
    def most_shares(self) -> int:
        """Each process needs at least one request in flight."""
        return min(each.max_concurrency for each in [ModelLimits(), *self._configured.values()])

    def share(self, processes: int) -> tuple[dict[str, ModelLimits], float | None]:
        """The caps and the budget for one of several processes, so that together they keep to the whole."""

        def part(limits: ModelLimits) -> ModelLimits:
            caps = limits.model_dump(include={"requests_per_minute", "tokens_per_minute"}, exclude_none=True)
            changes = {name: cap / processes for name, cap in caps.items()}
            if "max_concurrency" in limits.model_fields_set:
                changes["max_concurrency"] = limits.max_concurrency // processes
            return limits.model_copy(update=changes)

        return {name: part(each) for name, each in self._configured.items()}, self._budget and self._budget / processes

    async def call(self, call: Call[Answer], usage: Usage, clock: Clock) -> tuple[list[LlmResponse], Answer]:
        allowed = self.limits(call.model).max_attempts

        async def pause(seconds: float) -> None:
            usage.retries += 1
            with clock.paused():
                await asyncio.sleep(seconds)

        def used_up(_: RetryCallState) -> bool:
            return sum(_ATTEMPT_COST.get(failure.kind, allowed) for failure in call.failures) >= allowed

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(CallFailed),
            stop=used_up,
            wait=lambda _: _backoff(call.failures),
            sleep=pause,
            reraise=True,
        )
        try:
            outcome: tuple[list[LlmResponse], Answer] = await retrying(self._attempt, call, usage, clock)
        except CallFailed as failure:
            raise self._give_up(call, failure) from failure
        self._lost_in_a_row[call.role, call.model] = 0
        self._has_answered.add((call.role, call.model))
        return outcome

    async def _attempt(self, call: Call[Answer], usage: Usage, clock: Clock) -> tuple[list[LlmResponse], Answer]:
        limits = self.limits(call.model)
        throttle = self._throttle(call.model)
        estimate = call.estimated_tokens() if limits.tokens_per_minute else 0
        with clock.paused():
            await throttle.enter(estimate)
        began, tokens = clock.now(), 0
        try:
            if self.halted:
                raise Undecided(self.halted.cause, self.halted.message)
            usage.requests += 1
            responses = await _send(call, limits.timeout_seconds)
            tokens = self.charge(usage, responses, limits)
            throttle.answered()
            return responses, call.accept(responses)
        except CallFailed as failure:
            call.failures.append(failure)
            clock.excuse(clock.now() - began)
            if failure.kind == "over_quota":
                throttle.refused(failure.retry_after)
            elif failure.kind == "fatal":
                self.halted = self.halted or Undecided(call.cause, f"{call.model}: {failure}")
            raise
        finally:
            throttle.leave(tokens - estimate)

    def _throttle(self, model: str) -> Throttle:
        key = model, asyncio.get_running_loop()  # a tool may run an agent on a loop of its own
        if key not in self._throttles:
            self._throttles[key] = Throttle(self.limits(model))
        return self._throttles[key]

    def charge(self, usage: Usage, responses: list[LlmResponse], limits: ModelLimits) -> int:
        tokens_in, tokens_out = tokens_of(responses) or (0, 0)
        usage.input_tokens += tokens_in
        usage.output_tokens += tokens_out
        if limits.price:
            cost = limits.price.of(tokens_in, tokens_out)
            usage.cost = (usage.cost or 0) + cost
            self._spent += cost
        if self._budget and self._spent >= self._budget and not self.halted:
            self.halted = Undecided("model service", f"The budget of {self._budget:g} is spent. --resume goes on.")
        return tokens_in + tokens_out

    def _give_up(self, call: Call[Answer], failure: CallFailed) -> Undecided:
        tries = f" ({len(call.failures)} tries)" if len(call.failures) > 1 else ""
        undecided = Undecided(call.cause, f"{call.model}: {failure}{tries}")
        caller = call.role, call.model
        # One request may be refused for its content. If none was ever answered, it is the settings.
        if failure.kind != "unusable" and (failure.kind != "refused" or caller not in self._has_answered):
            self._lost_in_a_row[caller] += 1
            if self._lost_in_a_row[caller] >= _LOST_CALLS_THAT_END_A_RUN:
                self.halted = self.halted or Undecided(call.cause, f"{call.model} keeps failing: {failure}")
        return undecided


def tokens_of(responses: list[LlmResponse]) -> tuple[int, int] | None:
    """In and out. The chunks of a stream carry running totals, so the last one counts."""
    counts = next((each.usage_metadata for each in reversed(responses) if each.usage_metadata), None)
    if counts is None:
        return None
    return (
        (counts.prompt_token_count or 0) + (counts.tool_use_prompt_token_count or 0),
        (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0),
    )


async def _send(call: Call[Answer], timeout: float) -> list[LlmResponse]:
    token = inside_door.set(True)
    try:
        async with asyncio.timeout(timeout):
            return await call.send()
    except TimeoutError as error:
        raise CallFailed("timeout", f"no answer in {timeout:g} s") from error
    except Undecided:
        raise
    except Exception as error:
        if failure := diagnose(error):
            raise failure from error
        if call.role == "agent":
            raise  # the code of the agent's own model class
        raise CallFailed("refused", f"{type(error).__name__}: {error}") from error
    finally:
        inside_door.reset(token)


def _backoff(failures: list[CallFailed]) -> float:
    if not failures or failures[-1].kind in ("unusable", "timeout"):
        return 0
    if (hint := failures[-1].retry_after) is not None:
        return min(hint, LONGEST_WAIT_SECONDS)
    return min(0.2 * 2.0 ** (len(failures) - 1), 10) * random.uniform(0.5, 1)
