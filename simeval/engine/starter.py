"""A first config and evalset for an agent, written from its tools."""

import json
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from simeval.core.diagnostics import Diagnostics
from simeval.core.errors import SetupError
from simeval.core.files.configs import CONFIG_NAMES
from simeval.core.files.yaml_editing import dump
from simeval.core.transcript import ToolDescription
from simeval.core.writing import write_text
from simeval.engine.adk_hooks import takes_context
from simeval.engine.agent import agent_folder
from simeval.engine.describing import describe_tool, is_control_flow
from simeval.engine.inventory import Inventory
from simeval.engine.model_checks import LIVE_ONLY
from simeval.engine.preflight import inspected

_STATE_KEY = re.compile(r"\{+\s*((?:(?:app|user):)?[A-Za-z_]\w*)\s*\}+")


async def write_starter(agent: Path, into: Path | None = None) -> list[Path]:
    """Calls no model, and overwrites nothing."""
    folder = agent_folder(agent)
    assert folder
    name, into = folder.resolve().name, into or folder
    config, evalset = into / "test_config.yaml", into / "starter.evalset.yaml"
    for path in (evalset, *(into / each for each in CONFIG_NAMES)):
        if path.exists():
            raise SetupError(f"{path} already exists, and was left as it is. Give another folder with --into.")
    diagnostics = Diagnostics()
    async with inspected(agent, diagnostics) as (_, inventory, _):
        diagnostics.raise_errors()
        assert inventory
        facts = _facts(inventory) | {"agent": name}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["yaml"] = _scalar
    try:
        for path in (config, evalset):
            write_text(path, templates.get_template(f"{path.name}.jinja").render(facts))
    except OSError as error:
        raise SetupError(f"Can't write to {into}: {error.strerror}. Give another folder with --into.") from error
    return [config, evalset]


def all_mocked(inventory: Inventory) -> dict[str, Any]:
    """An `environment_simulation_config` under which a model answers every tool that can be simulated."""
    mocks = [{"tool_name": tool.name, "mock_strategy_type": "MOCK_STRATEGY_TOOL_SPEC"} for tool in _tools(inventory)]
    return {"hermetic": True, "tool_simulation_configs": mocks}


def _facts(inventory: Inventory) -> dict[str, Any]:
    tools = _tools(inventory)
    return {
        "tools": tools,
        "write_state": [tool.name for tool in tools if takes_context(inventory.tools[tool.name])],
        "out_of_reach": inventory.out_of_reach,
        "live": any(
            LIVE_ONLY.search(getattr(agent.model, "model", str(agent.model))) for agent in inventory.llm_agents
        ),
        "state": _state_keys(inventory),
    }


def _tools(inventory: Inventory) -> list[ToolDescription]:
    return [describe_tool(tool) for tool in inventory.tools.values() if not is_control_flow(tool)]


def _state_keys(inventory: Inventory) -> list[str]:
    """Those that instructions name and no agent's output fills. ADK raises for any that the session lacks."""
    agents = inventory.llm_agents
    texts = [
        text for agent in agents for text in (agent.global_instruction, agent.instruction) if isinstance(text, str)
    ]
    return sorted({key for text in texts for key in _STATE_KEY.findall(text)} - {agent.output_key for agent in agents})


def _scalar(text: str) -> str:
    """Text from the agent stays one YAML string on one line, whatever is in it."""
    if re.fullmatch(r"[A-Za-z_][\w-]*", text) and dump(text).startswith(text):
        return text
    return json.dumps("".join(each if each.isprintable() else " " for each in text), ensure_ascii=False)
