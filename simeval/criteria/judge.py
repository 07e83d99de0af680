"""The one judge: yes-or-no questions about numbered steps, answered in a schema and settled by vote."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from simeval.core.config.models import JudgeOptions
from simeval.core.errors import Undecided
from simeval.core.transcript import Transcript
from simeval.core.verdict import Finding
from simeval.criteria.judge_prompt import Answer, Question, Request, requests_for
from simeval.criteria.voting import outcome, votes_needed
from simeval.models.trial_models import TrialModels


class Judge:
    """Judges one transcript. Questions that criteria ask at the same moment share requests where they can."""

    def __init__(self, transcript: Transcript, models: TrialModels) -> None:
        self._transcript, self._models = transcript, models
        self._waiting: list[tuple[Question, JudgeOptions]] = []
        self._round: asyncio.Task[dict[Question, Finding]] | None = None
        self._limits: dict[tuple[str, int], asyncio.Semaphore] = {}

    async def decide(self, questions: list[Question], options: JudgeOptions) -> list[Finding]:
        self._waiting += [(question, options) for question in questions]
        # The task starts only after the other criteria have had their turn to add questions.
        self._round = self._round or asyncio.create_task(self._ask_all())
        findings = await self._round
        return [findings[question] for question in questions]

    async def _ask_all(self) -> dict[Question, Finding]:
        waiting, self._waiting, self._round = self._waiting, [], None
        settled = await asyncio.gather(*map(self._settle, requests_for(self._transcript, waiting)))
        return {question: finding for findings in settled for question, finding in findings.items()}

    async def _settle(self, request: Request) -> dict[Question, Finding]:
        options, samples = request.options, request.options.num_samples
        failures: list[Undecided] = []

        async def sample(number: int) -> dict[str, Answer] | None:
            try:
                async with self._limit(options):
                    return await self._models.ask("judge", options.choice, request.prompt(number))
            except Undecided as failure:  # a vote not cast: the result stands only if it couldn't have changed it
                failures.append(failure)
                return None

        ballots: list[dict[str, Answer]] = []
        used, wave = 0, samples // 2 + 1
        while wave:
            cast = [ballot for ballot in await asyncio.gather(*map(sample, range(used, used + wave))) if ballot]
            ballots += cast
            used += wave
            needed = max(votes_needed([ballot[key].yes for ballot in ballots], samples) for key in request.questions)
            wave = min(needed, samples - used) if cast else 0
        return {
            question: _finding(question, [ballot[key] for ballot in ballots], samples, failures)
            for key, question in request.questions.items()
        }

    def _limit(self, options: JudgeOptions) -> AbstractAsyncContextManager[Any]:
        if not (limit := options.parallelism_limit):
            return nullcontext()
        return self._limits.setdefault((options.judge_model, limit), asyncio.Semaphore(limit))


def _finding(question: Question, answers: list[Answer], samples: int, failures: list[Undecided]) -> Finding:
    votes = [answer.yes for answer in answers]
    finding = Finding(score=None, subject=question.id, turn=question.turn, statement=question.statement, votes=votes)
    if (result := outcome(votes, samples)) is None:
        return finding.model_copy(update={"reason": str(failures[0])})
    agreeing = next(answer for answer in answers if answer.yes == result)
    return finding.model_copy(update={"score": float(result), "reason": agreeing.reason, "steps": agreeing.steps})
