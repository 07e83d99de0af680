"""A transcript as text for a model to read.

Each step is one line, and all that users, agents and tools wrote is a JSON string or object on it. So no such text can
begin a line of its own, or close the tag around the transcript, and pose as a step or an instruction.
"""

import re
from collections.abc import Iterable
from typing import Any

from simeval.core.transcript import (
    AgentDescription,
    AgentSaid,
    Confirmation,
    Step,
    ToolAnswered,
    ToolCalled,
    ToolDescription,
    UserSaid,
    compact_json,
)

_LINE_BREAKS_AND_TAGS = re.compile(r"[\x85\u2028\u2029]|<(?=/?[A-Za-z|])")


def quoted(value: Any) -> str:
    return _LINE_BREAKS_AND_TAGS.sub(lambda match: f"\\u{ord(match[0]):04x}", compact_json(value))


def narrate(step: Step) -> str:
    author = _name(step.author)
    inside = f"(inside step {step.parent}, unseen by the user) " if step.parent else ""
    match step:
        case UserSaid(silent_for=float(seconds)):
            return f"user stays silent for {seconds:g} seconds"
        case UserSaid():
            misheard = "" if step.heard_as is None else f", and the agent heard {quoted(step.heard_as)}"
            over_it = "interrupts and " if step.speech and step.speech.barge_in else ""
            return f"user {over_it}says {quoted(step.text)}{misheard}"
        case AgentSaid():
            cut_off = ", and is interrupted" if step.speech and step.speech.interrupted else ""
            return f"{inside}agent {author} says {quoted(step.text)}{cut_off}"
        case ToolCalled():
            return f"{inside}agent {author} calls tool {_name(step.tool)} with {quoted(step.args)}"
        case ToolAnswered():
            return f"{inside}tool {_name(step.tool)} returns {quoted(step.result)}"
        case Confirmation():
            return f"user {'approves' if step.approved else 'rejects'} the call to {_name(step.tool)}"


def numbered(steps: Iterable[Step]) -> str:
    return "\n".join(f"{step.number}. {narrate(step)}" for step in steps)


def describe_tool(tool: ToolDescription) -> str:
    parameters = f" takes {quoted(tool.parameters)}" if tool.parameters else ""
    description = f": {quoted(tool.description)}" if tool.description else ""
    return f"tool {_name(tool.name)}{description}{parameters}"


def describe_agents(agents: dict[str, AgentDescription]) -> str:
    lines = []
    for name, agent in sorted(agents.items()):
        lines.append(f"agent {_name(name)} has the instructions {quoted(agent.instructions)}")
        lines += [f"- {describe_tool(tool)}" for tool in agent.tools]
    return "\n".join(lines)


def _name(name: str) -> str:
    """A model can make up a tool's name, so names are data too."""
    return name if re.fullmatch(r"[\w.-]+", name) else quoted(name)
