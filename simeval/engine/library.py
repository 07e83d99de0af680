"""The tool simulator outside a run: in `adk web`, or in any `Runner`."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from pydantic import BaseModel

from simeval.core.config.tools import Environment
from simeval.core.diagnostics import Diagnostics
from simeval.core.files.documents import read_document, snake_case
from simeval.core.files.validation import validate
from simeval.engine import adk_hooks
from simeval.engine.backend import Backend
from simeval.engine.describing import describe_tool, is_control_flow
from simeval.engine.inventory import Inventory
from simeval.engine.recorder import plain
from simeval.models.door import ModelDoor
from simeval.models.trial_models import TrialModels
from simeval.simulators.tools.mock import Mock
from simeval.simulators.tools.relations import Relations
from simeval.simulators.tools.simulator import ToolSimulator

SimulationConfig = BaseModel | dict[str, Any] | str | os.PathLike[str]
"""Our settings or ADK's `EnvironmentSimulationConfig`, a dict, or a file that holds them or a whole eval config."""


def create_plugin(config: SimulationConfig, *, seed: int = 0) -> BasePlugin:
    """For an `App`'s `plugins`. Put it first: a plugin before it that answers a call leaves nothing to simulate."""
    return _SimulationPlugin(create_callback(config, seed=seed))


def create_callback(config: SimulationConfig, *, seed: int = 0) -> Callable[..., Awaitable[None]]:
    """For an agent's `before_tool_callback`. It never answers, so the agent's other guards still run."""
    environment = _environment(config)
    door = ModelDoor()
    backends: dict[tuple[str, str], Backend] = {}
    relations: list[Relations] = []
    adk_hooks.install()

    async def simulate(tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> None:
        if not relations:
            relations.append(await _relations(tool_context, environment))
            door.providers.start(
                [environment.choice] if any(each.mocked for each in environment.tools.values()) else []
            )
        session = (tool_context.user_id, tool_context.session.id)
        if session not in backends:
            models = TrialModels(door, tool_context.session.id)
            mock = Mock(environment, relations[0], models, plain(tool_context.state.to_dict()))
            backends[session] = Backend(ToolSimulator(environment, (seed,), models, mock))
        adk_hooks.attach_backend(tool, tool_context, backends[session])

    return simulate


class _SimulationPlugin(BasePlugin):
    def __init__(self, simulate: Callable[..., Awaitable[None]]) -> None:
        super().__init__("simeval_tool_simulation")
        self._simulate = simulate

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        await self._simulate(tool, tool_args, tool_context)


async def _relations(context: ToolContext, environment: Environment) -> Relations:
    inventory = Inventory(holds_toolsets_open=False)
    if any(tool.mocked for tool in environment.tool_simulation_configs):
        agent = adk_hooks.agent_of(context)
        await inventory.add(getattr(agent, "root_agent", agent))
    return Relations([describe_tool(tool) for tool in inventory.tools.values() if not is_control_flow(tool)])


def _environment(config: SimulationConfig) -> Environment:
    if isinstance(config, Environment):
        return config
    diagnostics = Diagnostics()
    place, data = diagnostics.about("the simulation config"), _as_data(config)
    if isinstance(config, str | os.PathLike):
        document = read_document(Path(config), diagnostics)
        diagnostics.raise_errors()
        assert document
        place, data = document.place, document.data
    for key in data if isinstance(data, dict) else ():
        if snake_case(key) == "environment_simulation_config":
            place, data = place.at(key), data[key]
    environment = validate(Environment, data, place)
    diagnostics.raise_errors()
    assert environment
    return environment


def _as_data(value: Any) -> Any:
    """ADK's config objects as the fields that were set. Matchers and generation configs are taken as they are."""
    if isinstance(value, list):
        return [_as_data(item) for item in value]
    if "environment_simulation" not in type(value).__module__:
        return value
    if isinstance(value, BaseModel):
        return {name: _as_data(getattr(value, name)) for name in value.model_fields_set}
    return value.name  # the mock strategy
