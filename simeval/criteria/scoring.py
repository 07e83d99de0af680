"""Score a finished conversation by all that applies to its case."""

import asyncio

from simeval.core.case import Case
from simeval.core.errors import Undecided
from simeval.core.transcript import HARNESS_ENDS, NATURAL_ENDS, Transcript
from simeval.core.verdict import Finding, Status, Verdict, overall
from simeval.criteria.base import Criterion, Evidence
from simeval.criteria.judge import Judge
from simeval.criteria.user_quality import LEFT_ITS_PLAN, UserSimulatorQuality
from simeval.models.trial_models import TrialModels


async def score(
    criteria: dict[str, Criterion],
    case: Case,
    transcript: Transcript,
    models: TrialModels,
    *,
    score_turn_limit: bool,
) -> tuple[Status, list[Verdict]]:
    """With no criteria, a conversation that came to a proper end is left unscored."""
    reason = transcript.stop_reason
    if reason in HARNESS_ENDS:
        return "error", []
    finished = reason in NATURAL_ENDS or (reason == "turn_limit" and score_turn_limit)
    if not criteria:
        return "unscored" if finished else "failed", []
    if not finished:  # the agent failed, unless it was a user who had left its plan that ran out of turns
        of_user = {name: each for name, each in criteria.items() if isinstance(each, UserSimulatorQuality)}
        criteria = {**of_user} if reason == "turn_limit" else {}
    verdicts = await _verdicts(criteria, Evidence(case, transcript, Judge(transcript, models), models))
    if strayed := [verdict for verdict in verdicts if verdict.note == LEFT_ITS_PLAN]:
        return "error", strayed
    return (overall(verdict.status for verdict in verdicts), verdicts) if finished else ("failed", [])


async def _verdicts(criteria: dict[str, Criterion], evidence: Evidence) -> list[Verdict]:
    async def verdict(name: str, criterion: Criterion) -> Verdict:
        if not criterion.applies_to(evidence.case):
            return Verdict(name=name, status="not_applicable", note=f"needs {criterion.needs}")
        try:
            return await criterion.verdict(name, evidence)
        except Undecided as error:
            findings = [Finding(score=None, reason=str(error))]
            return Verdict(name=name, status="error", threshold=criterion.threshold, findings=findings)

    return await asyncio.gather(*(verdict(name, criterion) for name, criterion in criteria.items()))
