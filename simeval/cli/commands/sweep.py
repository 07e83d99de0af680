"""`simeval sweep`."""

from dataclasses import replace
from typing import Annotated

import typer

from simeval.cli.app import app, option, print_diagnostics, wait_for, with_flag_groups
from simeval.cli.commands.run import DryRun, print_estimate, watching
from simeval.cli.outputs import Outputs
from simeval.cli.run_flags import RunFlags

_FAULT_HELP = "An HTTP status, timeout, empty, or NAME=JSON. Repeat it for several. Default: 500, 429, timeout, empty."


@app.command()
@with_flag_groups
def sweep(
    flags: RunFlags,
    outputs: Outputs,
    fault: Annotated[list[str] | None, option("fault", _FAULT_HELP)] = None,
    retries: Annotated[
        int, option("retries", "More extra calls to a failing tool than this is a loop.", min=0, max=100)
    ] = 5,
    dry_run: DryRun = False,
) -> None:
    """Find out how an agent copes when its back end doesn't, by making each of its tool calls fail in turn."""
    from simeval.engine import sweep as sweeping
    from simeval.engine.faults import parse_faults
    from simeval.engine.preflight import prepare
    from simeval.reports.text import counted

    async def work() -> int:
        outputs.check(flags.record, flags.replay, flags.config)
        faults = parse_faults(fault)
        async with prepare(replace(flags.options(), score=False), credentials=not (dry_run or flags.cluster)) as plan:
            print_diagnostics(plan.warnings)
            print(f"Each case is played once as it is, then with {counted(len(faults), 'fault')} in each tool call.\n")
            if dry_run:
                print_estimate(plan)
                return 0
            with watching(outputs) as progress:
                run = await sweeping.sweep(plan, faults, retries, scored=not flags.no_score, progress=progress)
        outputs.report(run)
        return run.exit_code

    raise typer.Exit(wait_for(work(), flags.log_level))
