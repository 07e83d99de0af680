"""Decides what answers each tool call of one trial."""

import asyncio
import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from simeval.core.config.tools import Environment, Injection
from simeval.core.draws import draw
from simeval.core.transcript import Source, ToolDescription, signature
from simeval.models.matching import match_args
from simeval.models.trial_models import TrialModels
from simeval.simulators.tools.expected import ExpectedAnswers
from simeval.simulators.tools.mock import Mock


class UnansweredTool(Exception):
    def __init__(self, tool: str, args: dict[str, Any], why: str) -> None:
        super().__init__(
            f"Nothing answers {signature(tool, args)}: {why}, so the real tool was not run. Add an injection that "
            'matches, set "mock_strategy_type": "MOCK_STRATEGY_TOOL_SPEC", or allow it with "fallback": "real".'
        )


@dataclass(frozen=True)
class SimulatedAnswer:
    result: dict[str, Any]
    source: Source
    state_delta: dict[str, Any] = field(default_factory=dict)
    completes_with: dict[str, Any] | None = None


class ToolSimulator:
    def __init__(
        self,
        environment: Environment,
        draw_key: tuple[object, ...],
        models: TrialModels,
        mock: Mock,
        expected: ExpectedAnswers | None = None,
    ) -> None:
        """`draw_key` names the trial: the run's seed, the evalset, the case and the repeat."""
        self._hermetic, self._tools = environment.hermetic, environment.tools
        self._draw_key, self._models, self._mock, self._expected = draw_key, models, mock, expected
        self._calls: Counter[str] = Counter()

    def covers(self, tool: str, *, control_flow: bool) -> bool:
        return tool in self._tools or (self._hermetic and not control_flow)

    async def answer(
        self, tool: str, args: dict[str, Any], describe: Callable[[], ToolDescription]
    ) -> SimulatedAnswer | None:
        """The answer to a call that it covers, or None if the user wrote that the real tool may give it."""
        if not (simulation := self._tools.get(tool)):
            raise UnansweredTool(tool, args, "the run is hermetic and this tool isn't listed")
        self._calls[tool] += 1
        number = self._calls[tool]
        chancy = 0  # counted apart, so that adding an injection that is certain changes no draw
        for injection in simulation.injection_configs:
            chancy += injection.injection_probability < 1
            if self._is_due(injection, tool, chancy, number) and await self._matches(injection, tool, args):
                if injection.injected_latency_seconds:
                    await asyncio.sleep(injection.injected_latency_seconds)
                # Copies, since the agent's callbacks may change them and other trials share the config.
                result, delta, completion = copy.deepcopy(
                    (injection.answer, injection.state_delta, injection.completes_with)
                )
                return SimulatedAnswer(result, "injected", delta or {}, completion)
        if simulation.mocked:
            return SimulatedAnswer(await self._mock.answer(describe(), args), "mocked")
        if simulation.fallback == "real":
            return None
        if simulation.fallback != "expected":
            raise UnansweredTool(tool, args, "no injection applies")
        if not self._expected or (recorded := self._expected.take(tool, args)) is None:
            raise UnansweredTool(tool, args, "the case's conversation holds no response to such a call")
        return SimulatedAnswer(recorded, "expected")

    def witness(self, tool: str, args: dict[str, Any], result: Any) -> None:
        """Note an answer that didn't come from the mock, whose later answers must agree with it."""
        self._mock.remember(tool, args, result)

    def _is_due(self, injection: Injection, tool: str, index: int, number: int) -> bool:
        if injection.on_calls and number not in injection.on_calls:
            return False
        chance = injection.injection_probability
        return chance == 1 or draw(*self._draw_key, injection.random_seed, tool, index, number) < chance

    async def _matches(self, injection: Injection, tool: str, args: dict[str, Any]) -> bool:
        wanted = injection.match_args or {}
        if injection.args_matcher:
            return (
                await match_args(injection.args_matcher, tool, wanted, args, self._models, "tool simulator")
            ).matched
        return all(name in args and args[name] == value for name, value in wanted.items())
