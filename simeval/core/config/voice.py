"""`live_model_config` and `voice_config`: how a Live agent is driven, and what the caller sounds like."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, field_validator, model_validator

from simeval.core.config.base import ExistingFile, ModelChoice, Settings
from simeval.core.diagnostics import Mistake

PIPER, CLOUD_TTS, WHISPER = "piper", "cloud_tts", "openai/whisper-base"
PIPER_VOICE = "en_US-bryce-medium"
_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Turns = Annotated[list[PositiveInt], Field(min_length=1)]


@dataclass(frozen=True)
class SpeechChoice(ModelChoice):
    """A model that speaks or listens. `--model` has no say in it."""

    voices: tuple[str, ...] = ()
    """To draw from. With none, the service's default."""
    language: str | None = None
    listens: bool = False

    @property
    def in_english(self) -> bool:
        """Cloud and Piper voices have their language in their names."""
        named = (match[1] for voice in self.voices if (match := re.match(r"([a-z]{2,3})[-_][A-Z]{2}-", voice)))
        return all(language.lower().startswith("en") for language in [self.language or "en", *named])


class LiveSettings(Settings):
    timeout_seconds: PositiveFloat = 300
    """How long the agent may keep the user waiting in one turn."""
    paced: bool = False
    """Stream speech in real time, and leave it to the server to tell when the caller has finished."""


class Noise(Settings):
    snr_db: float = Field(ge=-20, le=60)
    kind: Literal["white", "pink", "brown"] = "pink"
    file: ExistingFile | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.file and "kind" in self.model_fields_set:
            raise Mistake("Noise is either generated or read from a file.", 'Remove "kind" or "file".', "kind")
        return self


class BargeIn(Settings):
    after_seconds: PositiveFloat
    says: _Words
    turns: _Turns | None = None
    """The turns whose reply is interrupted. Without it, the first reply that lasts long enough."""


class Silence(Settings):
    seconds: float = Field(gt=0, le=600)
    turns: _Turns = [1]
    """The turns after whose reply the caller says nothing."""


class VoiceSettings(Settings):
    voices: list[_Words] = []
    speaking_rate: float = Field(default=1, ge=0.5, le=2)
    noise: Noise | None = None
    telephone: bool = False
    packet_loss: float = Field(default=0, ge=0, lt=1)
    barge_in: BargeIn | None = None
    silence: Silence | None = None
    speech_to_text: _Words | None = None
    """`local`, or a Whisper repo. A text agent hears through it, and it transcribes a Live model that doesn't."""
    keep_audio: bool = True
    typed: bool = False
    """The user types after all, as in a case's text twin."""

    @field_validator("noise", "barge_in", "silence", mode="before")
    @classmethod
    def _false_turns_it_off(cls, value: Any) -> Any:
        return None if value is False else value

    @property
    def transcriber(self) -> SpeechChoice | None:
        name = WHISPER if self.speech_to_text == "local" else self.speech_to_text
        return SpeechChoice(name, listens=True) if name else None

    def overridden_by(self, other: "VoiceSettings | None") -> "VoiceSettings":
        """With each key that a case sets in place of ours."""
        changes = {name: getattr(other, name) for name in other.model_fields_set} if other else {}
        return self.model_copy(update=changes)
