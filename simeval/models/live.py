"""A trial's Live connections through the door. Opening one is limited and retried like any other call."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, aclosing, asynccontextmanager
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.models.llm_response import LlmResponse
from google.genai.errors import APIError
from websockets.exceptions import WebSocketException

from simeval.core.errors import Undecided
from simeval.core.transcript import Transcript
from simeval.models.door import Call, ModelDoor, tokens_of
from simeval.models.failures import CallFailed, diagnose
from simeval.models.live_connection import Connection
from simeval.models.live_recording import LiveLog, LiveReplay, Sent
from simeval.models.streaming import inside_connection
from simeval.models.trial_models import TrialModels

_FIRST_CLOSE_CODE = 1000
_BAD_REQUEST, _NOT_ALLOWED = 1007, 1008
_OVER_QUOTA = re.compile(r"quota|RESOURCE_EXHAUSTED", re.IGNORECASE)
_places: WeakKeyDictionary[ModelDoor, dict[str, asyncio.Semaphore]] = WeakKeyDictionary()


class Line:
    """The connections of one call. A transfer or a workflow's next stage opens another."""

    def __init__(self, models: TrialModels, transcript: Transcript, *, is_over: Callable[[], bool]) -> None:
        self.models, self._transcript, self._paced, self._is_over = models, transcript, transcript.paced, is_over
        self.changed = asyncio.Event()
        self._latest: Connection | None = None
        self.failure: BaseException | None = None
        """`Undecided` if the line has dropped, or what the code of the agent's own model class raised."""
        self.waiting_for: str | None = None
        """The model whose service has yet to accept a request."""
        self.cue: Sent | None = None
        """Stands for the sound that is about to be sent, in a recording."""
        self._to_keep: list[tuple[str, dict[str, Any], LiveLog]] = []

    @property
    def open_connection(self) -> Connection | None:
        """None while one agent hands over to the next."""
        latest = self._latest
        return latest if latest and latest.listening and not latest.closed.is_set() else None

    @asynccontextmanager
    async def connect(
        self, model: str, connect: Callable[[], AbstractAsyncContextManager[BaseLlmConnection]], request: dict[str, Any]
    ) -> AsyncIterator[BaseLlmConnection]:
        if self._is_over():  # ADK would go on to the next agent
            raise asyncio.CancelledError
        door, request = self.models.door, request | {"paced": self._paced}
        recording = door.recording if door.limits(model).record else None
        connection = Connection(self, model)
        async with AsyncExitStack() as stack:
            stack.enter_context(connection.on_close)

            async def send() -> list[LlmResponse]:
                try:
                    with connection.calling():
                        connection.real = await stack.enter_async_context(connect())
                except (APIError, WebSocketException, OSError) as error:
                    raise _refusal(error) from error
                return []

            if recording and recording.replay:
                connection.replay = LiveReplay(self._recorded(model, request), str(recording.path), paced=self._paced)
            else:
                await self._take_a_place(model, connection.on_close)
                await self._through_door(model, send)
                if recording:  # always afresh: a call that strayed from its recording couldn't go on for real
                    connection.log = LiveLog()
                    self._to_keep.append((model, request, connection.log))
            self._latest = connection
            self.changed.set()
            try:
                yield connection
            finally:
                connection.closed.set()

    async def stream(
        self, connection: Connection, model: str, generate: Callable[[], AsyncGenerator[LlmResponse, None]]
    ) -> AsyncGenerator[LlmResponse, None]:
        """A cascade's call to its text model. It is retried until it begins, and never held back after that."""
        connection.is_cascade = True
        seen: list[LlmResponse] = []
        async with AsyncExitStack() as stack:
            attempts: list[AsyncGenerator[LlmResponse, None]] = []

            async def begin() -> list[LlmResponse]:
                attempts.append(await stack.enter_async_context(aclosing(generate())))
                token = inside_connection.set(None)  # a model that hands over to another is one call
                try:
                    seen.extend(filter(None, [await anext(attempts[-1], None)]))
                finally:
                    inside_connection.reset(token)
                return []

            try:
                await self._through_door(model, begin)
                for response in [*seen]:
                    yield response
                async for response in attempts[-1]:
                    seen.append(response)
                    yield response
            except Exception as error:
                self.fail(self.blamed(model, error))
            finally:
                if usage := next((each.usage_metadata for each in reversed(seen) if each.usage_metadata), None):
                    connection.note(LlmResponse(usage_metadata=usage))

    def charge(self, model: str, response: LlmResponse, *, replayed: bool) -> None:
        door = self.models.door
        self._transcript.turns[-1].spend(*tokens_of([response]) or (0, 0))
        if not replayed:
            door.charge(self.models.usage["agent"], [response], door.limits(model))

    def blamed(self, model: str, error: Exception) -> Exception:
        """The service's failures as `Undecided`. Any other comes from the agent's own code."""
        if isinstance(error, APIError | WebSocketException) or diagnose(error):
            return Undecided("model service", f"{model}: the Live connection was lost: {_refusal(error)}")
        return error

    def drop(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.changed.set()

    def fail(self, error: BaseException) -> NoReturn:
        """ADK would swallow an exception, or go on to the next agent."""
        self.drop(error)
        raise asyncio.CancelledError

    def keep(self) -> None:
        """Put the call in the recording."""
        for model, request, log in self._to_keep:
            exchange, slot = self.models.place_in_recording("agent", model, request)
            exchange.replies[slot] = {"order": 0, "live": log.entries}

    def _recorded(self, model: str, request: dict[str, Any]) -> list[dict[str, Any]]:
        exchange, slot = self.models.place_in_recording("agent", model, request)
        entries: list[dict[str, Any]] | None = exchange.replies.get(slot, {}).get("live")
        if entries is None:
            assert self.models.door.recording
            self.fail(self.models.door.recording.miss(exchange))
        self.models.usage["agent"].replayed += 1
        return entries

    async def _take_a_place(self, model: str, until: ExitStack) -> None:
        """The service counts open connections, so `max_concurrency` holds for as long as each one lasts."""
        door = self.models.door
        places = _places.setdefault(door, {}).setdefault(model, asyncio.Semaphore(door.limits(model).max_concurrency))
        with self.models.clock.paused():
            await places.acquire()
        until.callback(places.release)

    async def _through_door(self, model: str, send: Callable[[], Any]) -> None:
        self.waiting_for = model
        try:
            call = Call("agent", model, send, lambda _: None)
            await self.models.door.call(call, self.models.usage["agent"], self.models.clock)
        except Undecided as error:
            self.fail(error)
        finally:
            self.waiting_for = None


def _refusal(error: Exception) -> CallFailed:
    """The Live API refuses by closing the socket, with a code and a reason in place of an HTTP status."""
    if not (isinstance(error, APIError) and error.code >= _FIRST_CLOSE_CODE):
        return diagnose(error) or CallFailed("passing", f"{type(error).__name__}: {error}")
    reason = f"closed with code {error.code}: {error.details or 'no reason given'}"
    if _OVER_QUOTA.search(reason):
        return CallFailed("over_quota", reason)
    if error.code == _NOT_ALLOWED or "API key" in reason:
        return CallFailed("fatal", f"{reason} Check the model's name, and the key and what it may use.")
    return CallFailed("refused" if error.code == _BAD_REQUEST else "passing", reason)
