"""What a real call does to speech. The same clip and seed always give the same result."""

import io
from typing import Literal

import numpy as np
import soundfile

from simeval.audio.clip import Clip, Samples
from simeval.core.errors import SetupError

NoiseColour = Literal["white", "pink", "brown"]

TELEPHONE_RATE = 8_000
_TELEPHONE_BAND_HZ = (200, 300, 3_400, 3_700)  # where it starts to open, is open, starts to close, is closed
_POWER_FALLOFF = {"white": 0, "pink": 1, "brown": 2}
_LOWEST_NOISE_HZ = 50  # Rumble below this would use up the stated noise level and mask no speech.
_HIGHEST_PEAK = 0.999
_STRETCH_HOP_SECONDS = 0.015
_STRETCH_SEARCH_SECONDS = 0.008  # Each way, so that the search spans a period of even a low voice.


def with_noise(clip: Clip, noise: NoiseColour | Clip, snr_db: float, seed: int) -> Clip:
    """Mix in generated or recorded noise. The signal-to-noise ratio is taken over the whole clip, pauses included."""
    speech = clip.samples
    if not speech.any():
        return clip
    mixed = speech + _noise(clip, noise, snr_db, seed, len(speech))
    # Clipping would add noise of its own. Turning both down keeps the ratio.
    return Clip.from_samples(mixed * min(1, _HIGHEST_PEAK / np.abs(mixed).max()), clip.rate)


def noise_behind(clip: Clip, noise: NoiseColour | Clip, snr_db: float, seed: int, seconds: float) -> Clip:
    """The noise alone, as loud as `with_noise` makes it behind this clip."""
    return Clip.from_samples(_noise(clip, noise, snr_db, seed, round(seconds * clip.rate)), clip.rate)


def over_telephone(clip: Clip) -> Clip:
    """Pass through the telephone band and 8 kHz mu-law (G.711), and come back at the clip's own rate."""
    narrow = clip.resampled(TELEPHONE_RATE).samples
    if not len(narrow):
        return clip
    band = np.interp(np.fft.rfftfreq(len(narrow), 1 / TELEPHONE_RATE), _TELEPHONE_BAND_HZ, (0, 1, 1, 0))
    filtered = np.fft.irfft(np.fft.rfft(narrow) * band, len(narrow))
    line = io.BytesIO()
    soundfile.write(line, filtered.clip(-1, 1), TELEPHONE_RATE, format="WAV", subtype="ULAW")
    return Clip.from_mime("audio/wav", line.getvalue()).resampled(clip.rate)


def with_packet_loss(clip: Clip, probability: float, seed: int, packet_seconds: float = 0.02) -> Clip:
    """Replace each packet with silence, independently, with this probability."""
    if not 0 <= probability <= 1:
        raise ValueError(f"probability must be from 0 to 1, but is {probability}")
    rng = np.random.default_rng(seed)
    packets = (packet.pcm for packet in clip.chunks(packet_seconds))
    return Clip(b"".join(bytes(len(pcm)) if rng.random() < probability else pcm for pcm in packets), clip.rate)


def at_speaking_rate(clip: Clip, speed: float) -> Clip:
    """Speak `speed` times as fast at the same pitch, by overlapping frames where their waveforms agree (WSOLA)."""
    if speed <= 0:
        raise ValueError(f"speed must be above 0, but is {speed}")
    if speed == 1:
        return clip
    hop, search = round(_STRETCH_HOP_SECONDS * clip.rate), round(_STRETCH_SEARCH_SECONDS * clip.rate)
    frame = 2 * hop
    window = np.hanning(frame + 1)[:-1]
    length = round(len(clip.samples) / speed)
    source = np.pad(clip.samples, (hop + search, round(hop * speed) + 2 * frame + search))
    stretched = np.zeros(length + hop + frame)

    start = search
    for position in range(0, length + hop, hop):
        stretched[position : position + frame] += window * source[start : start + frame]
        continuation = source[start + hop : start + hop + frame]
        earliest = round(min(position + hop, length + hop) * speed)
        start = earliest + int(np.correlate(source[earliest : earliest + frame + 2 * search], continuation).argmax())
    return Clip.from_samples(stretched[hop : hop + length], clip.rate)


def _noise(speech: Clip, noise: NoiseColour | Clip, snr_db: float, seed: int, length: int) -> Samples:
    rng = np.random.default_rng(seed)
    if isinstance(noise, Clip):
        background = _excerpt(noise.resampled(speech.rate).samples, length, rng)
    else:
        background = _coloured_noise(noise, length, speech.rate, rng)
    scaled: Samples = background * (_rms(speech.samples) / _rms(background) / 10 ** (snr_db / 20))
    return scaled


def _coloured_noise(colour: NoiseColour, length: int, rate: int, rng: np.random.Generator) -> Samples:
    hertz = np.fft.rfftfreq(length, 1 / rate).clip(min=_LOWEST_NOISE_HZ)
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) / hertz ** (_POWER_FALLOFF[colour] / 2), length)


def _excerpt(recording: Samples, length: int, rng: np.random.Generator) -> Samples:
    """Loop the recording from a random point that has sound, since silence can't be brought up to any level."""
    sounding = np.flatnonzero(recording)
    if not len(sounding):
        raise SetupError("The background noise file is silent. Use a recording that has sound in it.")
    return np.resize(np.roll(recording, -rng.choice(sounding)), length)


def _rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
