"""What the criteria made of a trial, and what the trials make of a case."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from simeval.core.transcript import HARNESS_ENDS, StopReason, Stored

Status = Literal["passed", "failed", "error", "unscored"]
VerdictStatus = Literal["passed", "failed", "error", "not_applicable", "informational"]


class Finding(Stored):
    """One thing that a criterion looked at: a rubric, a turn, a check. Without a score, it could not be decided."""

    score: float | None
    subject: str = ""
    turn: int | None = None
    reason: str = ""
    steps: list[int] = []
    votes: list[bool] = []
    statement: str | None = None
    """What the judge was asked."""
    expected: str | None = None
    actual: str | None = None


class Verdict(Stored):
    name: str
    status: VerdictStatus
    score: float | None = None
    threshold: float | None = None
    lower_is_better: bool = False
    is_mean: bool = True
    """False for a worst, a percentile or a total, whose turns can't be pooled with those of other trials."""
    findings: list[Finding] = []
    note: str = ""

    @property
    def shortfalls(self) -> list[Finding]:
        """The findings that explain a failure or an error."""
        if self.status not in ("failed", "error") or self.threshold is None:
            return []
        if undecided := [finding for finding in self.findings if finding.score is None]:
            return undecided
        limit, lower = self.threshold, self.lower_is_better
        return [f for f in self.findings if f.score is not None and not meets(f.score, limit, lower)] or self.findings


class Usage(Stored):
    requests: int = 0
    replayed: int = 0
    retries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        total = {name: value + getattr(other, name) for name, value in self if name != "cost"}
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(**total, cost=sum(costs) if costs else None)


class TrialKey(NamedTuple):
    eval_set_id: str
    eval_id: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.eval_set_id}:{self.eval_id}#{self.repeat + 1}"


class Trial(Stored):
    """A case, run once. Its transcript is stored beside it and read on demand."""

    key: TrialKey
    status: Status
    stop_reason: StopReason
    stop_detail: str = ""
    verdicts: list[Verdict] = []
    seconds: float = 0
    usage: dict[str, Usage] = {}
    """By role."""
    blocked_by: dict[str, float] = {}
    """Seconds for which each of its tools held up every other trial."""

    @property
    def played_to_the_end(self) -> bool:
        return self.stop_reason not in HARNESS_ENDS

    @property
    def failed_unscored(self) -> bool:
        """The agent crashed, or ran out of turns or time."""
        return self.status == "failed" and not self.verdicts


class CaseResult(Stored):
    eval_set_id: str
    eval_id: str
    status: Status
    trials: list[Trial]
    verdicts: list[Verdict] = []
    """Over all trials: each criterion, then each of `cross_run_criteria`."""
    note: str = ""

    @property
    def flaky(self) -> bool:
        return {"passed", "failed"} <= {trial.status for trial in self.trials}


def meets(score: float, threshold: float, lower_is_better: bool = False) -> bool:
    return score <= threshold if lower_is_better else score >= threshold


def overall(statuses: Iterable[str]) -> Status:
    """Green means checked: nothing missed, nothing undecided, and at least one thing passed."""
    seen = set(statuses)
    if "failed" in seen:
        return "failed"
    return "passed" if "passed" in seen and "error" not in seen else "error"
