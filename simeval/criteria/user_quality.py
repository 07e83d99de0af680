"""`per_turn_user_simulator_quality_v1`: did the simulated user keep to its plan? If not, the trial proves nothing."""

from simeval.core.case import Case
from simeval.core.narration import quoted
from simeval.core.personas import describe_persona, persona_of
from simeval.core.transcript import Transcript, UserSaid
from simeval.core.verdict import Finding, Verdict
from simeval.criteria.base import Evidence, Judged
from simeval.criteria.judge_prompt import Question

LEFT_ITS_PLAN = "simulated user: it left its plan, so this trial says nothing about the agent"
_FOLLOWS = (
    "The user's message in step {step} keeps to the plan and persona, fits what came before, and invents no fact."
)
_STOPS = "The user was right to stop here: the plan was complete, or the agent could not take it further."


class UserSimulatorQuality(Judged):
    stop_signal: str = "</finished>"
    """Accepted for ADK's sake. The judge is told that the user stopped, and never sees the signal."""

    needs = "a conversation_scenario"

    def applies_to(self, case: Case) -> bool:
        return case.conversation_scenario is not None

    def questions(self, case: Case, transcript: Transcript) -> list[Question]:
        assert case.conversation_scenario
        context = f"The user's plan: {quoted(case.conversation_scenario.conversation_plan)}"
        if persona := persona_of(case.conversation_scenario):
            violations = [rule for behavior in persona.behaviors for rule in behavior.violation_rubrics]
            context += f"\nThe user's persona: {quoted(describe_persona(persona))}"
            context += f"\nThese break the persona: {quoted(violations)}" if violations else ""
        # What else the user says in a turn of a call, such as an interruption, comes from the config.
        opening = {step.turn: step.number for step in reversed(transcript.steps) if isinstance(step, UserSaid)}
        questions = [
            Question("follows_plan", _FOLLOWS.format(step=step), turn, "About the user", context)
            for turn, step in sorted(opening.items())
            if turn > 1
        ]
        if transcript.stop_reason == "user_finished":
            questions.append(Question("stops_in_time", _STOPS, len(transcript.turns), "About the user", context))
        return questions

    async def examine(self, evidence: Evidence) -> list[Finding]:
        findings = [Finding(score=1, subject="follows_plan", turn=1, reason="The starting prompt is fixed.")]
        findings += await super().examine(evidence)
        stop = findings.pop() if findings[-1].subject == "stops_in_time" else None
        if stop and stop.score != 1 and findings[-1].score is not None:
            findings[-1] = stop  # as in ADK, a wrong stop takes the place of the last turn
        return findings

    async def verdict(self, name: str, evidence: Evidence) -> Verdict:
        verdict = await super().verdict(name, evidence)
        if verdict.status == "failed":
            verdict.status, verdict.note = "error", LEFT_ITS_PLAN
        return verdict
