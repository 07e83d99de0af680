"""One trial's surroundings: its session, its back end, and its view of every tool and model call."""

import asyncio
import copy
import hashlib
import logging
import mimetypes
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.artifacts.in_memory_artifact_service import InMemoryArtifactService
from google.adk.events import Event
from google.adk.memory.in_memory_memory_service import InMemoryMemoryService
from google.adk.models.base_llm import BaseLlm
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from simeval.core.case import text_of
from simeval.core.errors import Undecided
from simeval.core.narration import quoted
from simeval.core.transcript import Source, StopReason
from simeval.core.verdict import TrialKey
from simeval.engine import adk_hooks
from simeval.engine.agent import LoadedAgent, describe_crash
from simeval.engine.backend import Backend
from simeval.engine.describing import own_instructions
from simeval.engine.live_sessions import SessionsWithoutSound
from simeval.engine.plan import PlannedCase
from simeval.engine.recorder import CallKey, Recorder, enclosing_call, plain
from simeval.models.door import Call, tokens_of
from simeval.models.trial_models import CHARACTERS_PER_TOKEN, TrialModels, describe_config
from simeval.simulators.tools.expected import ExpectedAnswers
from simeval.simulators.tools.mock import Mock
from simeval.simulators.tools.relations import Relations
from simeval.simulators.tools.simulator import ToolSimulator, UnansweredTool

if TYPE_CHECKING:
    from simeval.models.live import Line

logger = logging.getLogger(__name__)


