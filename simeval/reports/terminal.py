"""A run on the terminal: its header, each trial as it ends, the failures, and the summary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from rich.console import Console
from rich.text import Text

from simeval.core.runs import Run, RunHeader
from simeval.core.verdict import CaseResult, Trial, Usage, Verdict
from simeval.reports.failures import (
    against_threshold,
    explain,
    finding_label,
    finding_lines,
    heading,
    labelled,
    step_lines,
)
from simeval.reports.statistics import suite_pass_rate
from simeval.reports.text import STATUS_STYLES, counted, figure, printable
from simeval.reports.twins import twin_lines

_MOST_FAILURES = 20
_NOTICEABLE_STALL_SECONDS = 0.25


def print_lines(console: Console, lines: Iterable[Text]) -> None:
    console.print(Text("\n").join(lines))


def header_lines(header: RunHeader) -> Iterator[Text]:
    facts = {
        "agent": header.agent,
        "config": ", ".join(config.path or "ADK's default criteria" for config in header.configs),
        "models": "; ".join(f"{role}: {', '.join(names)}" for role, names in header.models.items()),
        "replay": header.replay and f"{header.replay}: these models' answers were recorded earlier",
        "simulated": ", ".join(header.simulated_tools),
        "real tools": ", ".join(header.real_tools) or "none",
        "shard": header.shard and f"{header.shard[0]} of {header.shard[1]}",
    }
    for label, fact in facts.items():
        if fact:
            yield Text.assemble((f"{label:<12}", "dim"), printable(fact))


def trial_line(trial: Trial, *, repeated: bool) -> Text:
    key = trial.key
    missed = [verdict.name for verdict in trial.verdicts if verdict.status == trial.status != "passed"]
    why = ", ".join(missed) or ("" if trial.status == "passed" else trial.stop_reason)
    line = heading(trial.status, str(key) if repeated else f"{key.eval_set_id}:{key.eval_id}", why)
    return line.append(f"  {trial.seconds:.1f} s", style="dim")


def print_results(console: Console, run: Run, *, detailed: bool = False) -> None:
    for case in run.cases if detailed else []:
        print_lines(console, case_details(run, case))
    stopped = run.ending.stopped_early if run.ending else ""
    troubled = [
        case
        for case in run.cases
        if case.status in ("failed", "error") and not (stopped and _only_cut_short(case, stopped))
    ]
    for case in troubled if detailed else troubled[:_MOST_FAILURES]:
        print_lines(console, [Text(), *explain(run, case)])
    if not detailed and len(troubled) > _MOST_FAILURES:
        console.print(
            f"\n{len(troubled) - _MOST_FAILURES} more are not shown. `simeval show {run.id} --detailed` has them all."
        )
    print_lines(console, [*twin_lines(run), *summary_lines(run)])


def case_details(run: Run, case: CaseResult) -> Iterator[Text]:
    for trial in case.trials:
        yield Text()
        yield heading(trial.status, str(trial.key), trial.stop_reason)
        yield from step_lines(run.transcript(trial.key).steps, longest=2000)
        yield from labelled("why", trial.stop_detail)
        for verdict in trial.verdicts:
            yield Text("  ") + heading(
                verdict.status,
                verdict.name,
                against_threshold(verdict),
                verdict.note if verdict.score is not None else "",
            )
            for finding in verdict.findings if verdict.status != "informational" else []:
                cited = f"steps {', '.join(map(str, finding.steps))}" if finding.steps else ""
                yield Text(f"    {figure(finding.score)}  {printable(finding_label(finding))}  {cited}".rstrip())
                yield from finding_lines(finding, 2000)


def summary_lines(run: Run) -> Iterator[Text]:
    yield from table(["criterion", "passed", "failed", "error", "mean"], criterion_rows(run.cases))
    usage = run.usage
    priced, replayed = any(u.cost is not None for u in usage.values()), any(u.replayed for u in usage.values())
    columns = {
        "requests": True,
        "replayed": replayed,
        "retries": any(u.retries for u in usage.values()),
        "input_tokens": True,
        "output_tokens": True,
    }
    shown = [name for name, wanted in columns.items() if wanted]
    rows = [
        [
            role,
            *(f"{getattr(used, name):,}" for name in shown),
            *(["-" if used.cost is None else f"{used.cost:.4f}"] if priced else []),
        ]
        for role, used in sorted(usage.items())
    ]
    yield from table(["role", *(name.replace("_", " ") for name in shown), *(["cost"] if priced else [])], rows)
    yield Text()
    yield from (Text(printable(note)) for note in run_notes(run))
    counts: Counter[str] = Counter(case.status for case in run.cases)
    words = {"passed": "passed", "failed": "failed", "error": "undecided", "unscored": "unscored"}
    tally = Text(", ").join(
        Text(f"{counts[s]} {word}", STATUS_STYLES.get(s, "")) for s, word in words.items() if counts[s]
    )
    seconds = f" in {run.ending.seconds:.1f} s" if run.ending and run.ending.seconds else ""
    yield Text.assemble(
        f"{counted(len(run.cases), 'case')}: ", tally, seconds, (f"  {printable(str(run.folder))}", "dim")
    )


def estimate_lines(header: RunHeader, low: dict[str, Usage], high: dict[str, Usage]) -> Iterator[Text]:
    def span(role: str, field: str, form: str) -> str:
        ends = (getattr(usage[role], field) for usage in (low, high))
        return " to ".join(dict.fromkeys("-" if end is None else format(end, form) for end in ends))

    fields = {"requests": ",", "input_tokens": ",", "output_tokens": ",", "cost": ".4f"}
    rows = [[role, *(span(role, field, form) for field, form in fields.items())] for role in sorted(low)]
    yield from table(["role", *(field.replace("_", " ") for field in fields)], rows)
    trials = counted(sum(case.trials for case in header.cases), "trial")
    yield Text(f"\nAn estimate for {trials}, without thinking tokens, speech or retries. No model was called.")


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Text]:
    """Names on the left and figures on the right, in lines that are never wrapped or cut."""
    if not rows:
        return
    cells = [[Text(printable(cell)) for cell in row] for row in (columns, *rows)]
    for column in zip(*cells, strict=True):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left" if column[0] is cells[0][0] else "right", width)
    yield Text()
    yield Text("  ", style="dim").join(cells[0])
    yield from (Text("  ").join(row) for row in cells[1:])


def criterion_rows(cases: list[CaseResult]) -> list[list[str]]:
    by_name: dict[str, list[Verdict]] = defaultdict(list)
    for case in cases:
        for verdict in case.verdicts:
            if verdict.status != "not_applicable":
                by_name[verdict.name].append(verdict)
    rows = []
    for name, verdicts in by_name.items():
        counts = Counter(verdict.status for verdict in verdicts)
        scores = [verdict.score for verdict in verdicts if verdict.score is not None]
        # What was undecided is never dropped from a mean, so then there is none.
        mean = figure(fmean(scores) if len(scores) == len(verdicts) else None)
        rows.append([name, *(str(counts[status] or "") for status in ("passed", "failed", "error")), mean])
    return sorted(rows, key=lambda row: not any(row[1:4]))


def run_notes(run: Run) -> Iterator[str]:
    if flaky := [case.eval_id for case in run.cases if case.flaky]:
        yield f"Flaky, with trials that passed and trials that failed: {', '.join(flaky)}"
    if len(run.trials) > len(run.cases) and (rate := suite_pass_rate(run.cases)):
        yield f"{rate.rate:.0%} of decided trials passed (95% interval {rate.low:.0%} to {rate.high:.0%}, by case)."
    yield from dict.fromkeys(
        f"{v.name}: {v.note}." for case in run.cases for v in case.verdicts if v.note.startswith("judged by")
    )
    stalls: dict[str, float] = defaultdict(float)
    for trial in run.trials.values():
        for tool, seconds in trial.blocked_by.items():
            stalls[tool] += seconds
    for tool, seconds in stalls.items():
        if seconds >= _NOTICEABLE_STALL_SECONDS:
            yield f"The tool {tool} blocked all other trials for {seconds:.1f} s. --tool-threads lets them go on."
    if any(trial.stop_reason == "agent_error" for trial in run.trials.values()):
        yield f"Tracebacks are in {run.folder / 'log.txt'}."
    if run.ending and run.ending.stopped_early:
        yield f"Stopped early. {run.ending.stopped_early}"


def _only_cut_short(case: CaseResult, why: str) -> bool:
    """The one message about why the run stopped speaks for these."""

    def causes(trial: Trial) -> list[str]:
        return [finding.reason for verdict in trial.verdicts for finding in verdict.shortfalls] or [trial.stop_detail]

    if case.status != "error" or any(trial.status == "failed" for trial in case.trials):
        return False
    undecided = [trial for trial in case.trials if trial.status == "error"]
    return all((why.partition(": ")[2] or why) in cause for trial in undecided for cause in causes(trial))
