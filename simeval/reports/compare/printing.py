"""A comparison for a person, for a program, and for a GitHub job's page."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.text import Text

from simeval.core.runs import FORMAT_VERSION, CaseKey
from simeval.core.transcript import Step
from simeval.reports.causes import cause_of
from simeval.reports.compare.changes import CaseChange, Change, Comparison, FigureChange
from simeval.reports.compare.significance import CASE_LEVEL, SUITE_LEVEL
from simeval.reports.failures import step_lines
from simeval.reports.markdown import block, within_limit
from simeval.reports.terminal import table
from simeval.reports.text import counted, figure, percent, printable

_STYLES: dict[Change, str] = {"broke": "bold red", "undecided": "bold yellow", "flaky": "yellow", "fixed": "green"}
_CONCLUSION_STYLES = {"regressed": "bold red", "improved": "bold green"}
_MEANINGS = {
    "token_usage_v1": "tokens a turn",
    "invocation_duration_v1": "seconds a turn",
    "tool_call_count_v1": "tool calls a turn",
    "inference_call_count_v1": "model calls a turn",
}
_MOST_SHOWN = 10


def comparison_lines(comparison: Comparison, *, detailed: bool = False) -> Iterator[Text]:
    for paragraph in _paragraphs(comparison, None if detailed else _MOST_SHOWN):
        yield from paragraph


def as_markdown(comparison: Comparison) -> str:
    *details, conclusion = ([line.plain for line in lines] for lines in _paragraphs(comparison, _MOST_SHOWN))
    blocks = [block("\n".join(lines).strip("\n").split("\n")) for lines in (conclusion, *details) if lines]
    return within_limit([f"## simeval compare: {comparison.significance.conclusion}", *blocks])


def as_json(comparison: Comparison) -> str:
    report = {
        "format_version": FORMAT_VERSION,
        "base": str(comparison.base.folder),
        "new": str(comparison.new.folder),
        "conclusion": comparison.significance.conclusion,
        "p": asdict(comparison.significance),
        "pass_rate": (rates := comparison.pass_rates) and {"base": rates[0], "new": rates[1]},
        "figures": [asdict(each) for each in comparison.figures],
        "cases": [_case_data(comparison, case) for case in comparison.cases],
        "added": [(case.eval_set_id, case.eval_id) for case in comparison.added],
        "removed": [(case.eval_set_id, case.eval_id) for case in comparison.removed],
        "edited": comparison.edited,
        "changed_criteria": comparison.changed_criteria,
    }
    return json.dumps(report, ensure_ascii=False) + "\n"


def conclusion_of(comparison: Comparison) -> str:
    chances = comparison.significance
    if chances.worse <= SUITE_LEVEL:
        return f"Regressed: fewer trials pass than chance explains ({_p(chances.worse)})."
    if chances.worst_case <= CASE_LEVEL:
        return f"Regressed: one case fell further than chance explains ({_p(chances.worst_case)})."
    if chances.conclusion == "improved":
        return f"Improved: more trials pass than chance explains ({_p(chances.better)})."
    if not comparison.pairs:
        return "Too few trials to tell: no case was decided in both runs."
    if all(base.rate == new.rate for base, new in comparison.pairs):
        return "Too few trials to tell a difference: no case's pass rate changed."
    chance = _p(min(chances.worse, chances.better))
    return f"Too few trials to tell: this could be chance ({chance}, over {SUITE_LEVEL}). Raise --num_runs to see."


def _paragraphs(comparison: Comparison, most: int | None) -> Iterator[list[Text]]:
    runs = {"base": comparison.base, "new": comparison.new}
    yield [
        Text.assemble((f"{side:<6}", "dim"), printable(run.id), f"  {counted(len(run.cases), 'case')}")
        for side, run in runs.items()
    ]
    for change in _STYLES:
        cases = comparison.those(change)
        yield from ([Text(), *_case_lines(comparison, case)] for case in cases[:most])
        if most and len(cases) > most:
            yield [Text(), Text(f"and {len(cases) - most:,} more: {change}. --detailed shows them all.", "dim")]
    yield [*table(["mean", "base", "new", "change", "cases"], [*map(_figure_row, comparison.figures)])]
    counts = {change: len(comparison.those(change)) for change in (*_STYLES, "unchanged")}
    tally = ", ".join(f"{count:,} {change}" for change, count in counts.items() if count)
    rates = f" Pass rate {' -> '.join(map(percent, comparison.pass_rates))}." if comparison.pass_rates else ""
    yield [
        Text(),
        *(Text(printable(note)) for note in _notes(comparison, most)),
        Text(f"{counted(len(comparison.cases), 'case')} in both: {tally}.{rates}"),
        Text(conclusion_of(comparison), _CONCLUSION_STYLES.get(comparison.significance.conclusion, "bold")),
    ]


def _case_lines(comparison: Comparison, case: CaseChange) -> Iterator[Text]:
    base, new = case.pair
    change = (case.change.upper(), _STYLES[case.change])
    yield Text.assemble(change, f"  {printable(':'.join(case.key))}  {base} -> {new} passed")
    for side, result in (("base", case.base), ("new", case.new)):
        if result.status != "passed":
            yield Text.assemble((f"  {side:<4}  ", "dim"), cause_of(result))
    if not (trials := case.contrast):
        return
    which = f"Trials {trials[0].key.repeat + 1} and {trials[1].key.repeat + 1}" if new.decided > 1 else "They"
    if not (parting := comparison.parting(*trials)):
        yield Text(f"  {which} took the same steps, and were scored differently.", "dim")
        return
    number = min(step.number for step in (parting.base, parting.new) if step)
    earlier = f" Their words differ from step {parting.first_difference}." if parting.first_difference < number else ""
    yield Text(f"  {which} part at step {number}.{earlier}", "dim")
    nothing = "(no further tool call)" if parting.in_actions else "(no further step)"
    for side, step in (("base", parting.base), ("new", parting.new)):
        shown = next(step_lines([step])) if step else Text(f"{'':8}{nothing}")
        yield Text.assemble((f"  {side:<4}", "dim"), shown)


def _figure_row(change: FigureChange) -> list[str]:
    difference = change.new - change.base
    shift = f"{'+' if difference > 0 else '-'}{figure(abs(difference))}" if round(difference, 2) else ""
    name = f"{change.name} ({_MEANINGS[change.name]})" if change.name in _MEANINGS else change.name
    return [name, figure(change.base), figure(change.new), shift, f"{change.cases:,}"]


def _notes(comparison: Comparison, most: int | None) -> Iterator[str]:
    def listed(keys: list[CaseKey]) -> str:
        more = f" and {len(keys) - most:,} more" if most and len(keys) > most else ""
        return ", ".join(map(":".join, keys[:most])) + more

    for side, cases in (("new", comparison.added), ("base", comparison.removed)):
        if cases:
            yield f"Only in {side}, so not compared: {listed([(case.eval_set_id, case.eval_id) for case in cases])}"
    if comparison.edited:
        yield f"Edited between the runs: {listed(comparison.edited)}"
    if comparison.changed_criteria:
        yield f"Not gated alike in both runs: {', '.join(comparison.changed_criteria)}"
    base, new = comparison.base.header, comparison.new.header
    for role in sorted(base.models.keys() & new.models.keys()):
        if base.models[role] != new.models[role]:
            yield f"The {role}'s model changed: {', '.join(base.models[role])} -> {', '.join(new.models[role])}"
    if base.replay or new.replay:
        yield "Replayed answers take no time, so seconds say nothing here."


def _case_data(comparison: Comparison, case: CaseChange) -> dict[str, Any]:
    def step_data(step: Step | None) -> object:
        return step and step.model_dump(mode="json")

    parting = comparison.parting(*trials) if (trials := case.contrast) else None
    return {
        "eval_set_id": case.new.eval_set_id,
        "eval_id": case.new.eval_id,
        "change": case.change,
        "base": {"status": case.base.status, **case.pair[0]._asdict()},
        "new": {"status": case.new.status, **case.pair[1]._asdict()},
        "parting": parting and {"base": step_data(parting.base), "new": step_data(parting.new)},
    }


def _p(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.3f}"
