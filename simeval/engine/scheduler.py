"""Keep trials going side by side, judging and storing each as it ends."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from simeval.core.runs import Run
from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial, TrialKey
from simeval.engine.performer import needs_a_judge
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan

DEFAULT_PARALLELISM = 64
_PACED_PARALLELISM = 20  # calls in real time must keep their pace
_TRIALS_AWAITING_THE_JUDGE = 128  # bounds memory when the judge is slower than the agent


class Crew(Protocol):
    """What plays the trials: this process, or a cluster's workers."""

    @property
    def processes(self) -> int: ...

    @property
    def halted(self) -> str:
        """Why it takes no more trials, if it doesn't."""

    def interrupt(self) -> None:
        """Safe from a signal handler."""

    async def play(self, planned: PlannedCase, key: TrialKey, folder: Path) -> tuple[Trial, Transcript]:
        """The trial comes back scored, unless that needs a judge. Its audio goes under the run's `folder`."""

    async def judge(self, planned: PlannedCase, trial: Trial, transcript: Transcript) -> Trial: ...


class CrewLost(Exception):
    """No process is left to take a trial."""


@dataclass
class Job:
    planned: PlannedCase
    key: TrialKey
    played: bool = False
    """Its conversation is stored, and needs only to be judged."""


class Scheduler:
    def __init__(self, plan: Plan, crew: Crew, run: Run, on_finished: Callable[[Trial], None]) -> None:
        self._scored, self._crew, self._run, self._on_finished = plan.options.score, crew, run, on_finished
        parallelism = _parallelism(plan, crew.processes)
        self._talking = asyncio.Semaphore(parallelism)
        self._under_way = asyncio.Semaphore(parallelism + _TRIALS_AWAITING_THE_JUDGE)

    async def run(self, jobs: Iterable[Job]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for job in jobs:
                    await self._under_way.acquire()
                    if self._crew.halted:
                        break
                    group.create_task(self._trial(job)).add_done_callback(lambda _: self._under_way.release())
        except* CrewLost:
            pass  # the crew says why, and what is missing can be resumed
        except* Exception as errors:  # such as a full disk; whatever came after the first followed from it
            raise errors.exceptions[0] from None

    async def _trial(self, job: Job) -> None:
        run, planned = self._run, job.planned
        if job.played:
            transcript = run.transcript(job.key)
            trial = await self._crew.judge(planned, run.trials[job.key], transcript)
        else:
            async with self._talking:
                if self._crew.halted:
                    return
                trial, transcript = await self._crew.play(planned, job.key, run.folder)
            if needs_a_judge(planned, scored=self._scored):
                run.add(trial, transcript)  # so that the conversation survives whatever happens while it waits
                trial = await self._crew.judge(planned, trial, transcript)
        self._on_finished(run.add(trial, transcript))


def _parallelism(plan: Plan, processes: int) -> int:
    """An agent with `reset_data` keeps its data in one place, so its trials take turns unless told otherwise."""
    configured = [limit for rules in plan.all_rules if (limit := rules.file.config.parallelism)]
    each_process = _PACED_PARALLELISM if any(each.config.paced for each in plan.cases) else DEFAULT_PARALLELISM
    default = 1 if plan.agent.reset else each_process * processes
    return plan.options.parallelism or min(configured, default=default)
