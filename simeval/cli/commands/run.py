"""`simeval run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from simeval.cli.app import app, option, print_diagnostics, wait_for, with_flag_groups
from simeval.cli.outputs import Outputs
from simeval.cli.run_flags import RunFlags
from simeval.core.process import collect_only_new_garbage

if TYPE_CHECKING:
    from simeval.engine.preflight import Plan
    from simeval.engine.running import Progress

DryRun = Annotated[bool, option("dry-run", "Check everything and estimate the cost, calling no model.")]


@app.command()
@with_flag_groups
def run(
    flags: RunFlags,
    outputs: Outputs,
    dry_run: DryRun = False,
) -> None:
    """Play evalsets against an agent and score them.

    Exits 0 if every case passed, 1 if one failed, 2 for bad input, and 3 if one could not be decided.
    """
    from simeval.api import run_plan
    from simeval.engine.preflight import prepare

    async def work() -> int:
        outputs.check(flags.record, flags.replay, flags.config)
        async with prepare(flags.options(), credentials=not (dry_run or flags.cluster)) as plan:
            print_diagnostics(plan.warnings)
            if dry_run:
                print_estimate(plan)
                return 0
            with watching(outputs) as progress:
                finished = await run_plan(plan, progress)
        outputs.report(finished)
        return finished.exit_code

    raise typer.Exit(wait_for(work(), flags.log_level))


@contextmanager
def watching(outputs: Outputs) -> "Iterator[Progress]":
    """Progress on the terminal. An interrupted run is reported as far as it got, and ends the command."""
    from simeval.cli.progress import TerminalProgress
    from simeval.engine.running import Interrupted

    collect_only_new_garbage()
    try:
        with TerminalProgress() as progress:
            yield progress
    except Interrupted as interrupted:
        outputs.report(interrupted.run)
        raise typer.Exit(128 + interrupted.signal_number) from None


def print_estimate(plan: "Plan") -> None:
    from simeval.engine.estimate import estimate
    from simeval.engine.ledger import cases_of_shard, header_for
    from simeval.reports.terminal import estimate_lines, header_lines, print_lines
    from simeval.reports.text import plain_console

    header = header_for(plan, cases_of_shard(plan))
    print_lines(plain_console(), [*header_lines(header), *estimate_lines(header, *estimate(plan))])