class Stage:
    def __init__(
        self,
        agent: LoadedAgent,
        planned: PlannedCase,
        key: TrialKey,
        seed: int,
        models: TrialModels,
        relations: Relations,
        folder: Path,
    ) -> None:
        self.agent, self.planned, self.key, self.models = agent, planned, key, models
        self.folder = folder
        """The run's."""
        self.draw_key = (seed, key.eval_set_id, planned.drawn_as or key.eval_id, key.repeat)
        self.clock = models.clock
        self.recorder = Recorder(self.clock)
        self.transcript = self.recorder.transcript
        self.stopped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.blocked_by: dict[str, float] = {}

        given = planned.case.session_input
        self._initial_state = copy.deepcopy(given.state) if given else {}
        self.app_name = (given and given.app_name) or agent.app.name
        self.user_id = given.user_id if given else "test_user_id"
        self.session_id = (given and given.session_id) or str(uuid.uuid5(uuid.NAMESPACE_OID, f"{seed} {key}"))
        self._sessions = SessionsWithoutSound() if planned.config.live_model_config else InMemorySessionService()

        mock = Mock(planned.environment, relations, models, self._initial_state)
        expected = ExpectedAnswers(planned.case, lambda: len(self.transcript.turns))
        self.backend = Backend(ToolSimulator(planned.environment, self.draw_key, models, mock, expected))
        self.line: Line | None = None
        self.tool_errors: dict[CallKey, Exception] = {}
        """A Live run turns these into answers, and goes on."""
        self._stand_ins: dict[bytes, dict[str, Any]] = {}
        self._made_by_models: set[CallKey] = set()
        self._instructions: dict[int, tuple[str, str, str | None]] = {}
        self._refusals = {"MODEL_RETURNED_NO_CONTENT"}

    async def open(self) -> Runner:
        """A runner on services of its own, so that no `user:` or `app:` state passes between trials."""
        case, artifacts = self.planned.case, InMemoryArtifactService()
        address: dict[str, Any] = {"app_name": self.app_name, "user_id": self.user_id, "session_id": self.session_id}
        session = await self._sessions.create_session(**address, state=self._initial_state)
        for event in (case.session_input and case.session_input.events) or []:
            await self._sessions.append_event(session, adk_hooks.as_history(event))
            if text := text_of(event.content):
                self.transcript.earlier.append(f"{'user' if event.author == 'user' else 'agent'} said {quoted(text)}")
        for name, file in case.artifacts.items():
            mime_type = mimetypes.guess_type(file)[0] or "application/octet-stream"
            part = types.Part.from_bytes(data=file.read_bytes(), mime_type=mime_type)
            await artifacts.save_artifact(**address, filename=name, artifact=part)
        return Runner(
            app=self.agent.app,
            app_name=self.app_name,
            session_service=self._sessions,
            artifact_service=artifacts,
            memory_service=InMemoryMemoryService(),
        )

    async def keep_final_state(self) -> None:
        session = await self._sessions.get_session(
            app_name=self.app_name,
            user_id=self.user_id,
            session_id=self.session_id,
            config=GetSessionConfig(num_recent_events=1),
        )
        self.transcript.final_state = {key: plain(value) for key, value in session.state.items()} if session else {}

    def stop(self, reason: StopReason, detail: str = "") -> None:
        """End the trial. The first reason stands. Safe from any thread, and from a signal handler."""
        if not self.transcript.stop_reason:
            self.transcript.stop_reason, self.transcript.stop_detail = reason, detail
            self.stopped.get_loop().call_soon_threadsafe(self._announce_stop)

    def _announce_stop(self) -> None:
        if not self.stopped.done():
            self.stopped.set_result(None)

    def abort(self, reason: StopReason, detail: str = "") -> NoReturn:
        """ADK's error callbacks and sub-agents swallow exceptions, but not a cancellation."""
        self.stop(reason, detail)
        raise asyncio.CancelledError

    def on_event(self, context: InvocationContext, event: Event) -> None:
        self._made_by_models.update((call.id, call.name) for call in event.get_function_calls())
        if event.error_code in self._refusals and not (text_of(event.content).strip() or event.get_function_calls()):
            code = getattr(event.error_code, "value", event.error_code)
            self.abort(
                "harness_error",
                f"model service: the agent's model gave no answer ({code}) {event.error_message or ''}".strip(),
            )
        if context.session_service is not self._sessions:  # the outer events are recorded as the user gets them
            self.recorder.add_event(event, nested=True)

    async def run_tool(
        self, tool: BaseTool, args: dict[str, Any], context: ToolContext, real: adk_hooks.RealTool
    ) -> Any:
        if self.transcript.stop_reason:
            raise asyncio.CancelledError
        key = (context.function_call_id, tool.name)
        by_code = key not in self._made_by_models
        if by_code:
            self.recorder.add_call(key, context.agent_name, args, nested=True, by_model=False)

        def note_source(source: Source) -> None:
            self.recorder.sources[key] = source

        token = enclosing_call.set(key)
        try:
            result = await self.backend.run_tool(tool, args, context, real, note_source)
        except UnansweredTool as error:
            self.abort("unanswered_tool", str(error))
        except Undecided as error:
            self.abort("harness_error", str(error))
        except Exception as error:
            self.tool_errors[key] = error
            raise
        finally:
            enclosing_call.reset(token)
        if self.tool_errors and adk_hooks.is_sub_agent_crash(result):
            *_, latest = self.tool_errors.values()
            logger.error("%s: a tool raised", self.key, exc_info=latest)
            self.abort("agent_error", describe_crash(latest))
        if by_code:
            self.recorder.add_answer(key, result)
        return result

    async def before_model(self, context: CallbackContext, request: LlmRequest) -> None:
        agent = adk_hooks.agent_of(context)
        adk_hooks.hook_model(await agent.canonical_model_async(context))
        built = str(request.config.system_instruction or "")
        self._instructions[id(request)] = agent.name, built, await own_instructions(agent, context)

    async def call_model(
        self, llm: BaseLlm, request: LlmRequest, send: Callable[[], Awaitable[list[LlmResponse]]]
    ) -> list[LlmResponse]:
        if self.transcript.stop_reason:
            raise asyncio.CancelledError
        final = str(request.config.system_instruction or "")
        if noted := self._instructions.pop(id(request), None):
            name, built, own = noted
            # What plugins and callbacks have added since is the author's too.
            self.recorder.describe_agent(
                name, final.replace(built, own) if built and own is not None else final, request.tools_dict
            )

        describe = partial(self._describe, request)
        model = request.model or llm.model
        call = Call("agent", model, send, lambda replies: replies, lambda: len(str(describe())) // CHARACTERS_PER_TOKEN)
        try:
            responses = await self.models.exchange(call, describe)
        except Undecided as error:
            self.abort("harness_error", str(error))
        self._refusals.update(response.error_code for response in responses if response.error_code)
        effort = self.recorder.effort
        effort.model_calls += 1
        if tokens := tokens_of(responses):
            effort.spend(*tokens)
        return responses

    @asynccontextmanager
    async def connect_model(
        self, llm: BaseLlm, request: LlmRequest, context: CallbackContext, connect: adk_hooks.Connect
    ) -> AsyncIterator[BaseLlmConnection]:
        if self.line:
            agent = adk_hooks.agent_of(context)
            own = await own_instructions(agent, context)
            instructions = str(request.config.system_instruction or "") if own is None else own
            self.recorder.describe_agent(agent.name, instructions, request.tools_dict)
            connect = partial(self.line.connect, request.model or llm.model, connect, self._describe(request))
        async with connect() as connection:
            yield connection

    def stand_in_for(self, sound: bytes, cue: dict[str, Any]) -> None:
        """Have recordings know the caller's sound by what made it, since its samples can differ between machines."""
        self._stand_ins[hashlib.sha256(sound).digest()] = cue

    def _describe(self, request: LlmRequest) -> dict[str, Any]:
        contents = [content.model_dump(mode="json", exclude_none=True) for content in request.contents]
        for content, described in zip(request.contents, contents, strict=True) if self._stand_ins else ():
            for index, part in enumerate(content.parts or []):
                data = part.inline_data and part.inline_data.data
                if data and (cue := self._stand_ins.get(hashlib.sha256(data).digest())):
                    described["parts"][index] = {"speech": cue}
        config = describe_config(request.config, "system_instruction")
        if schema := request.config.response_schema:
            is_model = hasattr(schema, "model_json_schema")
            config["response_schema"] = schema.model_json_schema() if is_model else plain(schema)  # type: ignore[union-attr]
        instructions = str(request.config.system_instruction or "").splitlines()
        return {"instructions": instructions, "contents": contents, "config": config}
