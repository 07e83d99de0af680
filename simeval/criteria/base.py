"""The protocol: a criterion is its options, and one method that examines a transcript."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from simeval.core.case import Case
from simeval.core.config import Config
from simeval.core.config.base import Fraction, ModelChoice, Settings
from simeval.core.config.models import JudgeOptions
from simeval.core.diagnostics import Place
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
            findings=findings,
        )


class Judged(Criterion):
    """A criterion that puts yes-or-no questions to the judge."""

    judge_model_options: JudgeOptions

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
