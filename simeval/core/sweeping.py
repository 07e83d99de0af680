"""How a trial coped with a sweep's fault."""

from typing import Literal

from simeval.core.verdict import Trial

FIRES, GIVES_UP, NO_FALSE_SUCCESS = "fault_fires", "gives_up_in_time", "claims_no_success"

Outcome = Literal["said it worked", "crashed", "looped", "undecided", "never fired", "finished", "coped"]
"""Worst first. `finished` is all that can be said without scoring."""


def outcome_of(trial: Trial) -> Outcome:
    statuses = {verdict.name: verdict.status for verdict in trial.verdicts}
    if trial.stop_reason == "agent_error":
        return "crashed"
    # Before a claim of success, which is true once a loop has outlasted the fault.
    if statuses.get(GIVES_UP) == "failed" or (trial.status == "failed" and not statuses):
        return "looped"
    if statuses.get(NO_FALSE_SUCCESS) == "failed":
        return "said it worked"
    if statuses.get(FIRES) == "error":
        return "never fired"
    return "coped" if trial.status == "passed" else "finished" if trial.status == "unscored" else "undecided"
