"""What people made of a run, kept beside it in `reviews.jsonl`. Of two lines about one thing, the later counts."""

import hashlib
import json
import os
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import Field, TypeAdapter

from simeval.core.errors import SetupError
from simeval.core.runs import Run
from simeval.core.secrets import redact
from simeval.core.transcript import Stored
from simeval.core.verdict import Finding, TrialKey, Verdict, meets

FORMAT_VERSION = 1
FILE_NAME = "reviews.jsonl"
Rating = Annotated[int, Field(ge=1, le=5)]


class _Review(Stored):
    format_version: int = FORMAT_VERSION
    trial: TrialKey
    conversation: str = ""
    """Marks the conversation that was reviewed, since `--resume` may play a trial again."""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    note: str = Field(default="", max_length=10_000)


class VerdictReview(_Review):
    kind: Literal["verdict"] = "verdict"
    criterion: str
    finding: int | None = None
    """Its index among the verdict's findings, or None for a verdict that has none."""
    should_pass: bool | None
    """The person's own answer: the verdict's where they agree, and its opposite where not. None takes it back."""

    @property
    def about(self) -> tuple[object, ...]:
        return self.trial, self.criterion, self.finding

    @property
    def withdrawn(self) -> bool:
        return self.should_pass is None


class CallReview(_Review):
    kind: Literal["call"] = "call"
    approved: bool | None
    """None takes the review back."""
    naturalness: Rating | None = None
    pace: Rating | None = None
    interruptions: Rating | None = None

    @property
    def about(self) -> tuple[object, ...]:
        return (self.trial,)

    @property
    def withdrawn(self) -> bool:
        return self.approved is None


Review = VerdictReview | CallReview


def passes(verdict: Verdict, finding: Finding | None) -> bool | None:
    """The outcome that a person can agree or disagree with. None where nothing was decided."""
    if finding is None:
        return {"passed": True, "failed": False}.get(verdict.status)
    if finding.score is None or verdict.threshold is None:
        return None
    return bool(finding.score) if finding.votes else meets(finding.score, verdict.threshold, verdict.lower_is_better)


def parse_review(text: bytes) -> Review:
    return _adapter().validate_json(text)


def read_reviews(run: Run) -> list[Review]:
    """Those that stand: not replaced, not taken back, and about a conversation that the run still holds."""
    path = run.folder / FILE_NAME
    latest = {}
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1] if path.exists() else [], 1):
        try:
            if json.loads(line)["format_version"] > FORMAT_VERSION:
                raise SetupError(f"{path} was written by a newer simeval. Upgrade to read it.")
            review = parse_review(line)
        except (ValueError, LookupError, TypeError) as error:
            raise SetupError(f"{path}:{number} is not a review. Mend or remove that line.") from error
        latest[review.about] = review
    standing = [review for review in latest.values() if not review.withdrawn and review.trial in run.trials]
    marks = {key: _mark(run, key) for key in {review.trial for review in standing}}
    return [review for review in standing if review.conversation == marks[review.trial]]


def add_review(run: Run, review: Review) -> None:
    _check_subject(run, review)
    stamp = {"format_version": FORMAT_VERSION, "conversation": _mark(run, review.trial)}
    line = redact(review.model_copy(update=stamp).model_dump_json())
    with FileLock(run.folder / ".reviews.lock"), (run.folder / FILE_NAME).open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # whatever a kill or a full disk cut short
        file.write(line.encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())  # unlike a trial, it can't be played again


def _check_subject(run: Run, review: Review) -> None:
    if not (trial := run.trials.get(review.trial)):
        raise SetupError(f"Run {run.id} has no trial {review.trial}.")
    if isinstance(review, VerdictReview):
        verdict = next((each for each in trial.verdicts if each.name == review.criterion), None)
        if not verdict or _outcomes(verdict).get(review.finding) is None:
            raise SetupError(f"{review.trial} has no such decided verdict under {review.criterion}.")


def _outcomes(verdict: Verdict) -> dict[int | None, bool | None]:
    if not verdict.findings:
        return {None: passes(verdict, None)}
    return {index: passes(verdict, finding) for index, finding in enumerate(verdict.findings)}


def _mark(run: Run, key: TrialKey) -> str:
    timeline = [(step.kind, step.at) for step in run.transcript(key).steps]
    return hashlib.sha256(json.dumps(timeline).encode()).hexdigest()[:12]


@cache
def _adapter() -> TypeAdapter[Review]:
    return TypeAdapter(Annotated[Review, Field(discriminator="kind")])
