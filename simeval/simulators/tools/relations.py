"""Which of the tools' parameters refer to something that another tool creates. Worked out once a run."""

import asyncio
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from simeval.core.config.base import ModelChoice
from simeval.core.narration import describe_tool
from simeval.core.transcript import ToolDescription
from simeval.models.failures import UnusableReply
from simeval.models.trial_models import Prompt, TrialModels

ALL_TRIALS = "all trials"
"""What a recording files the one request under."""
Creators = dict[str, list[str]]
"""For each identifier, the tools that create its values."""

_INSTRUCTIONS = "You work out how the tools of a back end depend on each other."
_QUESTION = """\
List each parameter that is the identifier of a record which one of these tools creates, such as an id.
Answer in JSON: {"identifiers": [{"parameter": its name, "created_by": [the tools that create such a record]}]}"""
_NAMES = {"type": "array", "items": {"type": "string"}}
_IDENTIFIER = {
    "type": "object",
    "properties": {"parameter": {"type": "string"}, "created_by": _NAMES},
    "required": ["parameter", "created_by"],
}
_SCHEMA = {
    "type": "object",
    "properties": {"identifiers": {"type": "array", "items": _IDENTIFIER}},
    "required": ["identifiers"],
}
# Taking a quantity or a query for an identifier would show the agent an error that no back end would give.
_NAMED_LIKE_AN_ID = re.compile(r"(?i)(id|number|code|ref|reference|key|token|sku|handle)$")


class Relations:
    def __init__(self, tools: Iterable[ToolDescription]) -> None:
        self._undescribed = tools  # read only if a mock asks, since describing tools takes a while
        self._known: dict[str, Creators] = {}
        self._asking = asyncio.Lock()

    @cached_property
    def _tools(self) -> list[ToolDescription]:
        return sorted(self._undescribed, key=lambda tool: tool.name)

    async def creators(self, choice: ModelChoice, models: TrialModels) -> Creators:
        async with self._asking:
            if choice.name not in self._known:
                # Whichever trial asks first pays, but the recording files it under no trial.
                shared = TrialModels(models.door, ALL_TRIALS)
                shared.usage = models.usage
                text = "\n".join([*map(describe_tool, self._tools), "", _QUESTION])
                prompt = Prompt(_INSTRUCTIONS, text, self._read, _SCHEMA)
                self._known[choice.name] = await shared.ask("tool simulator", choice, prompt)
        return self._known[choice.name]

    def _read(self, answer: dict[str, Any]) -> Creators:
        names = {tool.name for tool in self._tools}
        try:
            return {
                each["parameter"]: makers
                for each in answer["identifiers"]
                if _NAMED_LIKE_AN_ID.search(each["parameter"]) and (makers := sorted(names & {*each["created_by"]}))
            }
        except (KeyError, TypeError) as error:
            raise UnusableReply('it needs "identifiers", each with "parameter" and "created_by"') from error
