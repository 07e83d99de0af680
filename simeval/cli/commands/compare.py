"""`simeval compare`."""

from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, option
from simeval.cli.outputs import DetailedFlag, check_report_paths, on_github_actions


@app.command()
def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The earlier run: its id, its folder or `previous`.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The run to judge by it.")] = "latest",
    detailed: DetailedFlag = False,
    json: Annotated[Path | None, option("json", "Write the comparison as JSON.")] = None,
    markdown: Annotated[Path | None, option("markdown", "Write the comparison as Markdown.")] = None,
) -> None:
    """Show what changed between two runs, and whether it is more than chance.

    Exits 1 if the new run regressed, 3 if it didn't but a case could not be decided, and otherwise 0.
    """
    from simeval.core.runs import Run
    from simeval.core.writing import write_text
    from simeval.reports.compare.changes import Comparison
    from simeval.reports.compare.printing import as_json, as_markdown, comparison_lines
    from simeval.reports.terminal import print_lines
    from simeval.reports.text import plain_console

    check_report_paths(json, markdown)
    comparison = Comparison(Run.open(base), Run.open(new))
    print_lines(plain_console(), comparison_lines(comparison, detailed=detailed))
    for path, render in ((json, as_json), (markdown, as_markdown)):
        if path:
            write_text(path, render(comparison))
    if on_github_actions():
        from simeval.reports.github import publish_comparison

        publish_comparison(comparison)
    raise typer.Exit(comparison.exit_code)
