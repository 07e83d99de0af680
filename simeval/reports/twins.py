"""`--twins`: which cases fail only by voice, and what was misheard in them."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from simeval.core.runs import Run
from simeval.core.transcript import TEXT_TWIN, UserSaid
from simeval.core.verdict import CaseResult
from simeval.reports.failures import labelled, step_lines
from simeval.reports.text import printable

_ONLY_BY_VOICE = "fail only by voice"
_OUTCOMES = {
    ("passed", "passed"): "pass both ways",
    ("failed", "passed"): _ONLY_BY_VOICE,
    ("passed", "failed"): "fail only as text",
    ("failed", "failed"): "fail both ways",
}


def twin_lines(run: Run) -> Iterator[Text]:
    cases = {(case.eval_set_id, case.eval_id): case for case in run.cases}
    pairs = [
        (spoken, cases[entry.key])
        for entry in run.header.cases
        if entry.variant_of
        and entry.eval_id.endswith(TEXT_TWIN)
        and (spoken := cases.get((entry.eval_set_id, entry.eval_id.removesuffix(TEXT_TWIN))))
    ]
    if not pairs:
        return
    outcomes = [_OUTCOMES.get((spoken.status, typed.status), "can't be compared") for spoken, typed in pairs]
    yield Text()
    yield Text.assemble(("Twins: ", "bold"), ", ".join(f"{n} {outcome}" for outcome, n in Counter(outcomes).items()))
    for (spoken, _), outcome in zip(pairs, outcomes, strict=True):
        if outcome == _ONLY_BY_VOICE:
            yield from _only_by_voice(run, spoken)


def _only_by_voice(run: Run, case: CaseResult) -> Iterator[Text]:
    trial = next((each for each in case.trials if each.status == "failed"), case.trials[0])
    missed = ", ".join(verdict.name for verdict in trial.verdicts if verdict.status == "failed") or trial.stop_reason
    yield Text("  " + printable(f"{case.eval_set_id}:{case.eval_id} fails only by voice: {missed}"))
    said = [step for step in run.transcript(trial.key).steps if isinstance(step, UserSaid) and step.speech]
    misheard = [step for step in said if step.heard_as is not None]
    for step in misheard:
        yield from step_lines([step])
        yield from labelled("misheard", "; ".join(step.speech.misheard if step.speech else []))
    if not misheard:
        known = any(step.speech and step.speech.heard is not None for step in said)
        yield from labelled("misheard", "nothing" if known else "not known: the agent gave no transcription")
