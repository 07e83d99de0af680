"""A case: ADK's `EvalCase`, with the keys that simeval adds."""

from typing import Annotated, Any, Self

from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.eval_case import EvalCase, IntermediateData, Invocation, InvocationEvents
from google.genai.types import Blob, Content, Part
from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator, model_validator

from simeval.core.config.base import ExistingFile
from simeval.core.config.checks import CheckRules
from simeval.core.config.tools import Environment
from simeval.core.config.voice import VoiceSettings
from simeval.core.diagnostics import Mistake, suggest

PERSONAS = ("EXPERT", "NOVICE", "EVALUATOR")


def text_of(content: Content | None) -> str:
    """The words in a message, without the model's thoughts."""
    parts = content.parts or [] if content else []
    return "\n".join(part.text for part in parts if part.text and not part.thought)


def is_audio(part: Part) -> bool:
    return bool(part.inline_data and (part.inline_data.mime_type or "").lower().startswith("audio/"))


def audio_in(content: Content | None) -> list[Blob]:
    parts = content.parts or [] if content else []
    return [part.inline_data for part in parts if part.inline_data and is_audio(part)]


def _form_of(data: Any) -> str:
    keys = data if isinstance(data, dict) else ()
    return (
        "events"
        if isinstance(data, InvocationEvents) or {"invocation_events", "invocationEvents"} & {*keys}
        else "lists"
    )


class ScriptedTurn(Invocation):
    model_config = ConfigDict(defer_build=True)

    # Choosing the form first keeps a mistake in one from being reported against both.
    intermediate_data: (
        Annotated[
            Annotated[IntermediateData, Tag("lists")] | Annotated[InvocationEvents, Tag("events")],
            Discriminator(_form_of),
        ]
        | None
    ) = None

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, turn: Any) -> Any:
        if not isinstance(turn, dict):
            return turn
        turn = _without_nulls(turn)
        for key in turn.keys() & {"intermediate_data", "intermediateData"}:
            if isinstance(turn[key], dict):
                data = turn[key] = _without_nulls(turn[key])
                for said in data.keys() & {"intermediate_responses", "intermediateResponses"}:
                    if isinstance(data[said], list):
                        data[said] = [["agent", [{"text": one}]] if isinstance(one, str) else one for one in data[said]]
        return turn

    @field_validator("user_content")
    @classmethod
    def _says_something(cls, content: Content) -> Content:
        if not content.parts:
            raise Mistake("The user says nothing here.", 'Add "parts": [{"text": "..."}].')
        return content


class Scenario(ConversationScenario):
    model_config = ConfigDict(defer_build=True)

    starting_prompt: str = Field(min_length=1)

    @field_validator("user_persona", mode="before")
    @classmethod
    def validate_user_persona(cls, value: Any) -> Any:
        if isinstance(value, str) and value not in PERSONAS:
            raise Mistake(f'Unknown persona "{value}".', suggest(value, PERSONAS))
        return ConversationScenario.validate_user_persona(value)


class Case(EvalCase):
    model_config = ConfigDict(defer_build=True)

    eval_id: str = Field(min_length=1)
    conversation: Annotated[list[ScriptedTurn], Field(min_length=1)] | None = None  # type: ignore[assignment]
    conversation_scenario: Scenario | None = None

    checks: CheckRules = []
    environment_simulation_config: Environment | None = None
    voice_config: VoiceSettings | None = None
    artifacts: dict[str, ExistingFile] = {}
    """Files that the session holds from the start, by artifact name."""
    confirmations: dict[str, bool | list[bool]] = {}
    """The user's answer when a tool asks for confirmation: one for all its requests, or one for each in turn."""

    @property
    def script(self) -> list[ScriptedTurn]:
        return self.conversation or []

    @model_validator(mode="before")
    @classmethod
    def _nulls_are_unset(cls, case: Any) -> Any:
        if not isinstance(case, dict):
            return case
        case = _without_nulls(case)
        for key in case.keys() & {"session_input", "sessionInput"}:
            case[key] = _without_nulls(case[key]) if isinstance(case[key], dict) else case[key]
        return case

    @model_validator(mode="after")
    def ensure_conversation_xor_conversation_scenario(self) -> Self:
        if (self.conversation is None) == (self.conversation_scenario is None):
            fix = 'Set exactly one of "conversation" and "conversation_scenario".'
            raise Mistake("A case is either a script or a scenario.", fix)
        return self


def _without_nulls(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value is not None}
