"""Check what the files say about tools: on their own, and against the agent's real ones."""

from collections.abc import Iterable
from typing import Any

from simeval.core.config.checks import CheckRule
from simeval.core.config.tools import Environment, ToolSimulation
from simeval.core.diagnostics import Place, nearest, suggest
from simeval.engine.adk_hooks import takes_context
from simeval.engine.describing import CONTROL_FLOW, describe_tool, is_control_flow
from simeval.engine.inventory import Inventory
from simeval.engine.plan import PlannedCase, Rules
from simeval.simulators.tools.expected import ExpectedAnswers

_CONTAINERS = ("SequentialAgent", "ParallelAgent", "LoopAgent")


def check_tools(all_rules: list[Rules], cases: list[PlannedCase], inventory: Inventory | None) -> None:
    sections = [
        (each.file.config.environment_simulation_config, each.file.config.checks, each.file.place) for each in all_rules
    ]
    sections += [
        (each.case.environment_simulation_config or Environment(), each.case.checks, each.place)
        for each in cases
        if each.case.environment_simulation_config or each.case.checks
    ]
    for environment, checks, place in sections:
        _check_environment(environment, place.at("environment_simulation_config"), inventory)
        for index, rule in enumerate(checks if inventory else []):
            assert inventory
            _check_rule(rule, place.at("checks", index), inventory)
    for planned in cases:
        _check_case(planned, inventory)


def _check_environment(environment: Environment, place: Place, inventory: Inventory | None) -> None:
    left_real = inventory.tools.keys() - environment.tools.keys() if inventory and not environment.hermetic else set()
    for index, tool in enumerate(environment.tool_simulation_configs):
        where = place.at("tool_simulation_configs", index)
        if tool.mock_strategy_type == "MOCK_STRATEGY_TRACING":
            where.at("mock_strategy_type").warn(
                "This is deprecated.", "Use MOCK_STRATEGY_TOOL_SPEC, which reads tracing too."
            )
        if not (tool.mocked or tool.fallback or tool.injects_every_call):
            problem = f"A call to {tool.tool_name} that no injection answers will end its trial as an error."
            where.warn(problem, 'Add an injection without conditions, a "mock_strategy_type" or a "fallback".')
        if inventory:
            _check_simulation(tool, where, inventory, left_real)
    for name, what in inventory.out_of_reach.items() if inventory else ():
        if environment.hermetic:
            place.at("hermetic").error(
                f"{name} is {what}, which can't be stopped.", "Take it off the agent, or drop hermetic."
            )
        elif environment.tool_simulation_configs and name not in environment.tools:
            place.warn(f"{name} is {what}, so it will really run.", "Take it off the agent if it mustn't.")


def _check_simulation(simulation: ToolSimulation, place: Place, inventory: Inventory, left_real: set[str]) -> None:
    name, injections = simulation.tool_name, simulation.injection_configs
    if what := inventory.out_of_reach.get(name, "a function node" if name in inventory.function_nodes else None):
        place.at("tool_name").error(
            f"{name} is {what}, so it can't be simulated.", "Put it in a tool, or remove this entry."
        )
        return
    _check_name(name, place.at("tool_name"), inventory, left_real)
    if not (tool := inventory.tools.get(name)):
        return
    for index, injection in enumerate(injections):
        where = place.at("injection_configs", index)
        _check_arguments(name, injection.match_args, where.at("match_args"), inventory)
        if injection.completes_with is not None and not tool.is_long_running:
            where.at("completes_with").error(f"{name} is not a long-running tool.", "Remove this.")
    succeeds = (
        simulation.mocked or simulation.fallback == "expected" or any(not each.injected_error for each in injections)
    )
    if takes_context(tool) and succeeds and all(each.state_delta is None for each in injections):
        problem = f"{name} takes tool_context, and what it would write to the session's state is lost."
        place.warn(problem, 'Give its injections a "state_delta", which may be {}.')


