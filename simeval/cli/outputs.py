"""The flags that choose reports, shared by every command that ends with a run."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simeval.cli.app import option
from simeval.core.errors import SetupError

if TYPE_CHECKING:
    from simeval.core.runs import Run

RunArgument = Annotated[
    str, typer.Argument(metavar="[RUN]", help="A stored run: its id, its folder, `latest` or `previous`.")
]
DetailedFlag = Annotated[
    bool,
    typer.Option("--detailed", "--print_detailed_results", "--print-detailed-results", help="Print every detail."),
]
_NAMED_LIKE_AN_INPUT = re.compile(r"(\.(py|ya?ml|jsonl|evalset\.json|test\.json)|config\.json)$")
_BEGINS_LIKE_AN_INPUT = re.compile(rb'"(eval_cases|evalCases|model_flag)":|\A\s*\{\s*"criteria":')


@dataclass
class Outputs:
    detailed: DetailedFlag = False
    json: Annotated[Path | None, option("json", "Write the results as JSON.")] = None
    junit: Annotated[Path | None, option("junit", "Write the results as JUnit XML.")] = None
    csv: Annotated[Path | None, option("csv", "Write a row for each verdict as CSV.")] = None
    markdown: Annotated[Path | None, option("markdown", "Write a summary as Markdown.")] = None
    html: Annotated[Path | None, option("html", "Write one page that shows the whole run, offline.")] = None

    @property
    def _files(self) -> dict[str, Path]:
        """By the module of `simeval.reports` that writes each."""
        chosen = {
            "json_report": self.json,
            "junit_report": self.junit,
            "csv_report": self.csv,
            "markdown_report": self.markdown,
            "html_report": self.html,
        }
        return {module: path for module, path in chosen.items() if path}

    def check(self, *inputs: Path | None) -> None:
        check_report_paths(*self._files.values(), inputs=inputs)

    def write(self, run: "Run") -> None:
        for module, path in self._files.items():
            import_module(f"simeval.reports.{module}").write(run, path)

    def report(self, run: "Run", *, is_new: bool = True) -> None:
        from simeval.reports.terminal import print_lines, print_results
        from simeval.reports.text import plain_console

        try:
            self.write(run)
            if is_new and on_github_actions():
                from simeval.reports.github import publish

                publish(run)
        finally:  # a report that can't be written shouldn't hide the results
            print_results(plain_console(), run, detailed=self.detailed)
        if run.header.command == "sweep":
            from simeval.reports.sweep import sweep_lines

            print_lines(plain_console(), sweep_lines(run))


def on_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def check_report_paths(*paths: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Before the work, so that a mistyped path doesn't cost it."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, paths):
        existing = next(each for each in (path, *path.absolute().parents) if each.exists())
        if path.is_dir() or (existing != path and not existing.is_dir()) or not os.access(existing, os.W_OK):
            raise SetupError(f"Can't write a report to {path}. Give the path of a file in a folder you can write to.")
        if path.resolve() in taken:
            raise SetupError(f"{path} is given twice, and would be written over. Give each report its own file.")
        if _is_an_input(path):
            raise SetupError(f"{path} is not a report, and would be written over. Give the report a file of its own.")
        taken.add(path.resolve())


def _is_an_input(path: Path) -> bool:
    """Someone who takes `--json` for a switch puts their evalset after it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_NAMED_LIKE_AN_INPUT.search(path.name) or _BEGINS_LIKE_AN_INPUT.search(file.read(4096)))
