"""What any released version stored still opens, whole. The fixtures are never made again."""

import json
import shutil

import pytest

from simeval.core.reviews import read_reviews
from simeval.core.runs import Run
from simeval.models.recording import Recording
from tests.support.project import ROOT

FIXTURES = ROOT / "tests/fixtures"


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("*/*-run")), ids=lambda folder: folder.name)
def test_a_stored_run_loses_nothing_and_gives_every_report(project, folder):
    def as_stored(value):
        return value.model_dump(mode="json", exclude_unset=True)

    run = Run.open(folder)
    stored = {tuple(line["trial"]["key"]): line for line in lines_of(folder / "trials.jsonl")}
    opened = {
        key: {"trial": as_stored(t), "transcript": as_stored(run.transcript(key))} for key, t in run.trials.items()
    }
    assert opened == stored
    assert as_stored(run.header) == json.loads((folder / "run.json").read_bytes())
    assert [*map(as_stored, read_reviews(run))] == lines_of(folder / "reviews.jsonl")
    assert {case.status for case in run.cases} == {"passed"}
    reports = [part for kind in ("json", "junit", "csv", "markdown", "html") for part in (f"--{kind}", kind)]
    project.simeval("show", folder, "--detailed", *reports).expect(0)


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*/recording.json")), ids=lambda file: file.parent.name)
def test_a_recording_loses_nothing(tmp_path, file):
    copy = shutil.copyfile(file, tmp_path / file.name)
    Recording(copy, replay=False).save()
    assert json.loads(copy.read_bytes())["exchanges"] == json.loads(file.read_bytes())["exchanges"]
