import numpy as np
import pytest
import soundfile

from simeval.audio.clip import Clip
from simeval.core.errors import SetupError, Undecided

PCM = np.array([0, 1, -1, 32767, -32768], "<i2").tobytes()


def tone(hertz, rate):
    return Clip.from_samples(0.5 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate), rate)


@pytest.mark.parametrize(
    ("mime_type", "rate"),
    [("audio/L16;codec=pcm;rate=22050", 22_050), ("audio/pcm; rate=16000", 16_000), ("audio/pcm", 24_000)],
)
def test_raw_sound_takes_its_rate_from_the_mime_type(mime_type, rate):
    assert Clip.from_mime(mime_type, PCM) == Clip(PCM, rate)


@pytest.mark.parametrize("mime_type", ["audio/wav", "audio/l16;rate=24000"])
def test_a_wav_header_is_removed_and_believed(tmp_path, mime_type):
    Clip(PCM, 8_000).write_wav(tmp_path / "clip.wav")
    assert Clip.from_mime(mime_type, (tmp_path / "clip.wav").read_bytes()) == Clip(PCM, 8_000)


@pytest.mark.parametrize(
    ("mime_type", "data"), [("audio/webm", PCM), ("audio/pcm", b"odd"), ("audio/pcm;rate=0", PCM), ("", PCM)]
)
def test_unreadable_sound_from_a_service_is_undecided(mime_type, data):
    with pytest.raises(Undecided, match="speech: could not read"):
        Clip.from_mime(mime_type, data)


def test_a_stereo_file_is_mixed_to_mono(tmp_path):
    soundfile.write(tmp_path / "street.flac", np.full((4_410, 2), [0.5, 0]), 44_100)
    assert Clip.from_file(tmp_path / "street.flac") == Clip.from_samples(np.full(4_410, 0.25), 44_100)


@pytest.mark.parametrize(("name", "fix"), [("absent.wav", "Check its path"), ("notes.txt", "Save it as WAV")])
def test_a_bad_file_is_refused_with_the_fix(tmp_path, name, fix):
    (tmp_path / "notes.txt").write_text("not sound")
    with pytest.raises(SetupError, match=fix):
        Clip.from_file(tmp_path / name)


def test_samples_out_of_range_clip_rather_than_wrap():
    assert Clip.from_samples(np.array([2.0, -2.0]), 8_000).pcm == PCM[-4:]


def test_resampling_keeps_the_length_and_filters_what_would_alias():
    kept, removed = tone(1_000, 24_000).resampled(16_000), tone(11_000, 24_000).resampled(16_000)
    assert (kept.seconds, kept.mime_type) == (1, "audio/pcm;rate=16000")
    assert kept.samples.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.01)
    assert removed.samples.std() < 0.005


def test_chunks_hold_whole_samples_and_lose_none():
    assert list(Clip(PCM, 10).chunks(0.2)) == [Clip(PCM[:4], 10), Clip(PCM[4:8], 10), Clip(PCM[8:], 10)]
