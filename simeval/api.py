"""The one path from options to a stored run, shared by the command line, `evaluate` and the pytest plugin."""

import asyncio
import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

from simeval.core.diagnostics import suggest
from simeval.core.errors import SetupError
from simeval.core.process import collecting_garbage_rarely, run_to_the_end
from simeval.core.runs import Run
from simeval.core.secrets import redact
from simeval.engine.options import RunOptions
from simeval.engine.preflight import Plan, prepare
from simeval.engine.running import Interrupted, Progress, execute
from simeval.engine.storage import open_storage
from simeval.reports.adk_result import result_name, write_result
from simeval.reports.evaluation import Evaluation

if TYPE_CHECKING:
    from google.adk.apps.app import App
    from google.adk.workflow import BaseNode

PathLike: TypeAlias = str | os.PathLike[str]
Agent: TypeAlias = "PathLike | BaseNode | App"


class Options(TypedDict, total=False):
    """Each has the meaning of the flag of `simeval run` with its name. `config` is `--config_file_path`."""

    config: PathLike | None
    num_runs: int | None
    parallelism: int | None
    seed: int
    model: str | None
    record: PathLike | None
    replay: PathLike | None
    score: bool
    resume: bool
    tool_threads: bool
    twins: bool
    shard: tuple[int, int] | None
    workers: int | None
    cluster: str | None
    eval_storage_uri: str | None
    enable_features: Sequence[str]
    disable_features: Sequence[str]
    log_level: str | None


def evaluate(agent: Agent, *evalsets: PathLike, **options: Unpack[Options]) -> Evaluation:
    """Play evalsets against an agent and score them, as `simeval run` does.

        simeval.evaluate("shop", "shop/refunds.evalset.json:outage", num_runs=3).assert_passed()

    `agent` is its folder, or the agent, workflow or `App` itself. `evalsets` are files, folders or eval set ids, each
    optionally with `:case,case`; with none, all under the agent's folder are played. Bad input raises `SetupError`
    before any model is called. A case that fails raises nothing: ask the result.
    """
    with suppress(RuntimeError):  # which says that there is none
        asyncio.get_running_loop()
        raise SetupError("An event loop is running here. Use `await simeval.evaluate_async(...)`.")
    try:
        with collecting_garbage_rarely():
            return run_to_the_end(evaluate_async(agent, *evalsets, **options))
    finally:  # the caller's process goes on
        asyncio.get_event_loop().close()
        asyncio.set_event_loop(None)


async def evaluate_async(agent: Agent, *evalsets: PathLike, **options: Unpack[Options]) -> Evaluation:
    """`evaluate`, on the running event loop."""
    chosen = _run_options(agent, evalsets, dict(options))
    async with prepare(chosen, credentials=not chosen.cluster) as plan:
        for diagnostic in plan.warnings:
            warnings.warn_explicit(
                redact(f"{diagnostic.message} {diagnostic.fix}"), UserWarning, diagnostic.file, diagnostic.line or 0
            )
        try:
            folder = (await run_plan(plan)).folder
        except Interrupted as interrupted:
            raise KeyboardInterrupt(f"Finished trials are kept in {interrupted.run.folder}.") from None
    return Evaluation.at(folder)


async def run_plan(plan: Plan, progress: Progress | None = None) -> Run:
    run = await execute(plan, progress)
    if plan.agent.folder:
        try:
            _leave_results_for_adk_web(run, plan.agent.folder, plan.options.eval_storage_uri)
        except (OSError, SetupError) as error:  # the verdicts are stored, and this changes none
            print(redact(f"warning: The results for `adk web` were not written: {error}"), file=sys.stderr)
    return run


def _leave_results_for_adk_web(run: Run, agent_folder: Path, storage_uri: str | None) -> None:
    storage, by_evalset = open_storage(agent_folder, storage_uri), defaultdict(list)
    for case in run.cases:
        by_evalset[case.eval_set_id].append(case)
    for eval_set_id, cases in by_evalset.items():
        with storage.writing_result(name := result_name(run, storage.app_name, eval_set_id)) as file:
            write_result(file, run, name, cases)


def _run_options(agent: Agent, evalsets: Sequence[PathLike], options: dict[str, Any]) -> RunOptions:
    """The checks that the command line's parser makes for `simeval run`."""
    for name, value in options.items():
        if name not in Options.__annotations__:
            meant = "config" if name == "config_file_path" else name
            raise TypeError(f"evaluate() has no option {name!r}. {suggest(meant, Options.__annotations__)}")
        if value is None:
            continue
        if name in ("num_runs", "parallelism", "workers") and (type(value) is not int or value < 1):
            raise SetupError(f"{name} must be a whole number of 1 or more, not {value!r}.")
        if name == "shard" and not 1 <= value[0] <= value[1]:
            raise SetupError(f"shard must be (i, n) with i from 1 to n, not {value!r}.")
        if name in ("config", "record", "replay"):
            options[name] = Path(value)
        elif name in ("enable_features", "disable_features") and isinstance(value, str):
            options[name] = [value]
    return RunOptions(agent, [os.fspath(each) for each in evalsets], **options)
