"""The user's voice: their words as speech, under the conditions of the call."""

import asyncio
import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from google.genai.types import Content

from simeval.audio import conditions
from simeval.audio.clip import Clip
from simeval.core.case import audio_in, text_of
from simeval.core.config import Config
from simeval.core.config.voice import Noise
from simeval.core.draws import seed_for
from simeval.models.speech import speak
from simeval.models.speech_clients import voices_of
from simeval.models.trial_models import TrialModels

MICROPHONE_RATE = 16_000
_BACKGROUND_SECONDS = 4


@dataclass(frozen=True)
class Utterance:
    text: str
    clip: Clip
    background: Clip | None
    """What the microphone picks up around it."""
    cue: dict[str, Any]
    """All that decides how it sounds. This stands for the sound in a recording."""


class Caller:
    def __init__(self, config: Config, draw_key: tuple[object, ...], models: TrialModels) -> None:
        self._config, self._settings, self._draw_key, self._models = config, config.voice_config, draw_key, models
        voices = voices_of(config.speaker)
        self._voice = voices[seed_for(*draw_key, "voice") % len(voices)]

    async def utter(self, message: Content, place: object) -> Utterance | None:
        """None if the message is to be typed. Sound that a script brings along is used as it is."""
        text, recorded = text_of(message), audio_in(message)
        if recorded and not (self._settings.typed and text):
            clean = Clip.joined(recorded, MICROPHONE_RATE)
            source = hashlib.sha256(b"".join(blob.data or b"" for blob in recorded)).hexdigest()
        elif self._config.speaks and any(character.isalnum() for character in text):
            with self._models.clock.paused():
                clean = await speak(self._models, self._config.speaker, self._voice, text)
            source = f"{self._config.speaker.name} {self._voice}"
        else:
            return None
        seed = seed_for(*self._draw_key, "sound", place)
        with self._models.clock.paused():
            clip, background = await asyncio.to_thread(self._on_the_line, clean, seed)
        return Utterance(text, clip, background, {"says": text, "voice": source} | self._conditions(seed))

    def _on_the_line(self, clean: Clip, seed: int) -> tuple[Clip, Clip | None]:
        settings, background = self._settings, None
        # The silence that a synthesizer leaves at the end would be taken off the agent's response time.
        clip = conditions.at_speaking_rate(clean.trimmed().resampled(MICROPHONE_RATE), settings.speaking_rate)
        if noise := settings.noise:
            background = conditions.noise_behind(clip, _source(noise), noise.snr_db, seed, _BACKGROUND_SECONDS)
            clip = conditions.with_noise(clip, _source(noise), noise.snr_db, seed)
        if settings.telephone:
            clip, background = conditions.over_telephone(clip), background and conditions.over_telephone(background)
        if settings.packet_loss:
            clip = conditions.with_packet_loss(clip, settings.packet_loss, seed)
        return clip, background

    def _conditions(self, seed: int) -> dict[str, Any]:
        settings = self._settings
        given = settings.model_dump(include={"speaking_rate", "telephone", "packet_loss"}, exclude_defaults=True)
        if noise := settings.noise:
            given["noise"] = f"{noise.file.name if noise.file else noise.kind} at {noise.snr_db:g} dB"
        return given | ({"seed": seed} if noise or settings.packet_loss else {})


def _source(noise: Noise) -> conditions.NoiseColour | Clip:
    return read_noise(noise.file) if noise.file else noise.kind


@lru_cache(maxsize=8)
def read_noise(path: Path) -> Clip:
    return Clip.from_file(path).resampled(MICROPHONE_RATE)
