"""All the tools and models that can be found in an agent before it runs."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.llm_agent import LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import BaseNode, FunctionNode

from simeval.engine.adk_hooks import nodes_under
from simeval.engine.agent import LoadedAgent, describe_crash

_TOOLSET_SECONDS = 60
_ONLY_ADD_TO_THE_PROMPT = ("PreloadMemoryTool", "ExampleTool")
logger = logging.getLogger(__name__)


@dataclass
class Inventory:
    tools: dict[str, BaseTool] = field(default_factory=dict)
    nodes: list[BaseNode] = field(default_factory=list)
    out_of_reach: dict[str, str] = field(default_factory=dict)
    """What acts outside this process, or outside a tool call, and so can't be simulated: by name, what it is."""
    unlisted: set[str] = field(default_factory=set)
    """Functions and tools in the agent's modules that it may hand to an agent made at run time."""
    open_ended: bool = False
    """A toolset's tools depend on the session, so there may be more."""
    problems: list[str] = field(default_factory=list)
    holds_toolsets_open: bool = True
    _closers: list[tuple[BaseToolset, Callable[[], Awaitable[None]]]] = field(default_factory=list)

    @property
    def llm_agents(self) -> list[LlmAgent]:
        return [node for node in self.nodes if isinstance(node, LlmAgent)]

    @property
    def function_nodes(self) -> set[str]:
        return {node.name for node in self.nodes if isinstance(node, FunctionNode)} - self.tools.keys()

    async def close(self) -> None:
        while self._closers:
            toolset, close = self._closers.pop()
            vars(toolset).pop("close")
            try:
                await asyncio.wait_for(close(), 10)
            except Exception:  # the verdicts are in, and a server that is slow to leave changes none
                logger.exception("Closing %s failed", type(toolset).__name__)

    async def add(self, root: BaseNode) -> None:
        known = {id(node) for node in self.nodes}
        found = [node for node in nodes_under(root) if id(node) not in known]
        self.nodes += found
        for node in found:
            if type(node).__name__ == "RemoteA2aAgent":
                self.out_of_reach[node.name] = "a remote agent"
            if getattr(node, "code_executor", None):
                self.out_of_reach[f"{node.name}.code_executor"] = "a code executor"
            for entry in node.tools if isinstance(node, LlmAgent) else [getattr(node, "tool", None)]:
                for tool in await self._tools_in(entry, node):
                    await self._add_tool(tool)

    async def _add_tool(self, tool: BaseTool) -> None:
        has_body = type(tool).run_async is not BaseTool.run_async and type(tool).__name__ != "VertexAiRagRetrieval"
        if has_body:
            self.tools[tool.name] = tool
        elif type(tool).__module__.startswith("google.adk") and type(tool).__name__ not in _ONLY_ADD_TO_THE_PROMPT:
            self.out_of_reach[tool.name] = "a tool that runs on the model's server"
        if isinstance(inner := getattr(tool, "agent", None), BaseNode):
            await self.add(inner)

    async def _tools_in(self, entry: Any, owner: BaseNode) -> list[BaseTool]:
        if isinstance(entry, BaseTool):
            return [entry]
        if not isinstance(entry, BaseToolset):
            return [FunctionTool(entry)] if callable(entry) else []
        self._keep_open(entry)
        probe = _Probe(owner)
        try:
            return await asyncio.wait_for(entry.get_tools_with_prefix(probe), _TOOLSET_SECONDS)
        except Exception as error:  # ADK would go on without its tools, in silence
            if not probe.consulted:
                self.problems.append(
                    f"{owner.name}'s {type(entry).__name__} can't list its tools: {describe_crash(error)}"
                )
            return []
        finally:
            self.open_ended |= probe.consulted

    def _keep_open(self, toolset: BaseToolset) -> None:
        """`AgentTool` closes its agent's toolsets after every call, under the trials that share them."""

        async def not_yet() -> None: ...

        if self.holds_toolsets_open and "close" not in vars(toolset):
            self._closers.append((toolset, toolset.close))
            vars(toolset)["close"] = not_yet


class _Probe(ReadonlyContext):
    """An empty session that notices being looked at."""

    consulted = False

    def __init__(self, agent: Any) -> None:
        session = Session(id="listing", app_name="listing", user_id="listing")
        service = InMemorySessionService()
        super().__init__(
            InvocationContext(session_service=service, invocation_id="listing", agent=agent, session=session)
        )

    def __getattribute__(self, name: str) -> Any:
        if name in ("state", "session", "user_id", "user_content"):
            self.consulted = True
        return super().__getattribute__(name)


async def take_inventory(agent: LoadedAgent) -> Inventory:
    inventory = Inventory()
    assert agent.app.root_agent
    await inventory.add(agent.app.root_agent)
    in_use = [getattr(tool, "func", None) for tool in inventory.tools.values()]
    for module in agent.modules if agent.folder else []:
        for value in [*vars(module).values()]:
            if inspect.isfunction(value) and value.__module__ == module.__name__ and value not in in_use:
                inventory.unlisted.add(value.__name__)
            elif isinstance(value, BaseTool):
                inventory.unlisted.add(value.name)
    return inventory
