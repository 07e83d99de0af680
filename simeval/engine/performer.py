"""Plays and judges single trials in this process."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from time import monotonic

from google.adk.plugins.plugin_manager import PluginManager
from google.adk.tools.base_tool import BaseTool

from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial, TrialKey
from simeval.criteria.scoring import score
from simeval.engine import adk_hooks
from simeval.engine.conversation import play
from simeval.engine.describing import describe_tool, is_control_flow
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan
from simeval.engine.stage import Stage
from simeval.engine.watchdog import Watchdog
from simeval.models.door import ModelDoor
from simeval.models.trial_models import TrialModels
from simeval.simulators.tools.relations import Relations

logger = logging.getLogger(__name__)


class Performer:
    processes = 1

    def __init__(self, plan: Plan, door: ModelDoor) -> None:
        self._plan, self._door = plan, door
        self._watchdog = Watchdog()
        tools = [tool for tool in plan.inventory.tools.values() if not is_control_flow(tool)]
        self._relations = Relations(map(describe_tool, tools))
        self._simulated: set[str] = set()
        self._hermetic = False

    @property
    def halted(self) -> str:
        return str(self._door.halted or "")

    def interrupt(self) -> None:
        self._watchdog.run_is_ending = True

    @asynccontextmanager
    async def working(self) -> AsyncIterator["Performer"]:
        adk_hooks.install()
        try:
            with self._watchdog.watching(), adk_hooks.refusing_strays(self._is_simulated):
                yield self
        finally:
            await self._close_plugins()

    async def play(self, planned: PlannedCase, key: TrialKey, folder: Path) -> tuple[Trial, Transcript]:
        began, options = monotonic(), self._plan.options
        self._simulated |= planned.environment.tools.keys()
        self._hermetic |= planned.environment.hermetic
        models = TrialModels(self._door, str(key))
        stage = Stage(self._plan.agent, planned, key, options.seed, models, self._relations, folder)
        self._watchdog.stages.add(stage)
        try:
            transcript = await play(stage, tool_threads=options.tool_threads)
        finally:
            self._watchdog.stages.discard(stage)
        assert transcript.stop_reason
        trial = Trial(
            key=key,
            status="unscored",
            stop_reason=transcript.stop_reason,
            stop_detail=transcript.stop_detail,
            seconds=round(monotonic() - began, 3),
            usage=dict(models.usage),
            blocked_by=stage.blocked_by,
        )
        if not needs_a_judge(planned, scored=options.score):
            trial = await self.judge(planned, trial, transcript)
        return trial, transcript

    async def judge(self, planned: PlannedCase, trial: Trial, transcript: Transcript) -> Trial:
        return await judged(self._door, planned, trial, transcript, scored=self._plan.options.score)

    def _is_simulated(self, tool: BaseTool) -> bool:
        return tool.name in self._simulated or (self._hermetic and not is_control_flow(tool))

    async def _close_plugins(self) -> None:
        try:
            await PluginManager(self._plan.agent.app.plugins).close()
        except RuntimeError:  # the verdicts are in, and this changes none
            logger.exception("Closing the agent's plugins failed")


def needs_a_judge(planned: PlannedCase, *, scored: bool) -> bool:
    return any(role == "judge" for role, *_ in planned.models(scored=scored))


async def judged(door: ModelDoor, planned: PlannedCase, trial: Trial, transcript: Transcript, *, scored: bool) -> Trial:
    began, models = monotonic(), TrialModels(door, str(trial.key))
    models.usage.update({role: usage.model_copy() for role, usage in trial.usage.items()})
    lenient = planned.config.user_simulator_config.on_turn_limit == "score"
    criteria = planned.criteria if scored else {}
    status, verdicts = await score(criteria, planned.case, transcript, models, score_turn_limit=lenient)
    seconds = round(trial.seconds + monotonic() - began, 3)
    changes = {"status": status, "verdicts": verdicts, "usage": dict(models.usage), "seconds": seconds}
    return trial.model_copy(update=changes)
