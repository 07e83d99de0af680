"""Play trials side by side in this process, judging and storing each as it ends."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from google.adk.plugins.plugin_manager import PluginManager
from google.adk.tools.base_tool import BaseTool

from simeval.core.transcript import Transcript
from simeval.core.verdict import Status, Trial, TrialKey, Verdict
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

DEFAULT_PARALLELISM = 64
_TRIALS_AWAITING_THE_JUDGE = 128  # bounds memory when the judge is slower than the agent
logger = logging.getLogger(__name__)

Keep = Callable[[Trial, Transcript, bool], None]
"""Takes a trial, its transcript, and whether it is finished rather than still waiting for the judge."""


@dataclass
class Job:
    planned: PlannedCase
    key: TrialKey
    played: Callable[[], tuple[Trial, Transcript]] | None = None
    """Gives its stored conversation, if it needs only to be judged."""


class Scheduler:
    def __init__(self, plan: Plan, door: ModelDoor, folder: Path, keep: Keep) -> None:
        self._plan, self._door, self._folder, self._keep = plan, door, folder, keep
        self.watchdog = Watchdog()
        self._parallelism = parallelism_of(plan)
        self._talking = asyncio.Semaphore(self._parallelism)
        tools = [tool for tool in plan.inventory.tools.values() if not is_control_flow(tool)]
        mocks = any(tool.mocked for each in plan.cases for tool in each.environment.tool_simulation_configs)
        self._relations = Relations([describe_tool(tool) for tool in tools if mocks])

    async def run(self, jobs: Iterable[Job]) -> None:
        adk_hooks.install()
        under_way = asyncio.Semaphore(self._parallelism + _TRIALS_AWAITING_THE_JUDGE)
        try:
            with self.watchdog.watching(), adk_hooks.refusing_strays(self._is_simulated):
                async with asyncio.TaskGroup() as group:
                    for job in jobs:
                        await under_way.acquire()
                        if self._door.halted:
                            break
                        group.create_task(self._trial(job)).add_done_callback(lambda _: under_way.release())
        except BaseExceptionGroup as errors:  # such as a full disk; whatever came after the first followed from it
            raise errors.exceptions[0] from None
        finally:
            await self._close_plugins()

    async def _trial(self, job: Job) -> None:
        planned, scored = job.planned, self._plan.options.score
        models = TrialModels(self._door, str(job.key))
        if job.played:
            trial, transcript = job.played()
            models.usage.update({role: usage.model_copy() for role, usage in trial.usage.items()})
        else:
            async with self._talking:
                if self._door.halted:
                    return
                trial, transcript = await self._converse(job)
            models.usage.update(trial.usage)
        if any(role == "judge" for role, *_ in planned.models(scored=scored)) and not job.played:
            self._keep(trial, transcript, False)
        began = monotonic()
        status, verdicts = await judge_trial(planned, transcript, models, scored=scored)
        seconds = round(trial.seconds + monotonic() - began, 3)
        changes = {"status": status, "verdicts": verdicts, "usage": dict(models.usage), "seconds": seconds}
        self._keep(trial.model_copy(update=changes), transcript, True)

    async def _converse(self, job: Job) -> tuple[Trial, Transcript]:
        began, options = monotonic(), self._plan.options
        models = TrialModels(self._door, str(job.key))
        stage = Stage(self._plan.agent, job.planned, job.key, options.seed, models, self._relations, self._folder)
        self.watchdog.stages.add(stage)
        try:
            transcript = await play(stage, tool_threads=options.tool_threads)
        finally:
            self.watchdog.stages.discard(stage)
        assert transcript.stop_reason
        trial = Trial(
            key=job.key,
            status="unscored",
            stop_reason=transcript.stop_reason,
            stop_detail=transcript.stop_detail,
            seconds=round(monotonic() - began, 3),
            usage=dict(models.usage),
            blocked_by=stage.blocked_by,
        )
        return trial, transcript

    def _is_simulated(self, tool: BaseTool) -> bool:
        environments = (each.environment for each in self._plan.cases)
        return any(tool.name in each.tools or (each.hermetic and not is_control_flow(tool)) for each in environments)

    async def _close_plugins(self) -> None:
        try:
            await PluginManager(self._plan.agent.app.plugins).close()
        except RuntimeError:  # the verdicts are in, and this changes none
            logger.exception("Closing the agent's plugins failed")


async def judge_trial(
    planned: PlannedCase, transcript: Transcript, models: TrialModels, *, scored: bool
) -> tuple[Status, list[Verdict]]:
    lenient = planned.config.user_simulator_config.on_turn_limit == "score"
    return await score(planned.criteria if scored else None, planned.case, transcript, models, score_turn_limit=lenient)


def parallelism_of(plan: Plan) -> int:
    """An agent with `reset_data` keeps its data in one place, so its trials take turns unless told otherwise."""
    configured = [limit for each in plan.cases if (limit := each.config.parallelism)]
    return plan.options.parallelism or min(configured, default=1 if plan.agent.reset else DEFAULT_PARALLELISM)
