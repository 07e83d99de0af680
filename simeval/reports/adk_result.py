"""ADK's `EvalSetResult` file, which `adk web` lists and shows. It is written a trial at a time."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, TextIO

from simeval.core.adk_form import Data, invocation_data
from simeval.core.repeats import adk_status, turn_scores
from simeval.core.runs import Run
from simeval.core.verdict import CaseResult, Finding, Trial, Verdict, meets

_EXPECTED_KEYS = ("invocation_id", "user_content", "final_response", "intermediate_data")


def result_name(run: Run, app_name: str, eval_set_id: str) -> str:
    """The same for a resumed run, which so replaces its earlier file. An id may be a path, or any other text."""
    if not re.fullmatch(r"[\w.-]+", eval_set_id) or len(eval_set_id.encode()) > 100:
        digest = hashlib.sha256(eval_set_id.encode()).hexdigest()[:8]
        eval_set_id = f"{re.sub(r'[^A-Za-z0-9]+', '_', eval_set_id)[-60:]}_{digest}"
    return f"{app_name}_{eval_set_id}_{run.header.started.timestamp()}"


def write_result(file: TextIO, run: Run, name: str, cases: list[CaseResult]) -> None:
    """`cases` are those of one evalset."""
    head = {
        "eval_set_result_id": name,
        "eval_set_result_name": name,
        "eval_set_id": cases[0].eval_set_id,
        "creation_timestamp": run.header.started.timestamp(),
    }
    file.write(json.dumps(head).removesuffix("}"))
    _write_list(file, "eval_case_results", (_trial(run, trial) for case in cases for trial in case.trials))
    if any(len(case.trials) > 1 for case in cases):
        _write_list(file, "multi_run_case_summaries", map(_summary, cases))
    file.write("}\n")


def _write_list(file: TextIO, key: str, items: Iterable[Data]) -> None:
    file.write(f', "{key}": [')
    for index, item in enumerate(items):
        file.write(f"{',' if index else ''}\n{json.dumps(item, ensure_ascii=False)}")
    file.write("\n]")


def _trial(run: Run, trial: Trial) -> Data:
    key, transcript = trial.key, run.transcript(trial.key)
    spec = run.case_specs[key.eval_set_id, key.eval_id]
    expected = {
        turn: {name: scripted[name] for name in _EXPECTED_KEYS if name in scripted}
        for turn, scripted in enumerate(spec.get("conversation", []), 1)
    }
    verdicts = [(verdict, turn_scores(verdict)) for verdict in trial.verdicts if verdict.status != "not_applicable"]
    turns = [
        {
            "actual_invocation": invocation_data(transcript, turn),
            "expected_invocation": expected.get(turn),
            "eval_metric_results": [_in_turn(each, turn, scores[turn]) for each, scores in verdicts if turn in scores],
        }
        for turn in transcript.turn_numbers
    ]
    return {
        "eval_set_id": key.eval_set_id,
        "eval_id": key.eval_id,
        "final_eval_status": adk_status(trial.status).value,
        "overall_eval_metric_results": [_overall(verdict) for verdict, _ in verdicts],
        "eval_metric_result_per_invocation": turns,
        "session_id": f"simeval-{run.id}-{key.repeat + 1}",
        "user_id": spec.get("session_input", {}).get("user_id", "test_user_id"),
        "repetition_index": key.repeat,
    }


def _overall(verdict: Verdict) -> Data:
    return _metric(verdict, verdict.score, verdict.status, [each for each in verdict.findings if each.turn is None])


def _in_turn(verdict: Verdict, turn: int, score: float | None) -> Data:
    if verdict.threshold is None or score is None:
        status = "informational" if verdict.threshold is None else "error"
    else:
        status = "passed" if meets(score, verdict.threshold, verdict.lower_is_better) else "failed"
    return _metric(verdict, score, status, [finding for finding in verdict.findings if finding.turn == turn])


def _metric(verdict: Verdict, score: float | None, status: str, findings: list[Finding]) -> Data:
    result: dict[str, Any] = {"metric_name": verdict.name, "score": score, "eval_status": adk_status(status).value}
    if verdict.threshold is not None:
        result["threshold"] = verdict.threshold
    if reasons := [finding for finding in findings if finding.reason]:
        scores = [{"rubric_id": f.subject or verdict.name, "rationale": f.reason, "score": f.score} for f in reasons]
        result["details"] = {"rubric_scores": scores}
    return result


def _summary(case: CaseResult) -> Data:
    counts = Counter(trial.status for trial in case.trials)
    decided = counts["passed"] + counts["failed"]
    criteria = {verdict.name for trial in case.trials for verdict in trial.verdicts}
    verdicts = [verdict for verdict in case.verdicts if verdict.status != "not_applicable"]
    return {
        "eval_set_id": case.eval_set_id,
        "eval_id": case.eval_id,
        "final_eval_status": adk_status(case.status).value,
        "num_runs": len(case.trials),
        "passed_runs": counts["passed"],
        "failed_runs": counts["failed"],
        "not_evaluated_runs": len(case.trials) - decided,
        "pass_rate": counts["passed"] / decided if decided else None,
        "overall_eval_metric_results": [_overall(verdict) for verdict in verdicts if verdict.name in criteria],
        "cross_run_results": [
            {"name": v.name, "value": v.score, "threshold": v.threshold, "status": adk_status(v.status).value}
            for v in verdicts
            if v.name not in criteria
        ],
    }
