"""What happened in one conversation, typed or spoken. Criteria and reports read nothing else."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Source = Literal["real", "injected", "mocked", "expected", "callback", "rejected"]
StopReason = Literal[
    "user_finished",
    "script_finished",
    "agent_finished",
    "turn_limit",
    "agent_error",
    "agent_timeout",
    "unanswered_tool",
    "harness_error",
]
NATURAL_ENDS = ("user_finished", "script_finished", "agent_finished")
HARNESS_ENDS = ("unanswered_tool", "harness_error")
TEXT_TWIN = " (text)"
"""What `--twins` adds to a case's id for its typed copy."""


class Stored(BaseModel):
    """A part of a stored run."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")


class Speech(Stored):
    """How a step sounded. Times are seconds on the call's own timeline."""

    heard: str | None = None
    """What the agent's side made of the user's words."""
    audio: str | None = None
    """A WAV file, relative to the run folder."""
    start: float = 0
    end: float = 0
    barge_in: bool = False
    """The user began while the agent was still speaking."""
    interrupted: bool = False
    """The agent broke off."""
    silent: bool = False
    """The user said nothing on purpose."""
    unasked: bool = False
    """The agent spoke up again after its turn was over."""
    misheard: list[str] = []
    """The names, dates and numbers that were said but not heard."""
    longest_pause: float = 0
    """The longest that the agent's sound stopped for, between `start` and `end`."""
    held_up: float = 0
    """Time since the user began that was lost to queueing, retries or other trials, and is not the agent's."""


class BaseStep(Stored):
    number: int = 0
    turn: int = 0
    author: str
    at: float = 0
    """Seconds since the trial began, without the time that it spent queueing."""
    parent: int | None = None
    """The tool call inside which this happened. The user sees none of these steps."""


class UserSaid(BaseStep):
    kind: Literal["user"] = "user"
    author: str = "user"
    text: str
    speech: Speech | None = None

    @property
    def heard_as(self) -> str | None:
        """What the agent heard, if that differs by more than case and punctuation."""
        heard = self.speech.heard if self.speech else None
        return heard if heard is not None and _words(heard) != _words(self.text) else None

    @property
    def silent_for(self) -> float | None:
        """In seconds, if this step is a caller who says nothing."""
        return round(self.speech.end - self.speech.start, 1) if self.speech and self.speech.silent else None


class AgentSaid(BaseStep):
    kind: Literal["agent"] = "agent"
    text: str
    final: bool = True
    """False for words that come on the way to a tool call."""
    speech: Speech | None = None


class ToolCalled(BaseStep):
    kind: Literal["call"] = "call"
    tool: str
    args: dict[str, Any] = {}
    by_model: bool = True
    """False when a workflow or other code made the call."""

    @property
    def signature(self) -> str:
        return signature(self.tool, self.args)


class ToolAnswered(BaseStep):
    kind: Literal["answer"] = "answer"
    tool: str
    call: int
    result: Any = None
    source: Source = "real"

    @property
    def reached_the_tool(self) -> bool:
        """Its body or the simulator answered, rather than a guard. Only such calls count for `on_calls`."""
        return self.source not in ("callback", "rejected")


class Confirmation(BaseStep):
    kind: Literal["confirmation"] = "confirmation"
    author: str = "user"
    tool: str
    approved: bool


Step = Annotated[UserSaid | AgentSaid | ToolCalled | ToolAnswered | Confirmation, Field(discriminator="kind")]


class Effort(Stored):
    """What the agent spent on one turn."""

    seconds: float = 0
    model_calls: int = 0
    tokens: int | None = None
    output_tokens: int = 0
    """The part of `tokens` that the model wrote."""

    def spend(self, tokens_in: int, tokens_out: int) -> None:
        self.tokens = (self.tokens or 0) + tokens_in + tokens_out
        self.output_tokens += tokens_out


class ToolDescription(Stored):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}
    response: dict[str, Any] | None = None


class AgentDescription(Stored):
    instructions: str = ""
    """As its author wrote them, with the session's state filled in, and without what ADK adds."""
    tools: list[ToolDescription] = []
    later_instructions: dict[int, str] = {}
    """By turn, where they changed."""

    def as_of(self, turn: int) -> "AgentDescription":
        changes = [text for changed, text in sorted(self.later_instructions.items()) if changed <= turn]
        return AgentDescription(instructions=changes[-1], tools=self.tools) if changes else self


class Transcript(Stored):
    steps: list[Step] = []
    turns: list[Effort] = []
    agents: dict[str, AgentDescription] = {}
    earlier: list[str] = []
    """What was said in the session before the case began."""
    final_state: dict[str, Any] = {}
    stop_reason: StopReason | None = None
    stop_detail: str = ""
    call_audio: str | None = None
    """A two-channel WAV of the whole call, user on the left, relative to the run folder."""
    paced: bool = False
    """Speech was streamed in real time, so its timing means something."""

    @property
    def turn_numbers(self) -> range:
        return range(1, len(self.turns) + 1)

    @property
    def files(self) -> list[str]:
        """All that it names in the run folder."""
        spoken = (step.speech for step in self.steps if isinstance(step, UserSaid | AgentSaid))
        return [*filter(None, [*(speech.audio for speech in spoken if speech), self.call_audio])]

    def step(self, number: int) -> Step:
        return self.steps[number - 1]

    def steps_in(self, turn: int) -> list[Step]:
        return [step for step in self.steps if step.turn == turn]

    def replies_in(self, turn: int) -> list[AgentSaid]:
        return [step for step in self.steps_in(turn) if isinstance(step, AgentSaid) and step.parent is None]

    def final_reply(self, turn: int) -> AgentSaid | None:
        return next((reply for reply in reversed(self.replies_in(turn)) if reply.final), None)

    def outer_calls(self, turn: int) -> list[ToolCalled]:
        """The calls that ADK's trajectory scores compare."""
        calls = (step for step in self.steps_in(turn) if isinstance(step, ToolCalled))
        return [call for call in calls if call.by_model and call.parent is None]


def _words(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,:]\d+)*|[^\s\d.,:;!?\"'’“”…。、！？-]+", text.casefold())


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def signature(tool: str, args: dict[str, Any]) -> str:
    return f"{tool}({', '.join(f'{name}={compact_json(value)}' for name, value in args.items())})"
