"""`user_simulator_config`: who plays the user, and whether they type or speak."""

from typing import Literal

from google.genai.types import SpeechConfig
from pydantic import field_validator

from simeval.core.config.base import DEFAULT_MODEL, EndpointSettings, Generation, ModelChoice
from simeval.core.config.voice import CLOUD_TTS, PIPER, SpeechChoice
from simeval.core.diagnostics import Mistake

AUDIO_KEYS = ("audio_model", "audio_model_configuration", "include_text_with_audio")
_REQUIRED_PLACEHOLDERS = {"stop_signal", "conversation_plan", "conversation_history"}


class UserSettings(EndpointSettings):
    type: Literal["llm_backed", "llm_audio"] = "llm_backed"
    model: str = DEFAULT_MODEL
    model_configuration: Generation = None
    max_allowed_invocations: int = 20
    on_turn_limit: Literal["fail", "score"] = "fail"
    custom_instructions: str | None = None
    include_function_calls: bool = False

    audio_model: str = CLOUD_TTS
    audio_model_configuration: Generation = None
    include_text_with_audio: bool = True

    @property
    def speaks(self) -> bool:
        return self.type == "llm_audio"

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice(self.model, self.model_configuration, self.base_url, self.api_key_env)

    def speaker(self, voices: list[str]) -> SpeechChoice:
        """`voices` take the place of the one in `audio_model_configuration`."""
        generation = self.audio_model_configuration
        speech = generation.speech_config if generation else None
        voice, language = speech, None
        if isinstance(speech, SpeechConfig):
            prebuilt = speech.voice_config.prebuilt_voice_config if speech.voice_config else None
            voice, language = prebuilt.voice_name if prebuilt else None, speech.language_code
        name = PIPER if self.audio_model == "local" else self.audio_model
        return SpeechChoice(
            name, generation, voices=tuple(voices or ([str(voice)] if voice else [])), language=language
        )

    @field_validator("max_allowed_invocations")
    @classmethod
    def _at_least_one_turn(cls, turns: int) -> int:
        if turns < 1 and turns != -1:
            raise Mistake(f"{turns} leaves no turn to play.", "Use 1 or more, or -1 for no limit.")
        return turns

    @field_validator("custom_instructions")
    @classmethod
    def _has_placeholders(cls, template: str) -> str:
        used = placeholders(template)
        if missing := sorted(_REQUIRED_PLACEHOLDERS - used):
            fix = "Add " + ", ".join("{{ " + name + " }}" for name in missing) + "."
            raise Mistake("The template leaves out what the simulated user needs.", fix)
        if unknown := sorted(used - _REQUIRED_PLACEHOLDERS - {"persona"}):
            fix = "Use only stop_signal, conversation_plan, conversation_history and persona."
            raise Mistake(f"Nothing would fill in {', '.join(unknown)}.", fix)
        return template


def placeholders(template: str) -> set[str]:
    from jinja2 import Environment, TemplateSyntaxError, meta

    environment = Environment()
    environment.filters["render_string_filter"] = str  # only its name matters here
    try:
        return meta.find_undeclared_variables(environment.parse(template))
    except TemplateSyntaxError as error:
        raise Mistake(f"This is not a valid Jinja template: {error.message}", "Check its braces.") from error
