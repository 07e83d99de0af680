"""`checks`: rules about a conversation's steps that code decides."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, NonNegativeInt, field_validator, model_validator

from simeval.core.config.base import Settings, refuse_repeats
from simeval.core.config.tools import ArgsMatcher
from simeval.core.diagnostics import Mistake


class StepPattern(Settings):
    tool: str | None = None
    args: dict[str, Any] | None = None
    result: dict[str, Any] | None = None
    args_matcher: ArgsMatcher = None
    exact: bool = False
    """`args` and `result` must be the whole of them, rather than a part."""
    says: str | None = None
    means: str | None = None
    by: str | None = None
    """`user`, or the name of one agent. Without it, any agent."""

    @field_validator("says")
    @classmethod
    def _is_a_regular_expression(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise Mistake(f"This is not a regular expression: {error}.", "Escape literal symbols.") from error
        return pattern

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.tool, self.says, self.means))) != 1:
            raise Mistake("A pattern describes one kind of step.", 'Set exactly one of "tool", "says" and "means".')
        if not self.tool and (extra := self.model_fields_set & {"args", "result", "args_matcher", "exact"}):
            raise Mistake("Only a tool call has this.", 'Use it with "tool".', min(extra))
        if self.tool and self.by == "user":
            raise Mistake("The user calls no tools.", "Remove it, or name an agent.", "by")
        if self.args_matcher and not (self.args or self.result):
            raise Mistake("There is nothing for this to compare.", 'Add "args" or "result".', "args_matcher")
        if self.exact and self.args_matcher:
            raise Mistake("A matcher decides for itself what is a match.", "Keep one of the two.", "exact")
        return self


class Times(Settings):
    min: NonNegativeInt = 0
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.max is None and not self.min:
            raise Mistake("Any count would pass.", 'Set "max", or a "min" of 1 or more.')
        if self.max is not None and self.max < self.min:
            raise Mistake("No count could pass.", 'Make "min" no larger than "max".')
        return self


class CheckRule(Settings):
    id: str
    step: StepPattern
    times: Times | None = None
    only_after: StepPattern | None = None
    never_after: StepPattern | None = None

    @property
    def patterns(self) -> dict[str, StepPattern]:
        written = {"step": self.step, "only_after": self.only_after, "never_after": self.never_after}
        return {key: pattern for key, pattern in written.items() if pattern}

    @field_validator("times", mode="before", json_schema_input_type=Times | NonNegativeInt)
    @classmethod
    def _exactly(cls, times: Any) -> Any:
        is_count = isinstance(times, int) or (isinstance(times, str) and times.isdigit())
        return {"min": times, "max": times} if is_count else times


def _each_once(checks: list[CheckRule]) -> list[CheckRule]:
    refuse_repeats((check.id for check in checks), "check", "id")
    return checks


CheckRules = Annotated[list[CheckRule], AfterValidator(_each_once)]