def _check_rule(rule: CheckRule, place: Place, inventory: Inventory) -> None:
    """A misspelled name would make "never" pass every time."""
    authors = {"user", *(node.name for node in inventory.nodes)}
    containers = {node.name for node in inventory.nodes if type(node).__name__ in _CONTAINERS}
    for key, pattern in rule.patterns.items():
        if pattern.tool in inventory.out_of_reach and pattern.tool not in inventory.tools:
            what = inventory.out_of_reach[pattern.tool]
            place.at(key, "tool").error(f"{pattern.tool} is {what}, so its calls can't be seen.", "Remove this check.")
        elif pattern.tool:
            _check_name(pattern.tool, place.at(key, "tool"), inventory)
            _check_arguments(pattern.tool, pattern.args, place.at(key, "args"), inventory)
        if pattern.by and pattern.by not in authors:
            place.at(key, "by").error(f'There is no agent called "{pattern.by}".', suggest(pattern.by, authors))
        elif pattern.by in containers:
            place.at(key, "by").error(f"{pattern.by} only runs other agents.", "Name one of those, or remove this.")


def _check_case(planned: PlannedCase, inventory: Inventory | None) -> None:
    own = planned.case.environment_simulation_config
    for name, tool in own.tools.items() if own else ():
        if tool.fallback == "expected" and name not in ExpectedAnswers(planned.case).tools:
            problem = f"This case's conversation holds no response from {name} to fall back on."
            planned.place.at("environment_simulation_config").warn(problem, 'Add it under "tool_responses".')
    if not inventory:
        return
    for name in planned.case.confirmations:
        _check_name(name, planned.place.at("confirmations", name), inventory)
    answers_nothing = planned.environment.hermetic and not planned.environment.tool_simulation_configs
    if answers_nothing and not all(map(is_control_flow, inventory.tools.values())):
        planned.rules.file.place.at("environment_simulation_config").warn(
            "No tool is listed and none may run, so any call will end its trial as an error.",
            'List the tools under "tool_simulation_configs".',
        )


def _check_name(name: str, place: Place, inventory: Inventory, left_real: Iterable[str] = ()) -> None:
    """A name may be that of a tool made at run time, but not if a slip for it would let one of `left_real` run."""
    known = inventory.tools.keys() | CONTROL_FLOW | inventory.out_of_reach.keys()
    if name in known or any(
        name == getattr(entry, "name", None) for agent in inventory.llm_agents for entry in agent.tools
    ):
        return
    if inventory.open_ended or name in inventory.unlisted:
        problem = f'"{name}" is not among the tools that can be listed before the run.'
        if meant := nearest(name, left_real, 0.8) or next((each for each in sorted(left_real) if name in each), None):
            place.error(problem, f'Did you mean "{meant}"? If both exist, list that one too.')
        else:
            place.warn(problem, "Check its spelling.")
    elif not inventory.problems:
        place.error(f'The agent has no tool called "{name}".', suggest(name, inventory.tools))


def _check_arguments(name: str, args: dict[str, Any] | None, place: Place, inventory: Inventory) -> None:
    if not args or name in CONTROL_FLOW or name not in inventory.tools:
        return
    schema = describe_tool(inventory.tools[name]).parameters
    if (known := schema.get("properties")) and not schema.get("additionalProperties"):
        for argument in args.keys() - known.keys():
            place.at(argument).error(f'{name} has no argument called "{argument}".', suggest(argument, known))


def real_tools(cases: Iterable[PlannedCase], inventory: Inventory) -> tuple[list[str], list[str]]:
    """The tools that can really run in some case, and those that are simulated in some case."""
    real, simulated = set(inventory.out_of_reach), set()
    ordinary = {name for name, tool in inventory.tools.items() if not is_control_flow(tool)}
    for environment in {id(planned.environment): planned.environment for planned in cases}.values():
        listed = environment.tools
        real |= {name for name, tool in listed.items() if tool.may_run}
        real |= set() if environment.hermetic else ordinary - listed.keys()
        simulated |= {name for name, tool in listed.items() if tool.injection_configs or not tool.may_run}
    return sorted(real), sorted(simulated)
