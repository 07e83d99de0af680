"""Check the names in checks against what a stored run saw of its agent. A misspelled one would make "never" pass."""

from collections.abc import Iterable, Iterator

from simeval.core.diagnostics import Place, suggest
from simeval.core.files.configs import ConfigFile
from simeval.core.runs import Run
from simeval.core.transcript import ToolCalled, Transcript
from simeval.engine.describing import CONTROL_FLOW
from simeval.engine.plan import PlannedCase

_Name = tuple[str, str, str]
"""Its kind, the tool that it is an argument of, and itself."""
_ANY = "*"


def check_names(run: Run, cases: Iterable[PlannedCase]) -> None:
    """Only the config's: the cases' own were checked against the agent when they were played."""
    wanted = [named for rules in {planned.rules for planned in cases} for named in _names_in_config(rules.file)]
    listed = [*run.header.real_tools, *run.header.simulated_tools, *CONTROL_FLOW]
    seen: set[_Name] = {("agent", "", "user"), *(("tool", "", tool) for tool in listed)}
    for key in run.trials:
        if not (wanted := [(name, place) for name, place in wanted if not _is_among(name, seen)]):
            return
        seen.update(_names_in(run.transcript(key)))
    for (kind, tool, name), place in wanted:
        known = [other for other_kind, other_tool, other in seen if (other_kind, other_tool) == (kind, tool)]
        # With no arguments seen, the tool was never offered, and nothing is known of them.
        if not _is_among((kind, tool, name), seen) and (known or kind != "argument"):
            problem = f'This run shows no {kind} called "{name}"{f" for {tool}" if tool else ""}.'
            place.error(problem, f"{suggest(name, known)} If the name is right, add --agent to check it there.")


def _is_among(name: _Name, seen: set[_Name]) -> bool:
    return name in seen or ("argument", name[1], _ANY) in seen


def _names_in_config(file: ConfigFile) -> Iterator[tuple[_Name, Place]]:
    for index, rule in enumerate(file.config.checks):
        for key, pattern in rule.patterns.items():
            place = file.place.at("checks", index, key)
            if pattern.by:
                yield ("agent", "", pattern.by), place.at("by")
            if pattern.tool:
                yield ("tool", "", pattern.tool), place.at("tool")
                yield from ((("argument", pattern.tool, name), place.at("args", name)) for name in pattern.args or {})


def _names_in(transcript: Transcript) -> Iterator[_Name]:
    yield from (("agent", "", name) for name in [*transcript.agents, *(step.author for step in transcript.steps)])
    for tool in (tool for agent in transcript.agents.values() for tool in agent.tools):
        yield "tool", "", tool.name
        open_ended = [_ANY] if tool.parameters.get("additionalProperties") else []
        yield from (("argument", tool.name, name) for name in [*tool.parameters.get("properties", {}), *open_ended])
    for call in (step for step in transcript.steps if isinstance(step, ToolCalled)):
        yield "tool", "", call.tool
        yield from (("argument", call.tool, name) for name in call.args)
