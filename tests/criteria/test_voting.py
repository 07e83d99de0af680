"""Stopping early never changes a verdict."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from simeval.core.config.models import JudgeOptions
from simeval.core.transcript import Effort, Transcript, UserSaid
from simeval.criteria.judge import Judge
from simeval.criteria.judge_prompt import Question

TRANSCRIPT = Transcript(steps=[UserSaid(number=1, turn=1, text="Hello.")], turns=[Effort()])


class Ballots:
    """Stands in for the model: each sample has a vote ready for each rubric."""

    def __init__(self, table):
        self.table, self.asked = table, []

    async def ask(self, role, choice, prompt):
        self.asked.append(prompt.sample)
        votes = zip(prompt.schema["properties"], self.table[prompt.sample], strict=True)
        return prompt.read({key: {"steps": [], "verdict": "yes" if vote else "no"} for key, vote in votes})


def rows_of(width):
    return st.lists(st.lists(st.booleans(), min_size=width, max_size=width), min_size=1, max_size=9)


@given(st.integers(1, 4).flatmap(rows_of))
def test_the_verdict_is_that_of_the_full_vote_and_no_sample_is_wasted(table):
    samples, by_rubric = len(table), [*zip(*table, strict=True)]
    questions = [Question(f"rubric_{number}", "It holds.") for number in range(len(by_rubric))]
    ballots = Ballots(table)
    findings = asyncio.run(Judge(TRANSCRIPT, ballots).decide(questions, JudgeOptions(num_samples=samples)))
    assert [finding.score for finding in findings] == [float(2 * sum(votes) > samples) for votes in by_rubric]

    def is_settled(cast):
        return all((2 * sum(v[:cast]) > samples) == (2 * (sum(v[:cast]) + samples - cast) > samples) for v in by_rubric)

    fewest = next(cast for cast in range(samples // 2 + 1, samples + 1) if is_settled(cast))
    assert sorted(ballots.asked) == [*range(fewest)]
