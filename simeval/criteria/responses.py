"""Compare the agent's replies with the script's references."""

from collections.abc import Iterator

from google.adk.evaluation.eval_case import IntermediateData, InvocationEvents
from google.genai.types import Content

from simeval.core.case import Case, ScriptedTurn, text_of
from simeval.core.config import Config
from simeval.core.diagnostics import Place
from simeval.core.narration import quoted
from simeval.core.transcript import Transcript
from simeval.core.verdict import Finding
from simeval.criteria.base import Criterion, Evidence, Judged, reply_scope
from simeval.criteria.judge_prompt import Question
from simeval.criteria.rouge import rouge1

_AGREES = (
    "The reply gives all the key facts of the reference answer, with the same values, and contradicts none of them. "
    "Wording, format and extra detail don't matter."
)


class _NeedsReferences(Criterion):
    needs = "a scripted turn with a final_response"

    def applies_to(self, case: Case) -> bool:
        return any(_with_references(case))


class ResponseMatch(_NeedsReferences):
    def check_setup(self, config: Config, place: Place) -> None:
        if self.include_intermediate_responses_in_final:
            fix = "Remove it, or use final_response_match_v2."
            place.at("include_intermediate_responses_in_final").warn("As in ADK, only final replies are compared.", fix)

    async def examine(self, evidence: Evidence) -> list[Finding]:
        findings = []
        for turn, scripted in _with_references(evidence.case):
            reply = evidence.transcript.final_reply(turn)
            actual, expected = reply.text if reply else "", text_of(scripted.final_response)
            steps = [reply.number] if reply else []
            findings.append(
                Finding(score=rouge1(actual, expected), turn=turn, steps=steps, expected=expected, actual=actual)
            )
        return findings


class JudgedResponseMatch(_NeedsReferences, Judged):
    def questions(self, case: Case, transcript: Transcript) -> list[Question]:
        every_reply = self.include_intermediate_responses_in_final
        return [
            Question(
                "matches_reference",
                _AGREES,
                turn,
                reply_scope(transcript, turn, every_reply=every_reply),
                f"The reference answer for turn {turn}: {quoted(self._reference(scripted))}",
            )
            for turn, scripted in _with_references(case)
        ]

    async def examine(self, evidence: Evidence) -> list[Finding]:
        findings = await super().examine(evidence)
        for finding, (turn, scripted) in zip(findings, _with_references(evidence.case), strict=True):
            reply = evidence.transcript.final_reply(turn)
            finding.expected, finding.actual = self._reference(scripted), reply.text if reply else ""
        return findings

    def _reference(self, turn: ScriptedTurn) -> str:
        earlier: list[Content | None] = []
        if self.include_intermediate_responses_in_final:
            if isinstance(data := turn.intermediate_data, IntermediateData):
                earlier = [Content(parts=parts) for _, parts in data.intermediate_responses]
            elif isinstance(data, InvocationEvents):
                earlier = [event.content for event in data.invocation_events]
        return "\n".join(filter(None, map(text_of, [*earlier, turn.final_response])))


def _with_references(case: Case) -> Iterator[tuple[int, ScriptedTurn]]:
    return ((number, turn) for number, turn in enumerate(case.script, 1) if turn.final_response is not None)
