"""From a plan to a stored run."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from simeval.core.runs import Run
from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial
from simeval.engine.ledger import jobs_for, open_run
from simeval.engine.logs import logging_to
from simeval.engine.preflight import Plan
from simeval.engine.scheduler import Scheduler
from simeval.models.door import ModelDoor


class Progress(Protocol):
    def started(self, run: Run, trials: int) -> None: ...

    def finished(self, trial: Trial) -> None: ...


@dataclass
class Interrupted(Exception):
    """The run was stopped by a signal. What had finished is in `run`."""

    run: Run
    signal_number: int


async def execute(plan: Plan, progress: Progress | None = None) -> Run:
    began = monotonic()
    async with open_door(plan) as door:
        run = open_run(plan)
        jobs = [*jobs_for(plan, run)]

        def keep(trial: Trial, transcript: Transcript, finished: bool) -> None:
            stored = run.add(trial, transcript)
            if finished and progress:
                progress.finished(stored)

        if progress:
            progress.started(run, len(jobs))
        scheduler = Scheduler(plan, door, run.folder, keep)
        received: list[int] = []

        def interrupt(signal_number: int) -> None:
            received.append(signal_number)
            scheduler.watchdog.run_is_ending = True
            playing.get_loop().call_soon_threadsafe(playing.cancel)

        with run.writing(), logging_to(run.folder / "log.txt", plan.options.log_level):
            playing = asyncio.create_task(scheduler.run(jobs))
            try:
                with _on_signals(interrupt):
                    await playing
            except asyncio.CancelledError:
                if not received:
                    raise
            stopped = "The run was interrupted. --resume goes on." if received else str(door.halted or "")
            run.finish(monotonic() - began, stopped if received or any(jobs_for(plan, run)) else "")
    if received:
        raise Interrupted(run, received[0])
    return run


def door_for(plan: Plan) -> ModelDoor:
    configs = [rules.file.config for rules in plan.all_rules]
    limits = {name: each for config in reversed(configs) for name, each in config.models.items()}
    budget = min((config.budget for config in configs if config.budget), default=None)
    return ModelDoor(plan.providers, limits, plan.recording, budget)


@asynccontextmanager
async def open_door(plan: Plan) -> AsyncIterator[ModelDoor]:
    """Starts the local models that the plan needs, and on the way out stops them and saves the recording."""
    recording = plan.recording if plan.recording and not plan.recording.replay else None
    try:
        if recording:
            recording.model_flag = plan.providers.override
            recording.save()  # a path that can't be written should cost nothing
        if not plan.options.replay:
            plan.providers.start(
                choice for each in plan.cases for _, choice, _ in each.models(scored=plan.options.score)
            )
        yield door_for(plan)
    finally:
        await plan.providers.close()
        if recording:
            recording.save()


@contextmanager
def _on_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """Not the loop's own handlers, which wouldn't run while a tool blocks it."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda received, _: handle(received)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
