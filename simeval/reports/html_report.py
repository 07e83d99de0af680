"""A run as one page that needs nothing else."""

from pathlib import Path

from simeval.core.runs import Run
from simeval.core.writing import write_text
from simeval.reports.page import render
from simeval.reports.page.audio import embedded_audio
from simeval.reports.page.data import RunData, packed


def write(run: Run, path: Path) -> None:
    data = RunData(run)
    parts = {f"cases/{number}": packed(data.chunk(number)) for number in data.chunk_numbers}
    sounds, left_out = embedded_audio(run, data.audio_files)
    index = data.index() | {"audio_left_out": left_out}
    parts |= {"index": packed(index)} | {f"audio/{name}": sound for name, sound in sounds.items()}
    write_text(path, render(index, parts))
