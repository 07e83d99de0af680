"""A run's recordings, made small enough to travel inside its page."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from simeval.core.errors import SetupError, require_extra
from simeval.core.runs import Run
from simeval.core.verdict import TrialKey

_MOST_MINUTES = 30  # about 10 MB of page
_RATE = 16_000
_COMPRESSION = 0.85  # 32 kbit/s at that rate
_LEFT_OUT = f"A page holds up to {_MOST_MINUTES} minutes of sound, failures first. `simeval view` plays every call."


def audio_path(folder: Path, name: str) -> Path | None:
    """A run may come from anywhere, so no name or link in it leads outside its folder."""
    try:
        path = (folder / name).resolve()
        return path if path.suffix == ".wav" and path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):  # too long a name, a null in it, or a loop of links
        return None


def embedded_audio(run: Run, files: Mapping[TrialKey, list[str]]) -> tuple[dict[str, bytes], dict[str, str]]:
    """By file name: the MP3s that fit, and why each of the others is left out."""
    failures_first = sorted(files, key=lambda key: run.trials[key].status not in ("failed", "error"))
    names = dict.fromkeys(name for key in failures_first for name in files[key])
    try:
        require_extra("audio", "soundfile", "Putting sound in a page")
    except SetupError as error:  # the rest of the report is still worth having
        return {}, dict.fromkeys(names, str(error))

    chosen, left_out, seconds_left = {}, {}, _MOST_MINUTES * 60.0
    for name in names:
        if not (path := audio_path(run.folder, name)) or not (seconds := _seconds_in(path)):
            left_out[name] = "The recording is missing from the run's folder, or can't be read."
        elif seconds > seconds_left:
            left_out[name] = _LEFT_OUT
        else:
            chosen[name] = path
            seconds_left -= seconds
    with ThreadPoolExecutor(4) as threads:
        return dict(zip(chosen, threads.map(_as_mp3, chosen.values()), strict=True)), left_out


def _seconds_in(path: Path) -> float:
    """0 for what is not sound in one or two channels."""
    import soundfile

    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError:
        return 0
    return float(info.duration) if info.channels <= 2 else 0


def _as_mp3(path: Path) -> bytes:
    """Every browser plays MP3, and at a constant bit rate it seeks to the exact place."""
    import soundfile
    import soxr

    samples, rate = soundfile.read(path, dtype="float32")
    file = io.BytesIO()
    soundfile.write(
        file,
        soxr.resample(samples, rate, _RATE),
        _RATE,
        format="MP3",
        compression_level=_COMPRESSION,
        bitrate_mode="CONSTANT",
    )
    return file.getvalue()
