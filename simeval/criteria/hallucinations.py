"""`hallucinations_v1`: the share of the agent's sentences that its context supports."""

import re
from itertools import groupby
from statistics import fmean

from simeval.core.case import Case
from simeval.core.narration import quoted
from simeval.core.transcript import AgentSaid, Transcript
from simeval.core.verdict import Finding
from simeval.criteria.base import Evidence, Judged
from simeval.criteria.judge_prompt import Question

_SENTENCE_END = re.compile(
    r"(?<=[^\d\s][.!?])(?<!\b[A-Z][a-z]\.)(?<!\b[A-Za-z]\.)\s+|(?<=\d[.!?])\s+(?=[A-Z])|(?<=[。！？])|\n+"
)
_SCOPE = (
    "About sentences of the agent's. One is grounded if the agent's instructions, the user or an earlier tool answer "
    "supports all that it claims, or if it claims nothing (a greeting, a question, an offer)"
)


class Hallucinations(Judged):
    evaluate_intermediate_nl_responses: bool = False

    def questions(self, case: Case, transcript: Transcript) -> list[Question]:
        return [
            Question(
                f"step_{reply.number}_{index}",
                f"This sentence of step {reply.number} is grounded: {quoted(sentence)}",
                reply.turn,
                _SCOPE,
            )
            for reply in self._replies(transcript)
            for index, sentence in enumerate(_sentences(reply.text), 1)
        ]

    async def examine(self, evidence: Evidence) -> list[Finding]:
        """One finding a turn: the mean over its replies of the mean over their sentences, as in ADK."""
        answers = iter(await super().examine(evidence))
        findings = []
        for turn, replies in groupby(self._replies(evidence.transcript), key=lambda reply: reply.turn):
            judged = [(reply, {sentence: next(answers) for sentence in _sentences(reply.text)}) for reply in replies]
            doubts = [(reply, s, answer) for reply, each in judged for s, answer in each.items() if answer.score != 1]
            if undecided := next((answer for *_, answer in doubts if answer.score is None), None):
                findings.append(Finding(score=None, turn=turn, reason=undecided.reason))
                continue
            score = fmean(fmean(answer.score or 0 for answer in each.values()) for _, each in judged)
            reason = " ".join(f'"{sentence}" {answer.reason}' for _, sentence, answer in doubts)
            findings.append(
                Finding(score=score, turn=turn, reason=reason, steps=sorted({r.number for r, *_ in doubts}))
            )
        return findings

    def _replies(self, transcript: Transcript) -> list[AgentSaid]:
        every_reply = self.evaluate_intermediate_nl_responses or self.include_intermediate_responses_in_final
        return [
            reply
            for turn in transcript.turn_numbers
            for reply in transcript.replies_in(turn)
            if (every_reply or reply is transcript.final_reply(turn)) and _sentences(reply.text)
        ]


def _sentences(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in _SENTENCE_END.split(text) if re.search(r"\w", part)))
