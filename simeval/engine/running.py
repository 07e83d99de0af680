"""From a plan to a stored run."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from simeval.core.config.base import ModelChoice
from simeval.core.errors import require_extra
from simeval.core.runs import Run
from simeval.core.verdict import Trial
from simeval.engine.ledger import cases_of_shard, jobs_for, open_run
from simeval.engine.logs import logging_to
from simeval.engine.options import RunOptions
from simeval.engine.performer import Performer
from simeval.engine.plan import PlannedCase, Rules
from simeval.engine.preflight import Plan
from simeval.engine.scheduler import Crew, Scheduler
from simeval.engine.signals import until_signalled
from simeval.models.door import ModelDoor
from simeval.models.providers import Providers
from simeval.models.recording import Recording


class ModelPlan(Protocol):
    """What decides which models are called, and how."""

    options: RunOptions
    cases: list[PlannedCase]
    providers: Providers
    recording: Recording | None

    @property
    def all_rules(self) -> list[Rules]: ...


class Progress(Protocol):
    def started(self, run: Run, trials: int) -> None: ...

    def finished(self, trial: Trial) -> None: ...


@dataclass
class Interrupted(Exception):
    """The run was stopped by a signal. What had finished is in `run`."""

    run: Run
    signal_number: int


async def execute(plan: Plan, progress: Progress | None = None) -> Run:
    async with open_crew(plan) as crew:
        cases = cases_of_shard(plan)
        return await complete(open_run(plan, cases), plan, cases, crew, progress)


async def complete(run: Run, plan: Plan, cases: list[PlannedCase], crew: Crew, progress: Progress | None) -> Run:
    """Play and judge what the run lacks."""
    began = monotonic()
    with run.writing(), logging_to(run.folder / "log.txt", plan.options.log_level):
        jobs = [*jobs_for(cases, run)]
        if progress:
            progress.started(run, len(jobs))
        scheduler = Scheduler(plan, crew, run, progress.finished if progress else lambda _: None)
        received = await until_signalled(scheduler.run(jobs), crew.interrupt)
        stopped = "The run was interrupted. --resume goes on." if received else crew.halted
        run.finish(monotonic() - began, stopped if received or (stopped and any(jobs_for(cases, run))) else "")
    if received:
        raise Interrupted(run, received)
    return run


@asynccontextmanager
async def open_crew(plan: Plan, also_using: Sequence[ModelChoice] = ()) -> AsyncIterator[Crew]:
    if plan.options.workers or plan.options.cluster:
        require_extra("cluster", "distributed", "Running on workers")
        from simeval.engine.cluster.crew import open_workers

        with _saving(plan):
            async with open_workers(plan, door_for(plan), [*_choices(plan), *also_using]) as workers:
                yield workers
    else:
        async with open_door(plan, also_using) as door, Performer(plan, door).working() as performer:
            yield performer


def door_for(plan: ModelPlan) -> ModelDoor:
    configs = [rules.file.config for rules in plan.all_rules]
    limits = {name: each for config in reversed(configs) for name, each in config.models.items()}
    budget = min((config.budget for config in configs if config.budget), default=None)
    return ModelDoor(plan.providers, limits, plan.recording, budget)


@asynccontextmanager
async def open_door(plan: ModelPlan, also_using: Sequence[ModelChoice] = ()) -> AsyncIterator[ModelDoor]:
    """Starts the local models that the plan needs, and on the way out stops them and saves the recording."""
    with _saving(plan):
        try:
            if not plan.options.replay:
                plan.providers.start([*_choices(plan), *also_using])
            yield door_for(plan)
        finally:
            await plan.providers.close()


def _choices(plan: ModelPlan) -> list[ModelChoice]:
    used = (choice for each in plan.cases for _, choice, _ in each.models(scored=plan.options.score))
    return [*{choice.endpoint: choice for choice in used}.values()]


@contextmanager
def _saving(plan: ModelPlan) -> Iterator[None]:
    if not plan.recording or plan.recording.replay:
        yield
        return
    plan.recording.model_flag = plan.providers.override
    plan.recording.save()  # a path that can't be written should cost nothing
    try:
        yield
    finally:
        plan.recording.save()
