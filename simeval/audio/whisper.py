"""Speech to text on this machine, with Whisper."""

from functools import cache, partial
from threading import Lock
from typing import TYPE_CHECKING

from simeval.audio.clip import Clip
from simeval.core import hub
from simeval.core.config.voice import WHISPER
from simeval.core.errors import require_extra

if TYPE_CHECKING:
    from faster_whisper import WhisperModel

_WHISPER_RATE = 16_000

_loading = Lock()


def transcribe(clip: Clip, model: str = WHISPER, language: str | None = "en") -> str:
    """The words in a clip. `language` is a tag such as "en" or "en-US", or None to detect it. This blocks."""
    segments, _ = load_model(model).transcribe(
        clip.resampled(_WHISPER_RATE).samples,
        language=language and language.partition("-")[0],
        temperature=0,  # By default a doubtful passage is tried again with sampling, which is not repeatable.
        # Whisper confidently invents words for silence. With this, its own "no speech" estimate overrules them.
        # The voice activity filter would do that too, but it also throws away speech from a telephone line.
        log_prob_threshold=None,
    )
    return "".join(segment.text for segment in segments).strip()


def load_model(model: str = WHISPER) -> "WhisperModel":
    """Fetch, convert and load a model, once. Call it before a run to have any SetupError up front."""
    with _loading:
        return _load(model)


@cache
def _load(repo: str) -> "WhisperModel":
    require_extra("voice", "faster_whisper", "Local transcription")
    from faster_whisper import WhisperModel

    from simeval.audio.whisper_weights import convert

    return WhisperModel(str(hub.build_once(repo, "ctranslate2-int8", partial(convert, repo))), device="cpu")
