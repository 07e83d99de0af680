"""The samples, with no key, from the recordings that a local model made."""

import shutil

import pytest

from tests.support.project import ROOT


@pytest.fixture
def replay(project):
    shutil.copytree(ROOT / "samples", project.folder / "samples", ignore=shutil.ignore_patterns(".*"))
    del project.env["GOOGLE_API_KEY"]
    return lambda command, name, *evalsets: project.simeval(
        command, f"samples/{name}", *evalsets, "--replay", f"samples/{name}/recording.json"
    )


@pytest.mark.parametrize("name", ["clinic", "shop"])
def test_a_sample_is_green_and_says_what_it_replays(replay, name):
    result = replay("run", name).expect(0)
    assert "SmolLM3-3B" in result.out
    assert len(result.statuses) == 4


def test_a_sweep_finds_the_shops_false_claim_of_success(replay):
    result = replay("sweep", "shop").expect(1)
    failed = {eval_id.split(".")[1] for eval_id, status in result.statuses.items() if status != "passed"}
    assert failed == {"charge"}
    assert "SAID IT WORKED" in result.out


def test_the_ready_configs_are_valid(project):
    for config in [*(ROOT / "configs").iterdir(), ROOT / "samples/live_workflow/gemini.yaml"]:
        project.simeval("validate-config", "--strict", config).expect(0)
