"""`simeval rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, option, print_diagnostics, wait_for, with_flag_groups
from simeval.cli.judge_flags import JudgeFlags
from simeval.cli.outputs import Outputs, RunArgument


@app.command()
@with_flag_groups
def rescore(
    flags: JudgeFlags,
    outputs: Outputs,
    run: RunArgument = "latest",
    agent: Annotated[
        Path | None, option("agent", "Import this agent, for its tools' names and the matchers that it registers.")
    ] = None,
) -> None:
    """Score a stored run's conversations again, into a new run, without running the agent.

    Exits as `run` does.
    """
    from simeval.core.runs import Run

    outputs.check(flags.record, flags.replay, flags.config)
    source = Run.open(run)

    from simeval.cli.progress import TerminalProgress
    from simeval.engine.rescoring import Rescoring
    from simeval.engine.running import Interrupted

    async def work() -> tuple[Run, int]:
        rescoring = Rescoring(source, flags.options(agent))
        print_diagnostics(await rescoring.prepare())
        try:
            with TerminalProgress() as progress:
                rescored = await rescoring.run(progress)
        except Interrupted as interrupted:
            return interrupted.run, 128 + interrupted.signal_number
        return rescored, rescored.exit_code

    rescored, code = wait_for(work(), flags.log_level)
    outputs.report(rescored)
    raise typer.Exit(code)
