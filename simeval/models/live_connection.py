"""What ADK holds in place of a Live connection: the real one, watched and perhaps recorded, or its replay."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import ExitStack, aclosing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic_core import to_jsonable_python

from simeval.core.case import text_of
from simeval.core.errors import Undecided
from simeval.models.live_recording import LiveLog, LiveReplay, Sent
from simeval.models.streaming import inside_connection

if TYPE_CHECKING:
    from simeval.models.live import Line

CASCADE_FAILED = "CASCADE_TURN_FAILED"


class Connection(BaseLlmConnection):
    def __init__(self, line: "Line", model: str) -> None:
        self._line, self._model = line, model
        self.real: BaseLlmConnection | None = None
        self.replay: LiveReplay | None = None
        self.log: LiveLog | None = None
        self.closed = asyncio.Event()
        self.on_close = ExitStack()
        self.is_cascade = False
        self.listening = False
        """ADK has sent the history, and is waiting for the model."""
        self.prompted = False
        """The model has been given something to answer."""

    @contextmanager
    def calling(self) -> Iterator[None]:
        """The tasks that a cascade starts in here make their model calls through the line."""
        token = inside_connection.set(partial(self._line.stream, self))
        try:
            yield
        finally:
            inside_connection.reset(token)

    async def send_history(self, history: list[types.Content]) -> None:
        self.prompted |= bool(history) and history[-1].role == "user"
        await self._send(None, lambda real: real.send_history(history))

    async def send_content(self, content: types.Content) -> None:
        await self._send_content(content)

    async def _send_content(self, content: types.Content, *, partial: bool = False) -> None:
        await self._send(_described(content), lambda real: real._send_content(content, partial=partial))

    async def send_realtime(self, blob: types.Blob) -> None:
        cue, self._line.cue = self._line.cue, None
        await self._send(cue, lambda real: real.send_realtime(blob))

    async def send_context_update(self, **changes: Any) -> None:
        if self.real and not self._line.failure:
            await self.real.send_context_update(**changes)

    async def receive(self) -> AsyncGenerator[LlmResponse, None]:
        """Ends only when our own side closes it. ADK would take a socket that the server closed for a finished task."""
        self.listening = True
        self._line.changed.set()
        try:
            async with aclosing(self._responses()) as responses:
                async for response in responses:
                    self._check(response)
                    # A cascade passes on some of its text model's counts, which the line has already taken.
                    self.note(response.model_copy(update={"usage_metadata": None}) if self.is_cascade else response)
                    yield response
            raise Undecided("model service", f"{self._model}: the Live connection was closed")
        except Exception as error:
            blamed = self._line.blamed(self._model, error)
            if not self.closed.is_set() or (blamed is error and not isinstance(error, Undecided)):
                self._line.drop(blamed)
        await self.closed.wait()

    async def close(self) -> None:
        self.closed.set()
        if self.replay:
            self.replay.close()
        with self.on_close:  # after a transfer, ADK holds on to a closed connection until the call ends
            if self.real:
                await self.real.close()

    def note(self, response: LlmResponse) -> None:
        if self.log:
            self.log.received(response)
        if response.usage_metadata:
            self._line.charge(self._model, response, replayed=not self.real)

    async def _responses(self) -> AsyncGenerator[LlmResponse, None]:
        """A real connection's `receive` ends with each turn, and gives nothing once the connection is over."""
        more = True
        while more and not self.closed.is_set():
            more = False
            source = self.replay.responses() if self.replay else self.real.receive()  # type: ignore[union-attr]
            async with aclosing(source) as responses:
                async for response in responses:
                    more = True
                    yield response

    async def _send(self, what: Sent | None, send: Callable[[BaseLlmConnection], Awaitable[None]]) -> None:
        if self._line.failure:
            return
        try:
            if what and (keeper := self.replay or self.log):
                keeper.sent(what)
            self.prompted |= bool(what and "says" in what)
            if self.real:
                with self.calling():
                    await send(self.real)
        except Exception as error:
            self._line.drop(self._line.blamed(self._model, error))

    def _check(self, response: LlmResponse) -> None:
        if response.go_away:  # ADK would connect again, to a model that knows nothing of the call so far
            raise Undecided("model service", f"{self._model}: the Live connection reached its time limit")
        if response.error_code == CASCADE_FAILED:
            raise Undecided("speech", "the agent's text-to-speech failed. The traceback is in the run's log.txt")
        if response.error_code:
            code = getattr(response.error_code, "value", response.error_code)
            problem = f"the agent's model gave no answer ({code}) {response.error_message or ''}"
            raise Undecided("model service", problem.strip())


def _described(content: types.Content) -> Sent:
    parts = content.parts or []
    if answers := [(each.name, each.response) for part in parts if (each := part.function_response)]:
        return {"answers": to_jsonable_python(answers, fallback=str, bytes_mode="base64")}
    files = [hashlib.sha256(part.inline_data.data or b"").hexdigest() for part in parts if part.inline_data]
    return {"says": text_of(content)} | ({"files": files} if files else {})
