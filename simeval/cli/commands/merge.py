"""`simeval merge`."""

from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, with_flag_groups
from simeval.cli.outputs import Outputs


@app.command()
@with_flag_groups
def merge(
    shards: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Each shard's run, or a folder that holds them all.")
    ],
    outputs: Outputs,
) -> None:
    """Join the shards of a run into one, with its reports and exit code."""
    from simeval.core import merging
    from simeval.core.runs import Run

    outputs.check()
    folders = [
        folder for given in shards for folder in sorted(each.parent for each in given.rglob("run.json")) or [given]
    ]
    run = merging.merge([Run.open(folder) for folder in folders])
    outputs.report(run)
    raise typer.Exit(run.exit_code)
