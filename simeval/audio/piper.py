"""Text to speech on this machine, with Piper."""

import re
import shutil
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from simeval.audio.clip import Clip
from simeval.core import hub
from simeval.core.config.voice import PIPER_VOICE
from simeval.core.errors import SetupError, require_extra

if TYPE_CHECKING:
    from piper import PiperVoice

_REPO = "rhasspy/piper-voices"
_VOICE_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
_SENTENCE_PAUSE_SECONDS = 0.2

_loading = Lock()


def speak(text: str, voice: str = PIPER_VOICE) -> Clip:
    """The same text and voice give the same sound. This blocks, and may be called from several threads."""
    speaker = load_voice(voice)
    from piper import SynthesisConfig

    # Piper's random variation can't be seeded for one utterance, so it is turned off.
    sentences = speaker.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    rate = speaker.config.sample_rate
    pause = b"\0\0" * round(_SENTENCE_PAUSE_SECONDS * rate)
    return Clip(pause.join(sentence.audio_int16_bytes for sentence in sentences), rate)


def load_voice(voice: str = PIPER_VOICE) -> "PiperVoice":
    """Fetch and load a voice, once. Call it before a run to have any SetupError up front."""
    with _loading:
        return _load(voice)


@cache
def _load(voice: str) -> "PiperVoice":
    require_extra("voice", "piper", "Local speech")
    from piper import PiperVoice

    parts = _VOICE_NAME.fullmatch(voice)
    if not parts:
        raise _unknown_voice(voice)
    folder_in_repo = "{language}/{locale}/{speaker}/{quality}".format_map(parts.groupdict())
    folder = hub.build_once(_REPO, voice, partial(_fetch, folder_in_repo, voice))
    return PiperVoice.load(folder / f"{voice}.onnx")


def _fetch(folder_in_repo: str, voice: str, target: Path) -> None:
    folder = hub.download(_REPO, f"{folder_in_repo}/{voice}.onnx*") / folder_in_repo
    if not folder.is_dir():
        raise _unknown_voice(voice)
    shutil.copytree(folder, target)


def _unknown_voice(voice: str) -> SetupError:
    return SetupError(f"Piper has no voice {voice!r}. Name one from the hub repo {_REPO}, such as {PIPER_VOICE}.")
