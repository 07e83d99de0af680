"""The one path from options to a stored run, shared by the command line, `evaluate` and the pytest plugin."""

from simeval.core.runs import Run
from simeval.engine.preflight import Plan
from simeval.engine.running import Progress, execute


async def run_plan(plan: Plan, progress: Progress | None = None) -> Run:
    return await execute(plan, progress)
