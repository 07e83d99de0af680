"""A piece of mono 16-bit sound."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from simeval.core.errors import SetupError, Undecided

Samples = NDArray[np.floating]

GEMINI_RATE = 24_000
_FULL_SCALE = 32_768
_BYTES_PER_SAMPLE = 2
_RAW_TYPES = ("audio/pcm", "audio/l16")
_QUIETEST_SOUND = 0.005  # -46 dB of full scale


class Blob(Protocol):
    data: bytes | None
    mime_type: str | None


@dataclass(frozen=True, slots=True)
class Clip:
    pcm: bytes = field(repr=False)
    """Little-endian 16-bit samples."""
    rate: int

    def __post_init__(self) -> None:
        if self.rate <= 0:
            raise ValueError(f"the sample rate must be above 0, but is {self.rate}")
        if len(self.pcm) % _BYTES_PER_SAMPLE:
            raise ValueError(f"16-bit sound has an even number of bytes, but this has {len(self.pcm)}")

    @classmethod
    def from_samples(cls, samples: Samples, rate: int) -> Self:
        """Samples beyond the range of -1 to 1 are clipped."""
        levels = np.clip(np.rint(samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1)
        return cls(levels.astype("<i2").tobytes(), rate)

    @classmethod
    def from_mime(cls, mime_type: str, data: bytes, default_rate: int = GEMINI_RATE) -> Self:
        """Sound from a speech service or a Live model, such as `audio/L16;codec=pcm;rate=24000` or `audio/wav`."""
        header = Message()
        header["Content-Type"] = mime_type
        try:
            # Cloud Text-to-Speech wraps its LINEAR16 in a WAV header, which would play as a click.
            if header.get_content_type() not in _RAW_TYPES or data.startswith(b"RIFF"):
                return cls._decode(data)
            # The standard makes L16 big-endian, but Google's is little-endian.
            return cls(data, int(str(header.get_param("rate", default_rate))))
        except (ValueError, soundfile.LibsndfileError) as error:
            raise Undecided("speech", f"could not read {len(data)} bytes of {mime_type}: {error}") from error

    @classmethod
    def joined(cls, blobs: Sequence[Blob], default_rate: int = GEMINI_RATE) -> Self:
        """The pieces of sound in a message, one after another."""
        clips = [cls.from_mime(blob.mime_type or "", blob.data or b"", default_rate) for blob in blobs]
        return cls(b"".join(clip.resampled(clips[0].rate).pcm for clip in clips), clips[0].rate)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            return cls._decode(path.read_bytes())
        except OSError as error:
            raise SetupError(f"Could not open the sound file {path}: {error.strerror}. Check its path.") from error
        except soundfile.LibsndfileError as error:
            raise SetupError(f"{path} is not sound that can be read. Save it as WAV, FLAC, Ogg or MP3.") from error

    @classmethod
    def _decode(cls, data: bytes) -> Self:
        channels, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
        return cls.from_samples(channels.mean(axis=1), rate)

    @property
    def samples(self) -> NDArray[np.float32]:
        """From -1 to 1."""
        return np.asarray(np.frombuffer(self.pcm, "<i2") / _FULL_SCALE, dtype=np.float32)

    @property
    def seconds(self) -> float:
        return len(self.pcm) / _BYTES_PER_SAMPLE / self.rate

    @property
    def mime_type(self) -> str:
        return f"audio/pcm;rate={self.rate}"

    @property
    def wav(self) -> bytes:
        file = io.BytesIO()
        soundfile.write(file, np.frombuffer(self.pcm, "<i2"), self.rate, format="WAV", subtype="PCM_16")
        return file.getvalue()

    @property
    def audible(self) -> tuple[float, float] | None:
        """From the first sound to the end of the last, in seconds."""
        sounding = self._sounding()
        return (int(sounding[0]) / self.rate, int(sounding[-1] + 1) / self.rate) if len(sounding) else None

    @property
    def longest_pause(self) -> float:
        """Between two sounds, in seconds."""
        return int(np.diff(self._sounding()).max(initial=1) - 1) / self.rate

    def trimmed(self) -> Self:
        """Without the silence at its ends."""
        start, end = (round(seconds * self.rate) * _BYTES_PER_SAMPLE for seconds in self.audible or (0, 0))
        return type(self)(self.pcm[start:end], self.rate)

    def resampled(self, rate: int) -> Self:
        return self if rate == self.rate else self.from_samples(soxr.resample(self.samples, self.rate, rate), rate)

    def chunks(self, seconds: float) -> Iterator[Self]:
        """Consecutive pieces of this length. The last may be shorter."""
        size = max(1, round(seconds * self.rate)) * _BYTES_PER_SAMPLE
        for start in range(0, len(self.pcm), size):
            yield type(self)(self.pcm[start : start + size], self.rate)

    def write_wav(self, path: Path) -> None:
        path.write_bytes(self.wav)

    def _sounding(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.abs(self.samples) >= _QUIETEST_SOUND)
