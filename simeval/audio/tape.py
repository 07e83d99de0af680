"""A trial's sound on disk: a file for each thing said, and one of the whole call. None of it stays in memory."""

import hashlib
import re
import shutil
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from simeval.audio.clip import Clip
from simeval.core.verdict import TrialKey

Side = Literal["user", "agent"]
_CALL_RATE = 16_000


class Tape:
    def __init__(self, run_folder: Path, key: TrialKey) -> None:
        # An id can hold anything, and two can differ only in what a file name can't show.
        readable = re.sub(r"[^A-Za-z0-9_]+", "-", key.eval_id).strip("-")[:60] or "case"
        digest = hashlib.sha256(ascii(key).encode()).hexdigest()[:10]
        self._run_folder = run_folder
        self._folder = Path("audio", f"{readable}-{key.repeat + 1}-{digest}")
        self._pieces: list[tuple[float, Side, Path]] = []

    def keep(self, clip: Clip, side: Side, start: float, *, turn: int, step: int) -> str:
        """Gives the file's path from the run folder."""
        if not self._pieces:
            shutil.rmtree(self._run_folder / self._folder, ignore_errors=True)  # of an attempt that is being resumed
            (self._run_folder / self._folder).mkdir(parents=True)
        name = self._folder / f"turn{turn:02}-step{step:03}-{side}.wav"
        clip.write_wav(self._run_folder / name)
        self._pieces.append((start, side, self._run_folder / name))
        return name.as_posix()

    def mix(self) -> str | None:
        """Lay every piece on the call's timeline, the user on the left. This blocks."""
        if not self._pieces:
            return None
        name = self._folder / "call.wav"
        with soundfile.SoundFile(self._run_folder / name, "w+", _CALL_RATE, 2, "PCM_16") as call:
            for start, side, path in sorted(self._pieces):
                sound = np.frombuffer(Clip.from_file(path).resampled(_CALL_RATE).pcm, "<i2")
                first = round(start * _CALL_RATE)
                call.seek(0, soundfile.SEEK_END)
                for missing in range(first + len(sound) - call.frames, 0, -_CALL_RATE):
                    call.write(np.zeros((min(missing, _CALL_RATE), 2), "int16"))
                call.seek(first)
                both = call.read(len(sound), "int16")
                both[:, int(side == "agent")] = sound
                call.seek(first)
                call.write(both)
        return name.as_posix()
