"""Find stored runs and their cases by the names that the terminal prints."""

import re
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from simeval.core.diagnostics import suggest
from simeval.core.errors import SetupError
from simeval.core.runs import RUNS_FOLDER, Run, read_ending, read_header, stored_runs
from simeval.core.verdict import CaseResult
from simeval.reports.failures import against_threshold, heading, rerun_command
from simeval.reports.terminal import case_details, table
from simeval.reports.text import printable


def cases_named(run: Run, name: str) -> list[CaseResult]:
    """By `case` or `evalset:case`. With `#N`, each holds only that trial."""
    if found := _called(run, name):
        return found
    parts = re.fullmatch(r"(.+)#(\d{1,9})", name)
    if not parts or not (found := _called(run, parts[1])):
        names = {case.eval_id for case in run.cases}
        raise SetupError(printable(f'Run {run.id} has no case "{name}". {suggest(name, names)}'))
    for index, case in enumerate(found):
        if not (trials := [trial for trial in case.trials if trial.key.repeat + 1 == int(parts[2])]):
            raise SetupError(printable(f"{parts[1]} has no trial {parts[2]}. Leave out the number to see them all."))
        found[index] = case.model_copy(update={"trials": trials})
    return found


def case_lines(run: Run, case: CaseResult) -> Iterator[Text]:
    yield from case_details(run, case)
    yield Text()
    yield heading(case.status, f"{case.eval_set_id}:{case.eval_id}", case.note)
    for verdict in case.verdicts if run.entries[case.eval_set_id, case.eval_id].trials > 1 else []:
        if verdict.threshold is not None:
            yield Text("  ") + heading(verdict.status, verdict.name, f"over all trials: {against_threshold(verdict)}")
    yield Text(f"  {rerun_command(run, case)}", style="dim")


def stored_run_lines() -> list[Text]:
    """Oldest first, so that the latest stays on the screen. It reads no trials."""
    rows = []
    for folder in stored_runs():
        try:
            header, ending = read_header(folder), read_ending(folder)
        except (SetupError, OSError, ValueError):
            rows.append([folder.name, "", "unreadable", "", "", "", ""])
            continue
        counts: Counter[str] = Counter(case.status for case in (ending.cases if ending else []))
        outcome = [f"{counts[status]:,}" if counts[status] else "" for status in ("passed", "failed", "error")]
        made_by = ("rescore" if header.rescored_from else header.command) + ("" if ending else ", unfinished")
        rows.append([folder.name, header.agent, made_by, f"{len(header.cases):,}", *outcome])
    columns = ["run", "agent", "made by", "cases", "passed", "failed", "undecided"]
    return [*table(columns, rows)][1:] or [Text(f"There are no runs under {RUNS_FOLDER}.")]


def _called(run: Run, name: str) -> list[CaseResult]:
    return [case for case in run.cases if name in (case.eval_id, f"{case.eval_set_id}:{case.eval_id}")]
