"""Where two conversations of one case part."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from simeval.core.transcript import AgentSaid, Step, Transcript, UserSaid

_CONTENT = {"kind", "author", "text", "tool", "args", "result", "approved"}


@dataclass(frozen=True)
class Parting:
    base: Step | None
    new: Step | None
    """None where that conversation has no more."""
    in_actions: bool
    first_difference: int
    """The number of the first step that differs at all, if only in its words."""


def parting(base: Transcript, new: Transcript) -> Parting | None:
    """A model words things anew each time, so a difference in what was done comes before one in what was said."""
    if not (anywhere := _first_difference(base.steps, new.steps)):
        return None
    first = next(step.number for step in anywhere if step)
    if in_actions := _first_difference(_actions(base), _actions(new)):
        return Parting(*in_actions, in_actions=True, first_difference=first)
    return Parting(*anywhere, in_actions=False, first_difference=first)


def _actions(transcript: Transcript) -> list[Step]:
    return [step for step in transcript.steps if not isinstance(step, UserSaid | AgentSaid)]


def _first_difference(base: Sequence[Step], new: Sequence[Step]) -> tuple[Step | None, Step | None] | None:
    return next((pair for pair in zip_longest(base, new) if _content(pair[0]) != _content(pair[1])), None)


def _content(step: Step | None) -> object:
    return step and step.model_dump(include=_CONTENT)
