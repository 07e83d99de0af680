"""Combine a case's trials into its result, by ADK's cross-run rules."""

from collections.abc import Callable, Sequence
from math import comb, isfinite
from numbers import Real
from pkgutil import resolve_name
from statistics import mean
from typing import Any

from google.adk.evaluation import RunResult
from google.adk.evaluation.eval_metrics import EvalStatus

from simeval.core.config.repeats import CountRule, Repeats
from simeval.core.verdict import CaseResult, Status, Trial, Verdict, VerdictStatus, meets, overall

_ADK_STATUS = {"passed": EvalStatus.PASSED, "failed": EvalStatus.FAILED, "informational": EvalStatus.INFORMATIONAL}


def adk_status(status: str) -> EvalStatus:
    return _ADK_STATUS.get(status, EvalStatus.NOT_EVALUATED)


def pass_at_k(passed: int, decided: int, k: int) -> float:
    """The chance that at least one of k trials passes."""
    return 1 - comb(decided - passed, k) / comb(decided, k)


def pass_hat_k(passed: int, decided: int, k: int) -> float:
    """The chance that all of k trials pass."""
    return comb(passed, k) / comb(decided, k)


def turn_scores(verdict: Verdict) -> dict[int, float]:
    by_turn: dict[int, list[float]] = {}
    for finding in verdict.findings:
        if finding.turn is not None and finding.score is not None:
            by_turn.setdefault(finding.turn, []).append(finding.score)
    return {turn: sum(scores) / len(scores) for turn, scores in by_turn.items()}


def combine(eval_set_id: str, eval_id: str, trials: list[Trial], planned: int, rules: Repeats) -> CaseResult:
    def result(status: Status, verdicts: Sequence[Verdict] = (), note: str = "") -> CaseResult:
        return CaseResult(
            eval_set_id=eval_set_id, eval_id=eval_id, status=status, trials=trials, verdicts=[*verdicts], note=note
        )

    statuses = [trial.status for trial in trials]
    if len(trials) < planned:
        note = f"{planned - len(trials)} of {planned} trials were not played"
        note += f", and {failed} failed" if (failed := statuses.count("failed")) else ""
        return result("error", note=note if planned > 1 else "not played")
    if "unscored" in statuses:
        return result("failed" if "failed" in statuses else "unscored" if {*statuses} == {"unscored"} else "error")

    names = dict.fromkeys(verdict.name for trial in trials for verdict in trial.verdicts)
    verdicts = [_across_trials(name, trials, rules) for name in names]
    whole_trials = [RunResult(adk_status(status)) for status in statuses]
    verdicts += [_counted(_label(rule), rule, whole_trials, rules) for rule in rules.cross_run_criteria]
    outcomes: list[str] = [verdict.status for verdict in verdicts]

    # A trial that the agent broke has no scores to lower a mean, so it must not vanish from one.
    broken = [trial.stop_reason for trial in trials if trial.failed_unscored]
    errors = sum(trial.status == "error" or any(v.status == "error" for v in trial.verdicts) for trial in trials)
    by_scores = not names or any(isinstance(rules.rule_for(v.name), str) for v in verdicts[: len(names)] if _gates(v))
    allowed_for = names and {*broken} == {"agent_error"} and len(broken) + errors <= rules.max_crashed_runs
    if broken and by_scores and not allowed_for:
        return result("failed", verdicts)
    if errors > rules.max_crashed_runs or statuses.count("error") == planned:
        outcomes.append("error")
    return result(overall(outcomes), verdicts)


def _gates(verdict: Verdict) -> bool:
    return verdict.status not in ("informational", "not_applicable")


