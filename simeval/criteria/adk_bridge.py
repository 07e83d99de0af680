"""Run an evaluator that was written for ADK, and read its result as a verdict."""

import asyncio
import inspect
import math
from collections.abc import Callable
from typing import Any

from google.adk.evaluation.eval_metrics import BaseCriterion, EvalMetric, EvalStatus
from google.adk.evaluation.eval_rubrics import RubricScore
from google.adk.evaluation.evaluator import EvaluationResult

from simeval.core.adk_form import invocations
from simeval.core.errors import Undecided
from simeval.core.verdict import Finding, Verdict, VerdictStatus
from simeval.criteria.base import Evidence

_STATUS: dict[EvalStatus, VerdictStatus] = {
    EvalStatus.PASSED: "passed",
    EvalStatus.FAILED: "failed",
    EvalStatus.INFORMATIONAL: "informational",
}


def metric_for(name: str, options: dict[str, Any], function: str | None = None) -> EvalMetric:
    return EvalMetric(metric_name=name, criterion=BaseCriterion(**options), custom_function_path=function)


async def ask_adk(name: str, threshold: float, evaluate: Callable[..., Any], evidence: Evidence) -> Verdict:
    case = evidence.case.model_copy(deep=True)  # the evaluator is free to change what it is given
    arguments = invocations(case, evidence.transcript), case.conversation, case.conversation_scenario
    try:
        result = await asyncio.to_thread(evaluate, *arguments)  # an async function only makes its coroutine there
        result = await result if inspect.isawaitable(result) else result
    except (Exception, SystemExit) as error:  # the user's own code, or Vertex AI's
        raise Undecided("criterion", f"{name} raised {error!r}") from error
    if not isinstance(result, EvaluationResult):
        raise Undecided("criterion", f"{name} returned {type(result).__name__}, not an EvaluationResult")
    score, status = result.overall_score, _STATUS.get(result.overall_eval_status)
    if status is None or (score is not None and not math.isfinite(score)):
        why = _reasons(result.overall_rubric_scores, *(each.rubric_scores for each in result.per_invocation_results))
        raise Undecided("criterion", f"{name} did not evaluate this conversation. {why}".strip())

    findings = [
        Finding(score=each.score, turn=turn, reason=_reasons(each.rubric_scores))
        for turn, each in enumerate(result.per_invocation_results, 1)
        if each.score is not None and math.isfinite(each.score)
    ]
    if not findings and score is not None and result.overall_rubric_scores:
        findings = [Finding(score=score, reason=_reasons(result.overall_rubric_scores))]
    # Nothing declares a metric's direction, but its own verdict shows it.
    lower = score is not None and score != threshold and (score > threshold) != (status == "passed")
    gate = None if status == "informational" else threshold
    return Verdict(name=name, status=status, score=score, threshold=gate, lower_is_better=lower, findings=findings)


def _reasons(*scored: list[RubricScore] | None) -> str:
    return " ".join(dict.fromkeys(each.rationale for scores in scored for each in scores or [] if each.rationale))
