"""What every spoken conversation has: a caller, a timeline, and the sound that is kept."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from soundfile import SoundFileError

from simeval.audio.clip import Clip
from simeval.audio.tape import Side, Tape
from simeval.core.errors import Undecided
from simeval.core.transcript import AgentSaid, Speech, UserSaid
from simeval.criteria.hearing import key_entities
from simeval.engine.stage import Stage
from simeval.models.speech import transcribe
from simeval.simulators.user.voice import Caller

_GAP_SECONDS = 0.3


class Call:
    def __init__(self, stage: Stage) -> None:
        config = stage.planned.config
        self.stage, self.settings, self.paced = stage, config.voice_config, config.paced
        self.caller = Caller(config, stage.draw_key, stage.models)
        self.playing_until = 0.0
        """When the agent's sound that has arrived so far will have been played."""
        self._speaker = config.speaker
        self._tape = Tape(stage.folder, stage.key) if self.settings.keep_audio else None
        self._origin = monotonic()
        self._caller_done = 0.0
        stage.transcript.paced = self.paced

    def begin(self) -> None:
        self._origin = monotonic()

    def now(self) -> float:
        """Unpaced sound takes no time to arrive, so there the timeline is each thing said after the last."""
        return monotonic() - self._origin if self.paced else self._caller_done

    def place_at_once(self, step: UserSaid, clip: Clip) -> None:
        start = max(self._caller_done, self.playing_until and self.playing_until + _GAP_SECONDS)
        step.speech = Speech(start=round(start, 3), end=round(start + clip.seconds, 3))
        self._caller_done = step.speech.end + _GAP_SECONDS
        self.keep(step, clip)

    def keep(self, step: UserSaid | AgentSaid, clip: Clip) -> None:
        side: Side = step.kind
        if self._tape and step.speech:
            with _writing():
                step.speech.audio = self._tape.keep(clip, side, step.speech.start, turn=step.turn, step=step.number)

    def add_heard(self, step: UserSaid, words: str) -> None:
        if speech := step.speech:
            speech.heard = " ".join(f"{speech.heard or ''} {words}".split())
            if self._speaker.in_english:
                speech.misheard = [each.text for each in key_entities(step.text, speech.heard) if not each.survived]

    async def transcribed(self, clip: Clip, about: dict[str, Any]) -> str | None:
        """None without `speech_to_text`."""
        if not (choice := self.settings.transcriber):
            return None
        language = "en" if self._speaker.in_english else self._speaker.language
        with self.stage.clock.paused():
            return await transcribe(self.stage.models, choice, clip, language, about)

    async def end(self) -> None:
        if self._tape:
            with _writing():
                self.stage.transcript.call_audio = await asyncio.to_thread(self._tape.mix)


@contextmanager
def _writing() -> Iterator[None]:
    """A full disk is not the agent's doing."""
    try:
        yield
    except (OSError, SoundFileError) as error:
        raise Undecided("speech", f"the call's sound could not be saved: {error}") from error
