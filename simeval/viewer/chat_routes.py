"""The viewer's one chat. The agent is loaded only when it begins."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from simeval.core.errors import SetupError
from simeval.engine.chat_options import ChatOptions
from simeval.reports.page.data import conversation, readable
from simeval.viewer.exchange import SaveRequest, as_json

if TYPE_CHECKING:
    from simeval.engine.chat import Chat


class _Start(BaseModel):
    state: str = ""


class _Say(BaseModel):
    text: str


class _Confirm(BaseModel):
    approved: bool


class ChatRoutes:
    def __init__(self, options: ChatOptions | None) -> None:
        self._options = options
        self._chat: Chat | None = None
        self._holder: asyncio.Task[None] | None = None
        self._free_id = ""
        self._one_start = asyncio.Lock()
        actions = {"start": self._start, "say": self._say, "confirm": self._confirm, "save": self._save}
        self.routes = [Route("/chat", self._show)]
        self.routes += [Route(f"/chat/{name}", act, methods=["POST"]) for name, act in actions.items() if options]

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        yield
        await self._end()

    async def _show(self, request: Request) -> Response:
        agent = {"agent": self._options and self._options.run.agent}
        return as_json(agent | _described(self._chat) | {"name": self._free_id} if self._chat else agent)

    async def _start(self, request: Request) -> Response:
        from simeval.engine.chat_plan import parsed_state
        from simeval.engine.scripting import free_id

        assert self._options
        state = _Start.model_validate_json(await request.body()).state
        parsed_state(state)  # a slip of the keys mustn't cost the conversation under way
        async with self._one_start:
            await self._end()
            begun: asyncio.Future[Chat] = asyncio.get_running_loop().create_future()
            self._holder = asyncio.create_task(_hold(replace(self._options, state=state), begun))
            self._chat = await begun
            self._free_id = free_id(self._chat.setting.evalset, "chat")
        return await self._show(request)

    async def _say(self, request: Request) -> Response:
        self._current.say(_Say.model_validate_json(await request.body()).text)
        return await self._show(request)

    async def _confirm(self, request: Request) -> Response:
        self._current.approve(_Confirm.model_validate_json(await request.body()).approved)
        return await self._show(request)

    async def _save(self, request: Request) -> Response:
        from simeval.engine.scripting import free_id

        asked, chat = SaveRequest.model_validate_json(await request.body()), self._current
        saved = chat.save(asked.name, asked.evalset(chat.setting.evalset.parent))
        self._free_id = free_id(saved.file, "chat")
        return as_json(saved._asdict())

    @property
    def _current(self) -> "Chat":
        if not self._chat:
            raise SetupError("No chat has begun. Start a new one.")
        return self._chat

    async def _end(self) -> None:
        if self._holder:
            self._holder.cancel()
            await asyncio.wait([self._holder])


async def _hold(options: ChatOptions, begun: "asyncio.Future[Chat]") -> None:
    """A chat outlasts any request, and MCP's connections must be closed by the task that opened them."""
    from simeval.engine.chat import chatting

    try:
        async with chatting(options) as chat:
            begun.set_result(chat)
            await asyncio.Event().wait()
    except Exception as error:
        if begun.done():
            raise
        begun.set_exception(error)


def _described(chat: "Chat") -> dict[str, Any]:
    header, transcript = chat.setting.header, chat.transcript
    return {
        "conversation": conversation(transcript),
        "initial_state": readable(chat.setting.spec.get("session_input", {}).get("state")),
        "waiting_for": chat.waiting_for,
        "request": chat.request,
        "stop_reason": transcript.stop_reason,
        "stop_detail": transcript.stop_detail,
        "turns_to_save": chat.turns_to_save,
        "unsaved": chat.unsaved,
        "file": chat.setting.evalset,
        "config": chat.setting.config,
        "real_tools": header.real_tools,
        "simulated_tools": header.simulated_tools,
        "warnings": [*map(str, chat.setting.plan.warnings)],
    }
