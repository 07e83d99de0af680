"""Turns ADK's events into a transcript's steps."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from google.adk.events import Event
from google.adk.tools.base_tool import BaseTool
from google.genai import types
from pydantic_core import to_jsonable_python

from simeval.core.case import text_of
from simeval.core.clock import Clock
from simeval.core.secrets import excerpt
from simeval.core.transcript import (
    AgentDescription,
    AgentSaid,
    Effort,
    Source,
    Step,
    ToolAnswered,
    ToolCalled,
    Transcript,
    UserSaid,
)
from simeval.engine.describing import describe_tool

AnyStep = TypeVar("AnyStep", bound=Step)
CallKey = tuple[str | None, str | None]
"""A call's id and its tool's name."""

CONFIRMATION, INPUT_REQUEST, CREDENTIAL = "adk_request_confirmation", "adk_request_input", "adk_request_credential"
enclosing_call: ContextVar[CallKey | None] = ContextVar("enclosing_call", default=None)


@dataclass(frozen=True)
class OpenRequest:
    """A call that only the client can answer."""

    call: types.FunctionCall
    confirms: CallKey | None = None
    """The call that it asks the user to approve."""
    args: dict[str, Any] | None = None


class Recorder:
    def __init__(self, clock: Clock) -> None:
        self.transcript = Transcript()
        self.open_requests: list[OpenRequest] = []
        self.sources: dict[CallKey, Source] = {}
        """What answered each call. One that is missing never reached its tool's body."""
        self._clock = clock
        self._calls: dict[CallKey, int] = {}
        self._turn_began = 0.0

    @property
    def effort(self) -> Effort:
        return self.transcript.turns[-1]

    def begin_turn(self, text: str) -> UserSaid:
        self.transcript.turns.append(Effort())
        self._turn_began = self._clock.now()
        return self.add(UserSaid(text=text))

    def end_turn(self) -> None:
        self.effort.seconds = round(max(0.0, self._clock.now() - self._turn_began), 4)

    def add(self, step: AnyStep, *, nested: bool = False) -> AnyStep:
        steps = self.transcript.steps
        step.number, step.turn, step.at = len(steps) + 1, len(self.transcript.turns), round(self._clock.now(), 4)
        if nested and (outer := enclosing_call.get()):
            step.parent = self._calls.get(outer)
        steps.append(step)
        return step

    def add_event(self, event: Event, *, nested: bool = False) -> None:
        if event.partial or not event.content:
            return
        for response in event.get_function_responses():
            if response.id not in event.actions.requested_tool_confirmations:  # that one only says "wait"
                self.add_answer((response.id, response.name), response.response)
        if event.author != "user" and (text := text_of(event.content)).strip():
            self.add(AgentSaid(author=event.author, text=plain(text), final=event.is_final_response()), nested=nested)
        for call in event.get_function_calls():
            if request := self._request_in(call, event):
                self.open_requests += [] if nested else [request]
            if call.name not in (CONFIRMATION, CREDENTIAL):
                self.add_call((call.id, call.name), event.author, call.args or {}, nested=nested)
            if request and not request.confirms and (question := (call.args or {}).get("message")):
                self.add(AgentSaid(author=event.author, text=question, final=False), nested=nested)

    def add_call(self, key: CallKey, author: str, args: dict[str, Any], *, nested: bool, by_model: bool = True) -> None:
        step = ToolCalled(author=author, tool=key[1] or "", args=plain(args), by_model=by_model)
        self._calls[key] = self.add(step, nested=nested).number
        self.sources.pop(key, None)  # some models give every call the same id

    def add_answer(self, key: CallKey, result: Any) -> None:
        if (number := self._calls.get(key)) is None:
            return  # to a call from before this trial, or to one of ADK's own
        call = self.transcript.step(number)
        result = plain(result if isinstance(result, dict) else {"result": result})
        source = self.sources.get(key, "callback")
        self.add(
            ToolAnswered(
                author=call.author, tool=key[1] or "", call=number, result=result, source=source, parent=call.parent
            )
        )

    def describe_agent(self, name: str, instructions: str, tools: dict[str, BaseTool]) -> None:
        turn = len(self.transcript.turns)
        agent = self.transcript.agents.setdefault(name, AgentDescription(instructions=instructions))
        if instructions != agent.as_of(turn).instructions:
            agent.later_instructions[turn] = instructions
        described = {tool.name for tool in agent.tools}
        agent.tools += [describe_tool(tool) for tool_name, tool in tools.items() if tool_name not in described]

    @staticmethod
    def _request_in(call: types.FunctionCall, event: Event) -> OpenRequest | None:
        args = call.args or {}
        if call.name == CONFIRMATION:
            original = types.FunctionCall.model_validate(args["originalFunctionCall"])
            return OpenRequest(call, (original.id, original.name), original.args or {})
        if call.name == INPUT_REQUEST:
            payload = args.get("payload")
            if isinstance(payload, dict) and payload.keys() >= {"tool_name", "args"}:  # a workflow's tool node
                return OpenRequest(call, (None, payload["tool_name"]), payload["args"])
            return OpenRequest(call)
        return None


def plain(value: Any) -> Any:
    """A copy as JSON data, whatever a tool or a callback put in it."""
    try:
        return to_jsonable_python(value, fallback=str, bytes_mode="base64")
    except ValueError:  # it refers to itself
        return {"unreadable": excerpt(ascii(value), 1000)} if isinstance(value, dict) else ascii(value)
