"""`checks` and `final_session_state`. Code counts and orders the steps; for `means`, the judge only finds them."""

import re
from collections.abc import Iterable
from math import inf
from typing import Any

from simeval.core.case import Case
from simeval.core.config.base import ModelChoice
from simeval.core.config.checks import CheckRule, StepPattern, Times
from simeval.core.config.models import JudgeOptions
from simeval.core.errors import Undecided
from simeval.core.narration import quoted
from simeval.core.secrets import HIDDEN
from simeval.core.transcript import AgentSaid, Step, ToolAnswered, ToolCalled, Transcript, UserSaid, compact_json
from simeval.core.verdict import Finding
from simeval.criteria.base import Criterion, Evidence
from simeval.criteria.judge_prompt import Question
from simeval.models.matching import contains, match_args, models_of

_MEANS_SCOPE = "About single steps. Go only by the words of the step that is named"


class Check(Criterion):
    rule: CheckRule
    judge_model_options: JudgeOptions
    threshold: float = 1

    def models(self) -> Iterable[ModelChoice]:
        for pattern in self.rule.patterns.values():
            yield from [self.judge_model_options.choice] if pattern.means else models_of(pattern.args_matcher)

    async def examine(self, evidence: Evidence) -> list[Finding]:
        rule = self.rule
        times = rule.times or (None if rule.only_after or rule.never_after else Times(min=1))
        try:
            cutoff = min(await self._find(rule.never_after, evidence), default=inf) if rule.never_after else inf
            before = min(await self._find(rule.only_after, evidence), default=inf) if rule.only_after else 0
            # Steps that can't break the rule aren't worth a judge's time.
            found = await self._find(rule.step, evidence, after=0 if times or rule.only_after else cutoff)
        except Undecided as error:
            return [Finding(score=None, reason=error.message if error.cause == "criterion" else str(error))]
        count = f"{_describe(rule.step)} happened {_times(len(found))}"
        if times and len(found) < times.min:
            near = [s.number for s in evidence.transcript.steps if getattr(s, "tool", "") == rule.step.tool]
            return [Finding(score=0, reason=f"{count}; expected {_wanted(times)}.", steps=found or near)]
        if times and times.max is not None and len(found) > times.max:
            return [Finding(score=0, reason=f"{count}; expected {_wanted(times)}.", steps=found)]
        if rule.only_after and (early := [step for step in found if step <= before]):
            reason = f"{_describe(rule.step)} came before any {_describe(rule.only_after)}."
            return [Finding(score=0, reason=reason, steps=early)]
        if rule.never_after and (late := [step for step in found if step > cutoff]):
            return [
                Finding(score=0, reason=f"{_describe(rule.step)} came after {_describe(rule.never_after)}.", steps=late)
            ]
        can_be_broken = rule.step.says and not (times and times.max is None and len(rule.patterns) == 1)
        spoken = _speech(rule.step, evidence.transcript) if can_be_broken else []
        if hidden := [step.number for step in spoken if HIDDEN in step.text and step.number not in found]:
            reason = "recording: a key was taken out of these words when they were stored, so they can't be checked"
            return [Finding(score=None, reason=reason, steps=hidden)]
        return [Finding(score=1, reason=f"{count}." if times else "No step is out of order.", steps=found)]

    def planned_questions(self, case: Case, transcript: Transcript) -> list[tuple[Question, JudgeOptions]]:
        return [
            (_question(pattern.means, step), self.judge_model_options)
            for pattern in self.rule.patterns.values()
            if pattern.means
            for step in _speech(pattern, transcript)
        ]

    async def _find(self, pattern: StepPattern, evidence: Evidence, after: float = 0) -> list[int]:
        """The numbers of the matching steps, in order."""
        if pattern.tool:
            return [step.number for step in evidence.transcript.steps if await _is_tool_step(pattern, step, evidence)]
        spoken = [step for step in _speech(pattern, evidence.transcript) if step.number > after]
        if not pattern.means:
            return [step.number for step in spoken if re.search(pattern.says or "", step.text)]
        questions = [_question(pattern.means, step) for step in spoken]
        answers = await evidence.judge.decide(questions, self.judge_model_options)
        if undecided := next((answer for answer in answers if answer.score is None), None):
            raise Undecided("criterion", undecided.reason)
        return [step.number for step, answer in zip(spoken, answers, strict=True) if answer.score]


class FinalState(Criterion):
    threshold: float = 1

    async def examine(self, evidence: Evidence) -> list[Finding]:
        state = evidence.transcript.final_state
        return [
            Finding(
                score=float(contains(state.get(key), wanted) and contains(wanted, state.get(key))),
                subject=key,
                expected=compact_json(wanted),
                actual=compact_json(state[key]) if key in state else "not set",
            )
            for key, wanted in (evidence.case.final_session_state or {}).items()
        ]


def _question(meaning: str, step: UserSaid | AgentSaid) -> Question:
    statement = f"Step {step.number}, {quoted(step.text)}, does this: {meaning}"
    return Question(f"step_{step.number}", statement, scope=_MEANS_SCOPE, words_only=True)


def _speech(pattern: StepPattern, transcript: Transcript) -> list[UserSaid | AgentSaid]:
    """Words inside a tool reach no user, so they count only when their agent is asked for by name."""
    spoken = [step for step in transcript.steps if isinstance(step, UserSaid | AgentSaid)]
    if pattern.by:
        return [step for step in spoken if step.author == pattern.by]
    return [step for step in spoken if isinstance(step, AgentSaid) and step.parent is None]


async def _is_tool_step(pattern: StepPattern, step: Step, evidence: Evidence) -> bool:
    """A pattern with `result` is placed at the tool's answer, and any other at the call."""
    answer = step if isinstance(step, ToolAnswered) else None
    call = evidence.transcript.step(answer.call) if answer else step
    if not isinstance(call, ToolCalled) or call.tool != pattern.tool or (answer is None) != (pattern.result is None):
        return False

    async def has(actual: Any, wanted: dict[str, Any] | None) -> bool:
        if wanted and pattern.args_matcher:
            return (await match_args(pattern.args_matcher, call.tool, wanted, actual, evidence.models, "judge")).matched
        return wanted is None or (contains(actual, wanted) and (not pattern.exact or contains(wanted, actual)))

    by_them = pattern.by in (None, call.author)
    return by_them and await has(call.args, pattern.args) and (not answer or await has(answer.result, pattern.result))


def _describe(pattern: StepPattern) -> str:
    return compact_json(pattern.model_dump(exclude_none=True, exclude={"args_matcher", "exact"}))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _wanted(times: Times) -> str:
    if times.min == times.max:
        return "never" if times.max == 0 else f"exactly {_times(times.min)}"
    if times.max is None:
        return f"at least {_times(times.min)}"
    return f"{times.min} to {times.max} times" if times.min else f"at most {_times(times.max)}"
