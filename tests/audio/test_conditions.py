import numpy as np
import pytest

from simeval.audio.clip import Clip
from simeval.audio.conditions import at_speaking_rate, over_telephone, with_noise, with_packet_loss
from simeval.core.errors import SetupError

RATE = 16_000


def tone(hertz, level=0.5, seconds=2, rate=RATE):
    return Clip.from_samples(level * np.sin(2 * np.pi * hertz * np.arange(seconds * rate) / rate), rate)


def measured_snr(clean, noisy):
    speech = clean.samples * (noisy.samples @ clean.samples) / (clean.samples @ clean.samples)
    return 20 * np.log10(np.linalg.norm(speech) / np.linalg.norm(noisy.samples - speech))


@pytest.mark.parametrize("noise", ["white", "pink", "brown", tone(120, seconds=0.5, rate=44_100)])
@pytest.mark.parametrize("level", [0.05, 1.0])
@pytest.mark.parametrize("snr_db", [-5, 10, 30])
def test_noise_is_mixed_at_the_stated_ratio_even_at_full_scale(noise, level, snr_db):
    clean = tone(1_000, level)
    assert measured_snr(clean, with_noise(clean, noise, snr_db, seed=1)) == pytest.approx(snr_db, abs=0.5)


@pytest.mark.parametrize(
    "condition",
    [
        lambda seed: with_noise(tone(440), "pink", 10, seed),
        lambda seed: with_noise(tone(440), tone(121), 10, seed),
        lambda seed: with_packet_loss(tone(440), 0.2, seed),
    ],
)
def test_the_seed_decides_the_result(condition):
    assert condition(1) == condition(1) != condition(2)


def test_a_silent_noise_file_is_refused():
    with pytest.raises(SetupError, match="silent"):
        with_noise(tone(440), tone(440, level=0), 10, seed=1)


def test_a_telephone_passes_only_its_band_and_adds_mu_law_noise():
    voice = over_telephone(tone(1_010))
    assert (voice.rate, voice.seconds) == (RATE, 2)
    assert 30 < measured_snr(tone(1_010), voice) < 45
    assert over_telephone(tone(100)).samples.std() < 0.005
    assert over_telephone(tone(6_000)).samples.std() < 0.005


def test_whole_packets_are_lost_at_the_stated_rate():
    clean = tone(440, seconds=40)
    pairs = zip(clean.chunks(0.02), with_packet_loss(clean, 0.1, seed=1).chunks(0.02), strict=True)
    lost = [received for sent, received in pairs if received != sent]
    assert len(lost) == pytest.approx(200, abs=40)
    assert not any(packet.samples.any() for packet in lost)


@pytest.mark.parametrize("speed", [0.5, 0.8, 1.25, 2, 4])
def test_speaking_rate_changes_the_length_but_not_pitch_or_loudness(speed):
    changed = at_speaking_rate(tone(150), speed)
    assert changed.seconds == pytest.approx(2 / speed)
    assert np.abs(np.fft.rfft(changed.samples)).argmax() / changed.seconds == pytest.approx(150, abs=2)
    assert changed.samples.std() == pytest.approx(tone(150).samples.std(), rel=0.05)


def test_an_empty_clip_stays_empty():
    empty = Clip(b"", RATE)
    assert at_speaking_rate(with_packet_loss(over_telephone(with_noise(empty, "white", 0, 1)), 0.5, 1), 2) == empty
