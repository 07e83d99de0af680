import asyncio
import os
import sys
from unittest import mock

import pytest
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.features import FeatureName, is_feature_enabled
from google.adk.models import Gemini

import simeval
from tests.support.project import SPEAKS, script, turn

CASES = script("greets", turn("Hello.", "You said: Hello.")), script("books", turn("Hi.", calls=[("book", {})]))


@pytest.fixture
def here(project, monkeypatch):
    """The project as this process's own, and no trace of it afterwards."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    project.cases(*CASES)
    with mock.patch.dict(os.environ, project.env, clear=True):
        yield project
    for name in [name for name in sys.modules if name.partition(".")[0].rstrip("_") == "desk"]:
        del sys.modules[name]


def test_a_failed_run_asserts_with_the_command_lines_text(here):
    run = simeval.evaluate("desk")
    assert (run.passed, bool(run), run.exit_code) == (False, False, 1)
    assert run.transcript(run.case("greets").trials[0].key).final_reply(1).text == "You said: Hello."
    with pytest.raises(AssertionError) as failure:
        run.assert_passed()
    tally, failures, *_ = str(failure.value).split("\n\n")
    assert tally == "1 passed, 1 failed"
    assert failures.endswith("simeval run desk desk/main.evalset.json:books")
    assert failures in here.run().expect(1).out
    assert len([*here.folder.glob("desk/.adk/eval_history/*")]) == 2


def test_an_agent_object_can_be_evaluated_again_and_again_sync_or_async(here):
    agent = LlmAgent(name="desk", model=Gemini(model="gemini-2.5-flash"))
    greets = here.folder / "desk/main.evalset.json:greets"
    for _ in range(2):
        run = simeval.evaluate(agent, greets, num_runs=2).assert_passed()
        assert (len(run.trials), run.usage["agent"].retries) == (2, 0)
    assert asyncio.run(simeval.evaluate_async(App(name="desk", root_agent=agent), greets))


def test_it_leaves_no_loop_open_and_no_feature_changed(here):
    feature = next(each for each in FeatureName if not is_feature_enabled(each))
    loops = []

    def note_loop(callback_context):
        loops.append(asyncio.get_running_loop())
        assert is_feature_enabled(feature)

    agent = LlmAgent(name="desk", model="gemini-2.5-flash", before_agent_callback=note_loop)
    simeval.evaluate(agent, "desk/main.evalset.json:greets", enable_features=feature.value).assert_passed()
    assert loops[0].is_closed()
    assert not is_feature_enabled(feature)


def test_an_agent_that_exits_fails_its_case_and_not_the_caller(here):
    agent = LlmAgent(name="desk", model="gemini-2.5-flash", before_agent_callback=lambda callback_context: sys.exit(0))
    (trial,) = simeval.evaluate(agent, "desk/main.evalset.json:greets").trials.values()
    assert (trial.status, trial.stop_reason) == ("failed", "agent_error")


def test_bad_input_raises_before_any_model_call(here, gemini):
    with pytest.raises(simeval.SetupError, match='Did you mean "greets"'):
        simeval.evaluate("desk", "main:greet")
    with pytest.raises(simeval.SetupError, match="num_runs must be"):
        simeval.evaluate("desk", num_runs=0)
    with pytest.raises(TypeError, match='Did you mean "config"'):
        simeval.evaluate("desk", config_file_path="a.json")

    async def in_a_notebook():
        simeval.evaluate("desk")

    with pytest.raises(simeval.SetupError, match="evaluate_async"):
        asyncio.run(in_a_notebook())
    assert not gemini.requests


def test_a_configs_warnings_are_pythons_at_their_line(here):
    here.write("other.json", {"checks": [SPEAKS], "user_simulator_config": {"max_allowed_invocations": 3}})
    with pytest.warns(UserWarning, match="There is no type") as caught:
        simeval.evaluate("desk", config="other.json").assert_passed()
    assert ("other.json", 10) in [(each.filename, each.lineno) for each in caught]
