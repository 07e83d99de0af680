"""What the agent spent on an average turn. Always reported, and a gate where `max` is set."""

from abc import abstractmethod
from typing import Any

from pydantic import Field, model_validator

from simeval.core.diagnostics import Mistake
from simeval.core.transcript import Transcript
from simeval.core.verdict import Finding
from simeval.criteria.base import Criterion, Evidence


class Measure(Criterion):
    """A figure for which less is better."""

    threshold: float = Field(default=0, exclude=True)
    max: float | None = Field(default=None, ge=0)

    lower_is_better = True

    @property
    def gates(self) -> bool:
        return self.max is not None

    @model_validator(mode="before")
    @classmethod
    def _takes_a_max(cls, options: Any) -> Any:
        if isinstance(options, dict) and "threshold" in options:
            raise Mistake("Less is better here, so it has a limit and no threshold.", 'Write {"max": ...}.')
        return options

    def model_post_init(self, context: Any) -> None:
        self.threshold = self.max or 0


class _PerTurn(Measure):
    @abstractmethod
    def measure(self, transcript: Transcript, turn: int) -> float | None: ...

    async def examine(self, evidence: Evidence) -> list[Finding]:
        values = {turn: self.measure(evidence.transcript, turn) for turn in evidence.transcript.turn_numbers}
        missing = "model service: it reported no token counts"
        return [
            Finding(score=value, turn=turn, reason=missing if value is None else "") for turn, value in values.items()
        ]


class ToolCallCount(_PerTurn):
    def measure(self, transcript: Transcript, turn: int) -> float:
        return len(transcript.outer_calls(turn))


class InferenceCallCount(_PerTurn):
    def measure(self, transcript: Transcript, turn: int) -> float:
        return transcript.turns[turn - 1].model_calls


class TokenUsage(_PerTurn):
    def measure(self, transcript: Transcript, turn: int) -> float | None:
        effort = transcript.turns[turn - 1]
        return effort.tokens if effort.model_calls else 0


class InvocationDuration(_PerTurn):
    def measure(self, transcript: Transcript, turn: int) -> float:
        return round(transcript.turns[turn - 1].seconds, 3)


EFFICIENCY: dict[str, type[Measure]] = {
    "tool_call_count_v1": ToolCallCount,
    "inference_call_count_v1": InferenceCallCount,
    "token_usage_v1": TokenUsage,
    "invocation_duration_v1": InvocationDuration,
}