def _across_trials(name: str, trials: list[Trial], rules: Repeats) -> Verdict:
    found = [verdict for trial in trials for verdict in trial.verdicts if verdict.name == name]
    first = next(filter(_gates, found), found[0])
    rule = rules.rule_for(name)
    combined = first.model_copy(update={"findings": []})
    if first.status == "not_applicable" or (len(trials) == 1 and (isinstance(rule, str) or not _gates(first))):
        return combined

    runs = [
        RunResult(adk_status(v.status), v.score, [*turn_scores(v).values()] if v.is_mean else [])
        if v.score is not None and v.status != "error"
        else RunResult(adk_status(v.status))
        for v in found
    ]
    if isinstance(rule, CountRule) and _gates(first):
        broken = [RunResult(EvalStatus.FAILED) for trial in trials if trial.failed_unscored]
        return _counted(name, rule, runs + broken, rules)

    method = rule if isinstance(rule, str) else "mean_over_invocations"
    # A custom metric's score that is exactly at its threshold doesn't show which way is better.
    lower = all(v.lower_is_better for v in [v for v in found if v.score not in (None, v.threshold)] or [first])
    score, note = _apply(_score_method(method, lower, rules), runs)
    status = _status(score, first.threshold, lower)
    if method == "mean_over_invocations" and all(verdict.status == "failed" for verdict in found):
        status = "failed"  # a custom metric's turns can outweigh its own verdict
    # One turn that couldn't be decided makes the case undecided, unless crashed trials are allowed for.
    if status != "failed" and sum(verdict.status == "error" for verdict in found) > rules.max_crashed_runs:
        score, status = None, "error"
    note = note or next((verdict.note for verdict in found if (verdict.status == "error") == (status == "error")), "")
    return combined.model_copy(update={"score": score, "status": status, "note": note, "lower_is_better": lower})


def _score_method(name: str, lower_is_better: bool, rules: Repeats) -> Callable[[list[RunResult]], Any]:
    if name in rules.custom_methods:
        return _custom(name, rules)

    def method(runs: list[RunResult]) -> float | None:
        scores = [run.score for run in runs if run.score is not None]
        if name == "mean_over_invocations":
            scores = [score for run in runs for score in run.invocation_scores or [run.score] if score is not None]
        worst = max if lower_is_better else min
        return (worst(scores) if name == "min_over_runs" else mean(scores)) if scores else None

    return method


def _counted(name: str, rule: CountRule, runs: list[RunResult], rules: Repeats) -> Verdict:
    passed = sum(run.status == EvalStatus.PASSED for run in runs)
    decided = passed + sum(run.status == EvalStatus.FAILED for run in runs)
    note = f"{passed} of {decided} decided trials passed"
    k = rule.k or 1  # the pass rate is pass^1
    if rule.method in rules.custom_methods:
        score, note = _apply(_custom(rule.method, rules), runs)
    else:
        score = (pass_at_k if rule.method == "pass_at_k" else pass_hat_k)(passed, decided, k) if decided >= k else None
    return Verdict(name=name, status=_status(score, rule.threshold), score=score, threshold=rule.threshold, note=note)


def _custom(name: str, rules: Repeats) -> Callable[[list[RunResult]], Any]:
    return lambda runs: resolve_name(rules.custom_methods[name].code_config.name)(runs)


def _apply(method: Callable[[list[RunResult]], Any], runs: list[RunResult]) -> tuple[float | None, str]:
    try:
        score = method(runs)
    except Exception as error:  # the user's own method
        return None, f"the cross-run method raised {error!r}"
    if isinstance(score, bool) or not isinstance(score, Real) or not isfinite(score):
        return None, "" if score is None else f"the cross-run method returned {score!r}, not a number"
    return float(score), ""


def _status(score: float | None, threshold: float | None, lower_is_better: bool = False) -> VerdictStatus:
    if threshold is None:
        return "informational"
    if score is None:
        return "error"
    return "passed" if meets(score, threshold, lower_is_better) else "failed"


def _label(rule: CountRule) -> str:
    return {"pass_at_k": f"pass@{rule.k}", "pass_hat_k": f"pass^{rule.k}"}.get(rule.method, rule.method)
