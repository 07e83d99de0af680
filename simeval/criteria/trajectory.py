"""Compare the tools that the agent called with those that the script expects, turn by turn."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from google.adk.evaluation.eval_case import get_all_tool_calls
from google.adk.tools.tool_args_matcher import ToolArgsMatcher
from pydantic import field_validator

from simeval.core.case import Case
from simeval.core.config.base import ModelChoice
from simeval.core.config.tools import ArgsMatcher
from simeval.core.transcript import signature
from simeval.core.verdict import Finding
from simeval.criteria.base import Criterion, Evidence
from simeval.models.matching import match_args, models_of

MatchType = Literal["EXACT", "IN_ORDER", "ANY_ORDER"]


class ToolUse(NamedTuple):
    tool: str
    args: dict[str, Any]


class _ComparesCalls(Criterion):
    needs = "a scripted conversation"

    @field_validator("match_type", mode="before", check_fields=False)
    @classmethod
    def _any_spelling(cls, name: Any) -> Any:
        if isinstance(name, int):
            return {0: "EXACT", 1: "IN_ORDER", 2: "ANY_ORDER"}.get(name, name)
        return re.sub("[- ]", "_", name.strip().upper()) if isinstance(name, str) else name

    def applies_to(self, case: Case) -> bool:
        return bool(case.script)

    async def examine(self, evidence: Evidence) -> list[Finding]:
        findings = []
        for turn, scripted in enumerate(evidence.case.script, 1):
            calls = evidence.transcript.outer_calls(turn)
            actual = [ToolUse(call.tool, call.args) for call in calls]
            expected = [
                ToolUse(call.name or "", call.args or {}) for call in get_all_tool_calls(scripted.intermediate_data)
            ]
            if turn > len(evidence.transcript.turns):
                findings.append(Finding(score=0, turn=turn, reason="The agent ended the call before this turn."))
            elif (score := await self._score(actual, expected, evidence)) is not None:
                steps = [call.number for call in calls]
                findings.append(
                    Finding(score=score, turn=turn, steps=steps, expected=_listed(expected), actual=_listed(actual))
                )
        return findings

    @abstractmethod
    async def _score(self, actual: list[ToolUse], expected: list[ToolUse], evidence: Evidence) -> float | None:
        """None where the turn doesn't count."""


class ToolTrajectory(_ComparesCalls):
    match_type: MatchType = "EXACT"
    ignore_args: bool = False

    async def _score(self, actual: list[ToolUse], expected: list[ToolUse], evidence: Evidence) -> float:
        made, wanted = _comparable(actual, self.ignore_args), _comparable(expected, self.ignore_args)
        if self.match_type == "IN_ORDER":
            remaining = iter(made)
            return float(all(call in remaining for call in wanted))
        if self.match_type == "ANY_ORDER":
            return float(_in_common(made, wanted) == len(wanted))
        return float(made == wanted)


class ToolTrajectoryF1(_ComparesCalls):
    ignore_args: bool = False

    async def _score(self, actual: list[ToolUse], expected: list[ToolUse], evidence: Evidence) -> float:
        shared = _in_common(_comparable(actual, self.ignore_args), _comparable(expected, self.ignore_args))
        return 2 * shared / (len(actual) + len(expected)) if actual or expected else 1.0


class ToolParameterMatch(_ComparesCalls):
    match_type: MatchType = "IN_ORDER"
    args_matcher: ArgsMatcher = None

    needs = "a scripted turn that expects a tool call"

    def applies_to(self, case: Case) -> bool:
        return any(get_all_tool_calls(turn.intermediate_data) for turn in case.script)

    def models(self) -> Iterable[ModelChoice]:
        return models_of(self.args_matcher)

    async def _score(self, actual: list[ToolUse], expected: list[ToolUse], evidence: Evidence) -> float | None:
        matcher = self.args_matcher or ToolArgsMatcher()

        async def likeness(made: ToolUse, wanted: ToolUse) -> float:
            if made.tool != wanted.tool:
                return 0.0
            return (await match_args(matcher, made.tool, wanted.args, made.args, evidence.models, "judge")).score

        if not expected:
            return None
        if self.match_type == "ANY_ORDER":
            total = _best_assignment([[await likeness(made, wanted) for made in actual] for wanted in expected])
        else:
            pairs = zip(actual, expected, strict=False) if self.match_type == "EXACT" else _in_order(actual, expected)
            total = sum([await likeness(*pair) for pair in pairs])
        return total / len(expected)


def _comparable(calls: list[ToolUse], ignore_args: bool) -> list[ToolUse]:
    return [ToolUse(call.tool, {}) for call in calls] if ignore_args else calls


def _in_common(made: list[ToolUse], wanted: list[ToolUse]) -> int:
    unmatched = [*made]
    for call in wanted:
        if call in unmatched:
            unmatched.remove(call)
    return len(made) - len(unmatched)


def _in_order(actual: list[ToolUse], expected: list[ToolUse]) -> Iterable[tuple[ToolUse, ToolUse]]:
    names, start = [call.tool for call in actual], 0
    for wanted in expected:
        if wanted.tool in names[start:]:
            start = names.index(wanted.tool, start) + 1
            yield actual[start - 1], wanted


def _best_assignment(scores: list[list[float]]) -> float:
    from munkres import Munkres

    size = max(len(scores), len(scores[0]))
    square = [row + [0.0] * (size - len(row)) for row in scores + [[]] * (size - len(scores))]
    return sum(
        square[row][column] for row, column in Munkres().compute([[1 - score for score in row] for row in square])
    )


def _listed(calls: list[ToolUse]) -> str:
    return "\n".join(signature(call.tool, dict(sorted(call.args.items()))) for call in calls) or "no tool calls"
