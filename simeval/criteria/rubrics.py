"""The three criteria whose questions the user writes, as rubrics."""

from typing import Annotated, ClassVar

from google.adk.evaluation.eval_rubrics import Rubric
from pydantic import StringConstraints, field_validator

from simeval.core.case import Case
from simeval.core.config.base import Settings, refuse_repeats
from simeval.core.transcript import Transcript
from simeval.criteria.base import Judged, reply_scope
from simeval.criteria.judge_prompt import Question

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Content(Settings):
    text_property: _Text


class ConfigRubric(Settings):
    rubric_id: _Text
    rubric_content: _Content
    description: str | None = None
    type: str | None = None


class RubricCriterion(Judged):
    rubrics: list[ConfigRubric] = []

    rubric_type: ClassVar[str]
    needs = "rubrics"

    @field_validator("rubrics")
    @classmethod
    def _each_once(cls, rubrics: list[ConfigRubric]) -> list[ConfigRubric]:
        refuse_repeats((rubric.rubric_id for rubric in rubrics), "rubric", "rubric_id")
        return rubrics

    def applies_to(self, case: Case) -> bool:
        return bool(self._statements(case.rubrics, *(turn.rubrics for turn in case.script)))

    def questions(self, case: Case, transcript: Transcript) -> list[Question]:
        # A script's turn that was never reached still has its rubrics to meet.
        turns = range(1, max(len(transcript.turns), len(case.script)) + 1)
        return [
            Question(rubric_id, statement, turn, self._scope(transcript, turn))
            for turn in turns
            for rubric_id, statement in self._statements(
                case.rubrics, case.script[turn - 1].rubrics if case.script else None
            )
        ]

    def _scope(self, transcript: Transcript, turn: int) -> str:
        return reply_scope(transcript, turn, every_reply=self.include_intermediate_responses_in_final)

    def _statements(self, *added: list[Rubric] | None) -> list[tuple[str, str]]:
        ours = [rubric for rubrics in added for rubric in rubrics or [] if rubric.type == self.rubric_type]
        rubrics: list[ConfigRubric | Rubric] = [*self.rubrics, *ours]
        return [(rubric.rubric_id, rubric.rubric_content.text_property or "") for rubric in rubrics]


class FinalResponseQuality(RubricCriterion):
    rubric_type = "FINAL_RESPONSE_QUALITY"


class ToolUseQuality(RubricCriterion):
    rubric_type = "TOOL_USE_QUALITY"

    def _scope(self, transcript: Transcript, turn: int) -> str:
        return f"About the agent's use of tools in turn {turn}"


class TrajectoryQuality(RubricCriterion):
    rubric_type = "TRAJECTORY_QUALITY"

    def questions(self, case: Case, transcript: Transcript) -> list[Question]:
        statements = self._statements(case.rubrics, *(turn.rubrics for turn in case.script))
        return [Question(rubric_id, statement) for rubric_id, statement in dict.fromkeys(statements)]
