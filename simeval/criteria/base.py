"""The protocol: a criterion is its options, and one method that examines a transcript."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field, field_validator

from simeval.core.case import Case
from simeval.core.config import Config
from simeval.core.config.base import Fraction, ModelChoice, Settings
from simeval.core.config.models import JudgeOptions
from simeval.core.diagnostics import Mistake, Place
from simeval.core.transcript import Transcript
from simeval.core.verdict import Finding, Verdict, VerdictStatus, meets
from simeval.criteria.judge import Judge
from simeval.criteria.judge_prompt import Question
from simeval.models.trial_models import TrialModels


@dataclass(frozen=True)
class Evidence:
    case: Case
    transcript: Transcript
    judge: Judge
    models: TrialModels


class Criterion(Settings, ABC):
    threshold: Fraction
    include_intermediate_responses_in_final: bool = False

    lower_is_better: ClassVar[bool] = False
    needs: ClassVar[str] = ""
    """What a case must have for this to apply, in words for a diagnostic."""

    @field_validator("threshold", mode="before")
    @classmethod
    def _is_no_switch(cls, threshold: Any) -> Any:
        if isinstance(threshold, bool):  # false would be 0, which anything meets
            raise Mistake("A threshold is a number.", "Write one, or remove the criterion to switch it off.")
        return threshold

    @abstractmethod
    async def examine(self, evidence: Evidence) -> list[Finding]:
        """Everything that was looked at, with a score of None for what could not be decided."""

    def applies_to(self, case: Case) -> bool:
        return True

    @property
    def gates(self) -> bool:
        """Whether it can fail a trial, rather than only report a figure."""
        return True

    def models(self) -> Iterable[ModelChoice]:
        return ()

    def planned_questions(self, case: Case, transcript: Transcript) -> list[tuple[Question, JudgeOptions]]:
        """What it would ask the judge about such a transcript, for estimates."""
        return []

    def join(self, name: str, config: Config) -> None:
        """Take from the rest of the config what its own options leave open."""

    def check_setup(self, config: Config, place: Place) -> None:
        """Report what would keep it from working under this config."""

    def check_credentials(self) -> None:
        """Raise SetupError if it uses a service, other than its models, that can't be reached."""

    def summarize(self, scores: list[float]) -> float:
        return sum(scores) / len(scores)

    async def verdict(self, name: str, evidence: Evidence) -> Verdict:
        findings = await self.examine(evidence)
        findings = findings or [Finding(score=None, reason="criterion: the conversation gave it nothing to score")]
        scores = [finding.score for finding in findings if finding.score is not None]
        score = self.summarize(scores) if len(scores) == len(findings) else None
        status: VerdictStatus
        if not self.gates:
            status = "informational"
        elif score is None:
            status = "error"
        else:
            status = "passed" if meets(score, self.threshold, self.lower_is_better) else "failed"
        threshold = self.threshold if self.gates else None
        return Verdict(
            name=name,
            status=status,
            score=score,
            threshold=threshold,
            lower_is_better=self.lower_is_better,
            is_mean=type(self).summarize is Criterion.summarize,
            findings=findings,
        )


class Judged(Criterion):
    """A criterion that puts yes-or-no questions to the judge."""

    judge_model_options: JudgeOptions = Field(default_factory=JudgeOptions)

    def join(self, name: str, config: Config) -> None:
        """A criterion that names its own judge takes only the sampling: the rest belongs to another model."""
        own, shared = self.judge_model_options, config.judge_model_options
        elsewhere = own.base_url or ("judge_model" in own.model_fields_set and own.judge_model != shared.judge_model)
        open_keys = shared.model_fields_set - own.model_fields_set
        taken = open_keys & {"judge_model", "num_samples", "parallelism_limit"} if elsewhere else open_keys
        self.judge_model_options = own.model_copy(update={key: getattr(shared, key) for key in taken})

    @abstractmethod
    def questions(self, case: Case, transcript: Transcript) -> list[Question]: ...

    async def examine(self, evidence: Evidence) -> list[Finding]:
        return await evidence.judge.decide(self.questions(evidence.case, evidence.transcript), self.judge_model_options)

    def models(self) -> Iterable[ModelChoice]:
        return [self.judge_model_options.choice]

    def planned_questions(self, case: Case, transcript: Transcript) -> list[tuple[Question, JudgeOptions]]:
        return [(question, self.judge_model_options) for question in self.questions(case, transcript)]


def reply_scope(transcript: Transcript, turn: int, *, every_reply: bool) -> str:
    """Tells the judge which of the agent's words a question is about."""
    final = transcript.final_reply(turn)
    replies = transcript.replies_in(turn) if every_reply or not final else [final]
    if not replies:
        return f"About the agent's reply in turn {turn}, where it said nothing"
    return f"About the agent's reply in turn {turn} (step {', '.join(str(reply.number) for reply in replies)})"
