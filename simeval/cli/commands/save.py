"""`simeval save`."""

from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, option
from simeval.core.errors import SetupError


@app.command()
def save(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id or folder, or `latest`.")],
    case: Annotated[str, typer.Argument(metavar="CASE", help="`case`, `evalset:case` or `case#2`.")],
    to: Annotated[Path | None, option("to", "The evalset to add it to. Default: the scenario's own.")] = None,
    name: Annotated[str | None, option("name", "The new case's id. Default: CASE_scripted.")] = None,
) -> None:
    """Save a simulated user's conversation as a scripted case, so that a failure comes back every time.

    Of several trials it takes the first that failed.
    """
    from simeval.cli.chatting import print_saved
    from simeval.core.runs import Run
    from simeval.engine.scripting import save_trial
    from simeval.reports.showing import cases_named
    from simeval.reports.text import printable

    stored = Run.open(run)
    found, *others = cases_named(stored, case)
    if others:
        raise SetupError(printable(f"Several evalsets have that case. Write it like {found.eval_set_id}:{case}."))
    if not found.trials:
        raise SetupError(printable(f"{case} was not played in run {stored.id}. Choose another case or run."))
    trial = min(found.trials, key=lambda each: (each.status != "failed", each.status != "error"))
    print_saved(save_trial(stored, trial.key, to, name))
