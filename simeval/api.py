"""The one path from options to a stored run, shared by the command line, `evaluate` and the pytest plugin."""

import asyncio
from typing import Any

from simeval.core.runs import Run
from simeval.engine.options import RunOptions
from simeval.engine.preflight import Plan, prepare
from simeval.engine.running import Progress, execute


async def run_plan(plan: Plan, progress: Progress | None = None) -> Run:
    return await execute(plan, progress)


async def evaluate_async(agent: Any, *evalsets: str, **options: Any) -> Run:
    async with prepare(RunOptions(agent, evalsets, **options)) as plan:
        return await run_plan(plan)


def evaluate(agent: Any, *evalsets: str, **options: Any) -> Run:
    return asyncio.run(evaluate_async(agent, *evalsets, **options))
