"""Ask the judge a labelled question, and keep every vote, where a run would stop once the result was settled."""

import asyncio
from dataclasses import dataclass, field

from simeval.core.config.models import JudgeOptions
from simeval.core.errors import Undecided
from simeval.core.transcript import Transcript
from simeval.criteria.judge_prompt import Answer, Question, Request, requests_for
from simeval.criteria.voting import outcome
from simeval.models.trial_models import TrialModels


@dataclass
class Ruling:
    conversation: str
    rubric: str
    question: Question
    options: JudgeOptions
    label: bool
    note: str = ""
    answers: list[Answer] = field(default_factory=list)
    failure: str = "it was not asked"
    """Why a vote is missing, if one is."""

    @property
    def votes(self) -> list[bool]:
        return [answer.yes for answer in self.answers]

    @property
    def verdict(self) -> bool | None:
        return outcome(self.votes, self.options.num_samples)

    @property
    def deciding_answer(self) -> Answer | None:
        return next((answer for answer in self.answers if answer.yes == self.verdict), None)


async def cast_votes(transcript: Transcript, rulings: list[Ruling], models: TrialModels) -> None:
    by_question = {ruling.question: ruling for ruling in rulings}

    async def ballot(request: Request, number: int) -> dict[str, Answer] | Undecided:
        try:
            return await models.ask("judge", request.options.choice, request.prompt(number))
        except Undecided as failure:
            return failure

    for request in requests_for(transcript, ((ruling.question, ruling.options) for ruling in rulings)):
        samples = range(request.options.num_samples)
        at_once = request.options.parallelism_limit or len(samples)
        for start in samples[::at_once]:
            for cast in await asyncio.gather(*(ballot(request, each) for each in samples[start : start + at_once])):
                for key, question in request.questions.items():
                    if isinstance(cast, Undecided):
                        by_question[question].failure = str(cast)
                    else:
                        by_question[question].answers.append(cast[key])
