"""A recording repeats a run exactly, with no model and no key."""

from itertools import count

import pytest

from tests.support.gemini import KEY, verdicts
from tests.support.project import FINAL, environment, judged, scenario, script, simulate


@pytest.fixture
def recorded(project, gemini):
    numbers = count()
    gemini.user = lambda request: "</finished>" if "Result" in request.text else 'call book {"day": "friday"}'
    gemini.mock = lambda request: {"number": next(numbers)}
    gemini.judge = lambda request: verdicts(request, lambda _: next(numbers) % 3)
    project.cases(scenario("first"), script("second", "Hello."))
    mocked = environment(simulate("book", mock_strategy_type="MOCK_STRATEGY_TOOL_SPEC"))
    project.config(criteria={FINAL: judged("kind", samples=5, threshold=0)}, environment_simulation_config=mocked)
    run = project.run("--num_runs", 2, "--record", "tape.json").expect(0).run
    gemini.requests.clear()
    return run


def substance(run):
    return {
        key: (
            [step.model_dump(exclude={"at"}) for step in run.transcript(key).steps],
            [(finding.score, finding.votes) for finding in trial.verdicts[0].findings],
        )
        for key, trial in run.trials.items()
    }


def test_a_replay_gives_each_repeat_and_sample_its_own_answers(project, gemini, recorded):
    del project.env["GOOGLE_API_KEY"]
    result = project.run("--num_runs", 2, "--replay", "tape.json", "--parallelism", 1).expect(0)
    assert (substance(result.run), gemini.requests) == (substance(recorded), [])
    assert "replay      tape.json" in result.out
    roles = {exchange["role"] for exchange in project.read_json("tape.json")["exchanges"]}
    assert roles == {"agent", "simulated user", "judge", "tool simulator"}


def test_recording_again_reuses_what_is_there_and_leaves_the_file_as_it_was(project, gemini, recorded):
    before = (project.folder / "tape.json").read_text()
    project.run("--num_runs", 2, "--record", "tape.json").expect(0)
    assert (gemini.requests, (project.folder / "tape.json").read_text()) == ([], before)
    assert KEY not in before


def test_a_request_that_is_not_recorded_is_an_error_that_shows_the_difference(project, gemini, recorded):
    project.agent('root_agent = LlmAgent(name="desk", model=MODEL, instruction="Help all.", tools=[book, search])')
    result = project.run("desk/main.evalset.json:second", "--replay", "tape.json").expect(3)
    assert result.trial.stop_detail.splitlines()[1:] == ['- "Help the user."', '+ "Help all."']
    assert not gemini.requests


@pytest.mark.parametrize(
    ("content", "message"),
    [("not json", "not a simeval recording"), ({"a": 1}, "not a simeval"), ({"format_version": 99}, "newer simeval")],
)
def test_a_file_that_is_no_recording_is_never_overwritten(project, content, message):
    before = project.write("tape.json", content).read_bytes()
    project.cases(script("case", "Hello."))
    assert message in project.run("--record", "tape.json").expect(2).err
    assert (project.folder / "tape.json").read_bytes() == before
