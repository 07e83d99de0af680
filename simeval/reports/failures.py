"""Why a case isn't green: the evidence, and how to run it again. The terminal, pytest and JUnit all show this."""

import shlex
from collections.abc import Iterable, Iterator

from rich.text import Text

from simeval.core.runs import Run
from simeval.core.transcript import (
    AgentSaid,
    Confirmation,
    Step,
    ToolAnswered,
    ToolCalled,
    Transcript,
    UserSaid,
    compact_json,
)
from simeval.core.verdict import CaseResult, Finding, Trial, Verdict
from simeval.reports.text import STATUS_STYLES, STATUS_WORDS, figure, printable

_STEPS_BEFORE = 2
_MOST_STEPS = 12
_MOST_FINDINGS = 3
_LONGEST = 300


def failure_text(run: Run, case: CaseResult) -> str:
    return "\n".join(line.plain for line in explain(run, case))


def explain(run: Run, case: CaseResult) -> Iterator[Text]:
    if case.note:
        yield heading(case.status, case.eval_id, case.note)
    if len(case.trials) > 1 or all(trial.status == "passed" for trial in case.trials):
        for verdict in case.verdicts:
            if verdict.status in ("failed", "error"):
                yield heading(
                    verdict.status, case.eval_id, verdict.name, f"over all trials: {against_threshold(verdict)}"
                )
    shown = set()
    for trial in case.trials:
        kind = (trial.stop_reason, *(verdict.status for verdict in trial.verdicts))
        if trial.status in ("failed", "error") and kind not in shown:  # repeats that failed alike are shown once
            shown.add(kind)
            name = f"{case.eval_id} #{trial.key.repeat + 1}" if len(case.trials) > 1 else case.eval_id
            yield from _explain_trial(name, trial, run.transcript(trial.key))
    yield Text(f"  {rerun_command(run, case)}", style="dim")


def rerun_command(run: Run, case: CaseResult) -> str:
    header, entry = run.header, run.entries[case.eval_set_id, case.eval_id]
    selection = f"{entry.file}:{entry.variant_of or entry.eval_id}"
    return printable(shlex.join(["simeval", header.command, header.agent, selection, *header.flags]))


def heading(status: str, *parts: str) -> Text:
    return Text.assemble(
        (STATUS_WORDS[status], STATUS_STYLES.get(status, "dim")), *(f"  {printable(part)}" for part in parts if part)
    )


def against_threshold(verdict: Verdict) -> str:
    if verdict.threshold is None or verdict.score is None:
        return verdict.note or figure(verdict.score)
    return f"{figure(verdict.score)}, {'limit' if verdict.lower_is_better else 'needs'} {figure(verdict.threshold)}"


def finding_label(finding: Finding) -> str:
    agreeing = finding.votes.count(bool(finding.score))
    votes = f"{agreeing} of {len(finding.votes)} votes" if finding.votes and finding.score is not None else ""
    details = ", ".join(filter(None, [finding.turn and f"turn {finding.turn}", votes]))  # type: ignore[list-item]
    return f"{finding.subject}  ({details})".strip() if details else finding.subject


def finding_lines(finding: Finding, longest: int | None = _LONGEST) -> Iterator[Text]:
    for label, text in (
        ("rubric", finding.statement),
        ("why", finding.reason),
        ("expected", finding.expected),
        ("actual", finding.actual),
    ):
        if text or (text is not None and label in ("expected", "actual")):
            yield from labelled(label, text or "(nothing)", longest)


def labelled(label: str, text: str, longest: int | None = None) -> Iterator[Text]:
    for index, line in enumerate(text.splitlines()[: _MOST_STEPS if longest else None]):
        yield Text.assemble((f"     {'|' if index else label:>8}  ", "dim"), printable(line, longest))


def step_lines(steps: Iterable[Step], marked: Iterable[int] = (), longest: int | None = _LONGEST) -> Iterator[Text]:
    marked = set(marked)
    for step in steps:
        who, what = _step(step)
        margin = (
            f"  {'>' if step.number in marked else ' '} {step.number:>2}  {who:<5}  {'  | ' if step.parent else ''}"
        )
        yield Text.assemble((margin, "bold" if step.number in marked else "dim"), printable(what, longest))


def _explain_trial(name: str, trial: Trial, transcript: Transcript) -> Iterator[Text]:
    if not trial.verdicts:
        yield heading(trial.status, name, trial.stop_reason)
        yield from step_lines(transcript.steps[-_STEPS_BEFORE - 2 :])
        yield from labelled("why", trial.stop_detail)
    causes = set()
    for verdict in trial.verdicts:
        if verdict.status == "error":  # one broken judge undoes many rubrics in the same way
            first_reason = next((finding.reason for finding in verdict.shortfalls), "")
            if (cause := first_reason if verdict.score is None else verdict.note) not in causes:
                causes.add(cause)
                yield heading("error", name, verdict.name, *map(finding_label, verdict.shortfalls[:1]))
                yield from labelled("why", cause)
            if verdict.score is None:
                continue
        if verdict.status == "failed" and not verdict.shortfalls:
            yield heading("failed", name, verdict.name, against_threshold(verdict))
        for finding in verdict.shortfalls[:_MOST_FINDINGS]:
            all_or_nothing = verdict.threshold == 1 and not verdict.lower_is_better
            yield heading(
                verdict.status,
                name,
                verdict.name,
                finding_label(finding),
                "" if all_or_nothing else against_threshold(verdict),
            )
            yield from step_lines(_around(finding, transcript), finding.steps)
            yield from finding_lines(finding)
        if (hidden := len(verdict.shortfalls) - _MOST_FINDINGS) > 0:
            yield Text(f"  and {hidden} more under {printable(verdict.name)}", style="dim")


def _around(finding: Finding, transcript: Transcript) -> list[Step]:
    if finding.steps:
        numbers = {n for cited in finding.steps for n in range(max(1, cited - _STEPS_BEFORE), cited + 1)}
        return [transcript.step(number) for number in sorted(numbers)][:_MOST_STEPS]
    if finding.turn:
        return transcript.steps_in(finding.turn)[:_MOST_STEPS]
    return [] if finding.expected else transcript.steps[-_STEPS_BEFORE - 2 :]


def _step(step: Step) -> tuple[str, str]:
    match step:
        case UserSaid(silent_for=float(seconds)):
            return "user", f"(silent for {seconds:g} s)"
        case UserSaid():
            over_it = "(barges in) " if step.speech and step.speech.barge_in else ""
            return "user", over_it + step.text + ("" if step.heard_as is None else f'  (heard as "{step.heard_as}")')
        case AgentSaid():
            return "agent", step.text + ("  (interrupted)" if step.speech and step.speech.interrupted else "")
        case ToolCalled():
            return "tool", step.signature
        case ToolAnswered():
            return "", f"-> ({step.source}) {compact_json(step.result)}"
        case Confirmation():
            return "user", f"({'approves' if step.approved else 'rejects'} {step.tool})"
