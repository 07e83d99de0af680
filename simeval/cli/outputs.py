"""The flags that choose reports, shared by every command that ends with a run."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from simeval.cli.app import option
from simeval.core.errors import SetupError

if TYPE_CHECKING:
    from simeval.core.runs import Run


@dataclass
class Outputs:
    detailed: Annotated[bool, option("print_detailed_results", "Print every conversation and verdict.")] = False
    json: Annotated[Path | None, option("json", "Write the results as JSON.")] = None

    @property
    def _files(self) -> dict[str, Path]:
        """By the module of `simeval.reports` that writes each."""
        chosen = {"json_report": self.json}
        return {module: path for module, path in chosen.items() if path}

    def check(self) -> None:
        """Before the run, so that a mistyped path doesn't cost it."""
        for path in self._files.values():
            existing = next(each for each in (path, *path.absolute().parents) if each.exists())
            if path.is_dir() or (existing != path and not existing.is_dir()) or not os.access(existing, os.W_OK):
                raise SetupError(
                    f"Can't write a report to {path}. Give the path of a file in a folder you can write to."
                )

    def write(self, run: "Run") -> None:
        for module, path in self._files.items():
            import_module(f"simeval.reports.{module}").write(run, path)

    def report(self, run: "Run") -> None:
        from simeval.reports.terminal import print_results
        from simeval.reports.text import plain_console

        self.write(run)
        print_results(plain_console(), run, detailed=self.detailed)
