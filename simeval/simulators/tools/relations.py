"""Which of the tools' parameters refer to something that another tool creates. Worked out once a run."""

import asyncio
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from simeval.core.config.base import ModelChoice
from simeval.core.narration import describe_tool
from simeval.core.transcript import ToolDescription, compact_json
from simeval.models.failures import UnusableReply
from simeval.models.trial_models import Prompt, TrialModels

ALL_TRIALS = "all trials"
"""What a recording files the one request under."""
Creators = dict[str, list[str]]
"""For each identifier, the tools that create its values."""

_INSTRUCTIONS = "You work out how the tools of a back end depend on each other."
# Small models name every tool as a creator unless they must choose one effect for each.
_CREATES = "creates a new record"
_EFFECTS = [_CREATES, "reads or changes an existing record", "other"]
_QUESTION = f"""\
Answer in JSON, with an entry under "tools" for each tool:
- "name"
- "effect": one of {compact_json(_EFFECTS)}
- "identifier": the parameter by which other tools refer to that record afterwards, such as an id, or else \"\""""
_TOOL = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "effect": {"type": "string", "enum": _EFFECTS},
        "identifier": {"type": "string"},
    },
    "required": ["name", "effect", "identifier"],
}
_SCHEMA = {"type": "object", "properties": {"tools": {"type": "array", "items": _TOOL}}, "required": ["tools"]}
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
        try:
            said = {each["name"].removeprefix("tool "): each for each in answer["tools"]}
            creators: Creators = {}
            for tool in self._tools:
                effect, identifier = said[tool.name]["effect"], said[tool.name]["identifier"]
                if effect == _CREATES and _NAMED_LIKE_AN_ID.search(identifier):
                    creators.setdefault(identifier, []).append(tool.name)
        except (KeyError, TypeError, AttributeError) as error:
            raise UnusableReply('it needs "tools", with a "name", "effect" and "identifier" for every one') from error
        return creators
