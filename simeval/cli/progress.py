"""A line for each trial as it ends and, on a terminal, a bar beneath them."""

from collections.abc import Callable
from contextlib import ExitStack

from rich.text import Text

from simeval.core.runs import Run
from simeval.core.verdict import Trial
from simeval.reports.terminal import header_lines, print_lines, trial_line
from simeval.reports.text import counted, plain_console


class TerminalProgress(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._console = plain_console()
        self._playing = self._repeated = False
        self._advance: Callable[[], None] = lambda: None

    def started(self, run: Run, trials: int) -> None:
        if self._playing:  # a sweep's second pass
            self.close()
            self._console.print()
        self._playing = True
        kept = f", keeping the rest of run {run.id}" if run.trials else ""
        source = run.header.rescored_from
        doing, kept = ("rescoring", f", from run {source}") if source else ("playing", kept)
        playing = Text.assemble((f"{doing:<12}", "dim"), f"{counted(trials, 'trial')}, seed {run.header.seed}{kept}")
        print_lines(self._console, [*header_lines(run.header), playing, Text()])
        self._repeated = any(case.trials > 1 for case in run.header.cases)
        if self._console.is_terminal:
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

            columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
            bar = self.enter_context(Progress(*columns, console=self._console, transient=True))
            task = bar.add_task("", total=trials)
            self._advance = lambda: bar.advance(task)

    def finished(self, trial: Trial) -> None:
        self._console.print(trial_line(trial, repeated=self._repeated))
        self._advance()
