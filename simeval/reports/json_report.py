"""`--json`: every case, trial and verdict, for other programs."""

import json
from pathlib import Path
from typing import Any

from simeval.core.runs import FORMAT_VERSION, Run
from simeval.core.verdict import CaseResult, Trial
from simeval.core.writing import write_text
from simeval.reports.statistics import suite_pass_rate


def write(run: Run, path: Path) -> None:
    rate = suite_pass_rate(run.cases)
    report = {
        "format_version": FORMAT_VERSION,
        "run": str(run.folder),
        "seed": run.header.seed,
        "replay": run.header.replay,
        "stopped_early": run.ending and run.ending.stopped_early,
        "pass_rate": rate and rate._asdict(),
        "usage": {role: usage.model_dump() for role, usage in run.usage.items()},
        "cases": [_case(case) for case in run.cases],
    }
    write_text(path, json.dumps(report, ensure_ascii=False) + "\n")


def _case(case: CaseResult) -> dict[str, Any]:
    return case.model_dump(include={"eval_set_id", "eval_id", "status", "note"}) | {
        "flaky": case.flaky,
        "criteria": [verdict.model_dump(exclude={"findings"}) for verdict in case.verdicts],
        "trials": [_trial(trial) for trial in case.trials],
    }


def _trial(trial: Trial) -> dict[str, Any]:
    fields = trial.model_dump(include={"status", "stop_reason", "stop_detail", "seconds"})
    return fields | {"criteria": [verdict.model_dump() for verdict in trial.verdicts]}
