"""Conversations with the right answers to rubrics about them: what a judge is measured against."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, StrictBool, model_validator

from simeval.core.config.base import Settings
from simeval.core.diagnostics import Diagnostics, Mistake, Place
from simeval.core.files import json_syntax
from simeval.core.files.documents import read_text
from simeval.core.files.syntax import BadSyntax
from simeval.core.files.validation import validate
from simeval.core.transcript import (
    AgentDescription,
    AgentSaid,
    Effort,
    Step,
    ToolAnswered,
    ToolCalled,
    Transcript,
    UserSaid,
)

_AGENT = "agent"
_Text = Annotated[str, Field(pattern=r"\S")]


class WrittenStep(Settings):
    user: str | None = None
    agent: str | None = None
    call: _Text | None = None
    args: dict[str, Any] = {}
    answer: _Text | None = None
    result: Any = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = ({"user"}, {"agent"}, {"call"}, {"call", "args"}, {"answer"}, {"answer", "result"})
        if self.model_fields_set not in kinds:
            raise Mistake(
                "This is not one kind of step.", 'Write "user", "agent", "call" with "args", or "answer" with "result".'
            )
        return self


class Label(Settings):
    rubric_id: _Text
    statement: _Text | None = None
    """None takes the words of the config's rubric with this id."""
    holds: StrictBool
    turn: PositiveInt | None = None
    note: str = ""


class LabelledConversation(Settings):
    id: _Text
    instructions: str = ""
    steps: list[WrittenStep] = Field(min_length=1)
    labels: list[Label] = Field(min_length=1)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        turns, seen = len(self.transcript().turns), set()
        for index, label in enumerate(self.labels):
            if label.turn and label.turn > turns:
                raise Mistake(f"The last turn is {turns}.", "A turn begins when the user speaks.", "labels", index)
            if (label.rubric_id, label.turn) in seen:
                raise Mistake(f'"{label.rubric_id}" is labelled twice.', "Remove one.", "labels", index)
            seen.add((label.rubric_id, label.turn))
        return self

    def transcript(self) -> Transcript:
        steps = [*self._numbered_steps()]
        agents = {_AGENT: AgentDescription(instructions=self.instructions)} if self.instructions else {}
        return Transcript(steps=steps, turns=[Effort()] * steps[-1].turn, agents=agents)

    def _numbered_steps(self) -> Iterator[Step]:
        turns = 0
        unanswered: dict[str, list[int]] = {}
        for number, step in enumerate(self.steps, 1):
            turns += step.user is not None
            place: dict[str, Any] = {"number": number, "turn": max(turns, 1)}
            if step.user is not None:
                yield UserSaid(text=step.user, **place)
            elif step.agent is not None:
                yield AgentSaid(author=_AGENT, text=step.agent, **place)
            elif step.call:
                unanswered.setdefault(step.call, []).append(number)
                yield ToolCalled(author=_AGENT, tool=step.call, args=step.args, **place)
            elif step.answer and (calls := unanswered.get(step.answer)):
                yield ToolAnswered(author=_AGENT, tool=step.answer, call=calls.pop(0), result=step.result, **place)
            else:
                problem = f"No call to {json.dumps(step.answer)} is waiting for this answer."
                raise Mistake(problem, 'Put a "call" step before it.', "steps", number - 1)


def read_labels(path: Path, diagnostics: Diagnostics) -> list[tuple[LabelledConversation, Place]]:
    """The sound lines of a JSONL file. The mistakes in the others are reported."""
    file = diagnostics.about(path)
    try:
        lines = read_text(path).split("\n")
    except OSError as error:
        file.error(f"Can't read the file: {error.strerror}.", "Check the path.")
        return []
    except BadSyntax as error:
        file.on_line(error.line).error(error.problem, error.fix)
        return []
    if lines[0].strip() in ("[", "{"):
        file.on_line(1).error("This is JSON, not JSON Lines.", "Put each conversation on one line of its own.")
        return []
    conversations: dict[str, tuple[LabelledConversation, Place]] = {}
    for number, line in enumerate(lines, 1):
        if line.strip() and (conversation := _read_line(line, place := file.on_line(number))):
            if conversation.id in conversations:
                problem = f'Another conversation is already called "{conversation.id}".'
                place.at("id").error(problem, "Give each its own id.")
            conversations[conversation.id] = conversation, place
    if not any(map(str.strip, lines)):
        file.error("The file is empty.", "Put a labelled conversation on each line.")
    return [*conversations.values()]


def _read_line(line: str, place: Place) -> LabelledConversation | None:
    try:
        data, has_repeats = json_syntax.parse(line)
    except BadSyntax as error:
        place.error(error.problem, error.fix)
        return None
    if has_repeats:
        place.error("A key is written twice on this line, and only one value can count.", "Remove one of them.")
    return validate(LabelledConversation, data, place)
