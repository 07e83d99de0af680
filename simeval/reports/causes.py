"""Why a case isn't green, in one line: for JUnit's message, an annotation's title and a table's cell."""

from simeval.core.verdict import CaseResult, Finding, Trial, Verdict
from simeval.reports.failures import against_threshold
from simeval.reports.text import printable

_LONGEST = 300


def is_undecided(case: CaseResult, *, scored: bool) -> bool:
    """In a run that was to be scored, a case that never reached the judge is no better than an error."""
    return case.status == "error" or (scored and case.status == "unscored")


def cause_of(case: CaseResult) -> str:
    alike = [trial for trial in case.trials if trial.status == case.status]
    causes = [case.note, *(cause for trial in alike for cause in _trial_causes(trial))]
    if not any(causes):  # each trial was good enough alone, but not all of them together
        causes = [_verdict_cause(verdict) for verdict in case.verdicts if verdict.status == case.status]
    return printable("; ".join(dict.fromkeys(filter(None, causes))), _LONGEST)


def stop_cause(trial: Trial) -> str:
    return ": ".join(filter(None, [trial.stop_reason, trial.stop_detail]))


def shortfall_text(finding: Finding) -> str:
    if finding.reason or finding.expected is None:
        return finding.reason
    return f"expected {finding.expected or '(nothing)'}, got {finding.actual or '(nothing)'}"


def _trial_causes(trial: Trial) -> list[str]:
    if trial.status == "unscored":
        return ["played, but not scored"]
    missed = [verdict for verdict in trial.verdicts if verdict.status == trial.status]
    return [*map(_verdict_cause, missed)] or [stop_cause(trial)]


def _verdict_cause(verdict: Verdict) -> str:
    if verdict.status == "error":
        why = verdict.note if verdict.score is not None else next((each.reason for each in verdict.shortfalls), "")
        return f"{verdict.name}: {why or verdict.note}"
    subjects = dict.fromkeys(filter(None, (finding.subject for finding in verdict.shortfalls)))
    # Where one miss is enough to fail, it says more than the score does.
    first = shortfall_text(verdict.shortfalls[0]) if verdict.shortfalls and verdict.threshold == 1 else ""
    return f"{verdict.name}: {', '.join(subjects) or first or against_threshold(verdict)}"
