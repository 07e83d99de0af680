"""`--markdown`, and the summary of a GitHub job: the tally, the criteria, and the evidence of the first failures."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from simeval.core.runs import Run
from simeval.core.writing import write_text
from simeval.reports.causes import cause_of, is_undecided
from simeval.reports.failures import explain
from simeval.reports.markdown import block, code, table, within_limit
from simeval.reports.terminal import criterion_rows, header_lines, run_notes
from simeval.reports.text import counted, printable

_MOST_LISTED = 25
_MOST_EXPLAINED = 5
_MOST_NOTE = 500


def write(run: Run, path: Path) -> None:
    write_text(path, summary(run))


def summary(run: Run) -> str:
    return within_limit(_parts(run))


def _parts(run: Run) -> Iterator[str]:
    undecided = [case for case in run.cases if is_undecided(case, scored=run.header.scored)]
    counts = Counter(case.status for case in run.cases)
    tally = {"failed": counts["failed"], "undecided": len(undecided), "passed": counts["passed"]}
    tally["unscored"] = len(run.cases) - sum(tally.values())
    yield f"## simeval: {', '.join(f'{count:,} {word}' for word, count in tally.items() if count) or 'no cases'}"
    notes = (printable(note, _MOST_NOTE) for note in run_notes(run))
    yield block([*(line.plain for line in header_lines(run.header)), *notes])
    if rows := criterion_rows(run.cases):
        yield table(["criterion", "passed", "failed", "error", "mean"], [[code(name), *rest] for name, *rest in rows])
    if run.header.command == "sweep":
        from simeval.reports.sweep import sweep_lines

        yield block(line.plain for line in sweep_lines(run))

    sections = {
        "Failed": ("The agent missed a criterion or a check.", [case for case in run.cases if case.status == "failed"]),
        "Undecided": ("These were not played or scored to the end.", undecided),
    }
    troubled = {title: section for title, section in sections.items() if section[1]}
    for title, (meaning, cases) in troubled.items():
        listed = [[code(f"{case.eval_set_id}:{case.eval_id}"), code(cause_of(case))] for case in cases[:_MOST_LISTED]]
        yield f"### {title}\n\n{meaning}\n\n{table(['case', 'why'], listed)}"
        if (hidden := len(cases) - _MOST_LISTED) > 0:
            yield f"And {counted(hidden, 'more case')}."
    yield f"{code(f'simeval show {run.id} --detailed')} prints the whole run."
    for case in (case for _, cases in troubled.values() for case in cases[:_MOST_EXPLAINED]):
        yield f"#### {code(f'{case.eval_set_id}:{case.eval_id}')}\n\n{block(each.plain for each in explain(run, case))}"
