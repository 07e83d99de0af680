"""`simeval show`."""

from typing import Annotated

import typer

from simeval.cli.app import app, option, with_flag_groups
from simeval.cli.outputs import Outputs, RunArgument


@app.command()
@with_flag_groups
def show(
    outputs: Outputs,
    run: RunArgument = "latest",
    cases: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CASE]...", help="Print only these, in full: `case`, `evalset:case` or `case#2`."),
    ] = None,
    list_runs: Annotated[bool, option("list", "List the stored runs instead.")] = False,
) -> None:
    """Print a stored run or some of its cases, and write any report of it.

    Exits 0 whatever the run's results were.
    """
    from simeval.core.runs import Run
    from simeval.reports.showing import case_lines, cases_named, stored_run_lines
    from simeval.reports.terminal import header_lines, print_lines
    from simeval.reports.text import plain_console

    console = plain_console()
    if list_runs:
        print_lines(console, stored_run_lines())
        return
    outputs.check()
    stored = Run.open(run)
    chosen = [case for name in cases or [] for case in cases_named(stored, name)]
    print_lines(console, header_lines(stored.header))
    for case in chosen:
        print_lines(console, case_lines(stored, case))
    if chosen:
        outputs.write(stored)
    else:
        outputs.report(stored, is_new=False)
