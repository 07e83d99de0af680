"""`--csv`: a row for each verdict of each trial, for spreadsheets and data frames."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from simeval.core.runs import Run
from simeval.core.verdict import CaseResult, Verdict
from simeval.core.writing import replacing
from simeval.reports.causes import shortfall_text, stop_cause
from simeval.reports.text import printable

_CASE_COLUMNS = ("run", "eval_set_id", "eval_id", "case_status")
_TRIAL_COLUMNS = ("trial", "trial_status", "stop_reason", "seconds")
_VERDICT_COLUMNS = ("criterion", "status", "score", "threshold", "reason")
_LONGEST = 30_000  # a cell in Excel holds 32,767 characters
# Where lists are separated by semicolons, a spreadsheet begins a new cell after each.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[ "]*[=+\-@＝＋－＠])""")

Cell = str | float | None


def write(run: Run, path: Path) -> None:
    run_id = run.id
    with replacing(path) as file:
        file.write("\ufeff")  # without it, Excel doesn't read the file as UTF-8
        writer = csv.writer(file)
        writer.writerow([*_CASE_COLUMNS, *_TRIAL_COLUMNS, *_VERDICT_COLUMNS])
        for case in run.cases:
            about = (run_id, case.eval_set_id, case.eval_id, case.status)
            for row in _rows(case):
                writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in (*about, *row)])


def _rows(case: CaseResult) -> Iterator[tuple[Cell, ...]]:
    for trial in case.trials:
        about = (trial.key.repeat + 1, trial.status, trial.stop_reason, trial.seconds)
        yield from ((*about, *_cells(verdict)) for verdict in trial.verdicts)
        if not trial.verdicts:
            yield *about, None, trial.status, None, None, stop_cause(trial)
    all_trials = ("all", None, None, None)
    shown = {verdict.name for verdict in case.trials[0].verdicts} if len(case.trials) == 1 else set()
    yield from ((*all_trials, *_cells(verdict)) for verdict in case.verdicts if verdict.name not in shown)
    if case.note:
        yield *all_trials, None, case.status, None, None, case.note


def _cells(verdict: Verdict) -> tuple[Cell, ...]:
    reasons = [": ".join(filter(None, [each.subject, shortfall_text(each)])) for each in verdict.shortfalls]
    reason = " | ".join(dict.fromkeys(filter(None, [verdict.note, *reasons])))
    return verdict.name, verdict.status, verdict.score, verdict.threshold, reason


@lru_cache(maxsize=1024)
def _as_text(text: str) -> str:
    return _FORMULA.sub("'", printable(text, _LONGEST))
