import pytest
from inline_snapshot import snapshot

from tests.support.project import SPEAKS, environment, scenario, script, simulate

BOOK = 'call book {"day": "friday"}'
NEVER_FULL = {"id": "never_full", "step": {"says": "full"}, "times": 0}


@pytest.fixture
def failed_scenario(project, gemini):
    """Its second turn meets a made-up answer that the agent passes on."""
    replies = iter([BOOK, "</finished>"])
    gemini.user = lambda request: next(replies)
    gemini.mock = lambda request: {"status": "full"}
    simulation = environment(simulate("book", mock_strategy_type="MOCK_STRATEGY_TOOL_SPEC"))
    project.config(environment_simulation_config=simulation, checks=[SPEAKS])
    project.cases(scenario("books", checks=[NEVER_FULL], ticket="T-1"), script("typed", "Hi"))
    project.run().expect(1)
    gemini.mock = lambda request: {"status": "booked"}
    gemini.requests.clear()


def test_a_failed_conversation_fails_again_with_no_simulator(project, gemini, failed_scenario):
    result = project.simeval("save", "latest", "books").expect(0)

    assert result.out == snapshot("""\
Saved books_scripted in desk/main.evalset.json. To run it:
  simeval run desk desk/main.evalset.json:books_scripted
""")
    assert project.read_json("desk/main.evalset.json")["eval_cases"][2] == snapshot(
        {
            "eval_id": "books_scripted",
            "checks": [{"id": "never_full", "step": {"says": "full"}, "times": {"min": 0, "max": 0}}],
            "ticket": "T-1",
            "conversation": [
                {"user_content": {"role": "user", "parts": [{"text": "Hello."}]}},
                {"user_content": {"role": "user", "parts": [{"text": 'call book {"day": "friday"}'}]}},
            ],
            "environment_simulation_config": {
                "tool_simulation_configs": [
                    {
                        "tool_name": "book",
                        "injection_configs": [
                            {"match_args": {"day": "friday"}, "injected_response": {"status": "full"}}
                        ],
                        "mock_strategy_type": "MOCK_STRATEGY_TOOL_SPEC",
                    }
                ]
            },
        }
    )
    assert project.run("main:books_scripted").expect(1).verdict("never_full").status == "failed"
    assert {request.role for request in gemini.requests} == {"agent"}


def test_it_passes_once_the_agent_is_put_right(project, gemini, failed_scenario):
    project.simeval("save", "latest", "books").expect(0)
    gemini.agent = lambda request: "Let me find you another day."
    project.config(criteria={"tool_trajectory_avg_score": {"threshold": 1, "match_type": "IN_ORDER"}})

    project.run("main:books_scripted").expect(0)


def test_a_simulated_tool_stays_simulated_away_from_its_config(project, failed_scenario):
    (project.folder / "desk/test_config.json").unlink()

    result = project.simeval("save", "latest", "main:books#1", "--to", "other/new.evalset.yaml", "--name", "kept")

    assert "new.evalset.yaml:kept --config_file_path desk/test_config.json" in result.expect(0).out
    assert project.run("other/new.evalset.yaml").expect(1).answers == [("book", "injected", {"status": "full"})]
    assert project.real_calls == []


def test_of_several_trials_it_takes_a_failed_one_and_takes_chance_out_of_it(project):
    full = {"injection_probability": 0.5, "injected_response": {"status": "full"}, "state_delta": {"waiting": True}}
    simulation = environment(simulate("book", full, {"injected_response": {"status": "booked"}}))
    project.config(environment_simulation_config=simulation, checks=[NEVER_FULL])
    project.cases(scenario("books", start=BOOK))
    assert project.run("--num_runs", "6").run.cases[0].flaky

    project.simeval("save", "latest", "books").expect(0)

    run = project.run("main:books_scripted", "--num_runs", "6").expect(1).run
    assert [trial.status for trial in run.trials.values()] == ["failed"] * 6
    assert all(run.transcript(key).final_state == {"waiting": True} for key in run.trials)


def test_saving_twice_overwrites_nothing_and_a_script_is_refused(project, failed_scenario):
    project.simeval("save", "latest", "books").expect(0)

    assert "Saved books_scripted_2" in project.simeval("save", "latest", "books").expect(0).out
    assert "already has a case" in project.simeval("save", "latest", "books", "--name", "typed").expect(2).err
    assert "already a scripted case" in project.simeval("save", "latest", "typed").expect(2).err
    assert len(project.read_json("desk/main.evalset.json")["eval_cases"]) == 4
