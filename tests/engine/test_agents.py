"""The agent as it really is: every way to define one, and what it may do."""

import pytest

from tests.support.gemini import BLOCKED, call, error, obedient_agent
from tests.support.project import FINAL, SPEAKS, judged, scenario, script, turn


@pytest.fixture(autouse=True)
def one_case(project):
    project.cases(script("hello", turn("Hi", "You said: Hi")))


@pytest.mark.parametrize(
    "source",
    [
        'root_agent = LlmAgent(name="desk", model=MODEL)',
        'app = App(name="desk", root_agent=LlmAgent(name="desk", model=MODEL))',
        'async def get_agent_async():\n    return LlmAgent(name="desk", model=MODEL), None',
        'root_agent = SequentialAgent(name="all", sub_agents=[LlmAgent(name="desk", model=MODEL)])',
    ],
)
def test_loads_each_kind_of_agent(project, source):
    project.agent(source)
    assert project.run().expect(0).statuses == {"hello": "passed"}


def test_takes_agent_py_for_its_folder_and_needs_no_init_file(project):
    (project.folder / "desk/__init__.py").unlink()
    project.simeval("run", "desk/agent.py").expect(0)


def test_reads_the_key_from_a_dotenv_saved_by_windows(project):
    project.write("desk/.env", f"GOOGLE_API_KEY={project.env.pop('GOOGLE_API_KEY')}\r\n".encode("utf-8-sig"))
    project.run().expect(0)


def test_an_agent_that_cannot_be_imported_is_bad_input_with_its_line(project, gemini):
    project.write("desk/agent.py", "import os\nimport not_installed\n")
    result = project.run().expect(2)
    assert "No module named 'not_installed' (desk/agent.py:2, in <module>)" in result.err
    assert not gemini.requests


def test_state_and_earlier_events_reach_the_agent_and_the_judge(project, gemini):
    project.agent('root_agent = LlmAgent(name="desk", model=MODEL, instruction="Serve {name}.")')
    earlier = {"author": "user", "invocation_id": "old", "content": {"role": "user", "parts": [{"text": "Before"}]}}
    session = {"app_name": "desk", "user_id": "u", "state": {"name": "Ann"}, "events": [earlier]}
    project.cases(script("hello", "Hi", session_input=session))
    project.config(criteria={FINAL: judged("kind")})
    project.run().expect(0)
    (agent,), (judge,) = gemini.of("agent"), gemini.of("judge")
    assert "Serve Ann." in agent.instructions
    assert agent.text == "Before\nHi"
    assert 'agent desk has the instructions "Serve Ann."' in judge.text
    assert 'Earlier: user said "Before"' in judge.text


def test_user_and_app_state_do_not_leak_between_cases(project):
    project.agent("""
        def visit(tool_context: ToolContext):
            for key in ("user:visits", "app:visits"):
                tool_context.state[key] = tool_context.state.get(key, 0) + 1
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[visit])
    """)
    wanted = {"user:visits": 1, "app:visits": 1}
    project.cases(*(script(name, "call visit", final_session_state=wanted) for name in "abc"))
    project.config(checks=[SPEAKS])
    project.run("--parallelism", 1).expect(0)


def test_a_workflow_with_a_state_schema_runs_and_its_state_is_left_alone(project):
    project.agent("""
        from pydantic import BaseModel
        class State(BaseModel):
            seen: int = 0
        def count(ctx, node_input):
            ctx.state["seen"] = 1
            return "Hi"
        desk = LlmAgent(name="desk", model=MODEL)
        root_agent = Workflow(name="flow", state_schema=State, edges=[("START", count, desk)])
    """)
    assert project.run().expect(0).transcript.final_state == {"seen": 1}


def test_a_workflow_of_tasks_ends_the_scenario_when_it_finishes(project, gemini):
    project.agent("""
        stages = [LlmAgent(name=name, model=MODEL, mode="task", instruction=name) for name in ("first", "second")]
        root_agent = Workflow(name="flow", edges=[("START", *stages)])
    """)
    gemini.agent = lambda request: (
        call("finish_task", result="ok") if request.parts[-1].get("text") == "Go on." else "Ready?"
    )
    gemini.user = lambda request: "Go on."
    project.cases(scenario("through"))
    project.config(checks=[{"id": "both", "step": {"tool": "finish_task"}, "times": 2}])
    assert project.run().expect(0).trial.stop_reason == "agent_finished"


def test_the_judge_sees_all_that_the_user_saw_with_its_author_and_no_thoughts(project, gemini):
    project.agent("""
        billing = LlmAgent(name="billing", model=MODEL, instruction="Bill.")
        root_agent = LlmAgent(name="desk", model=MODEL, sub_agents=[billing])
    """)
    gemini.agent = lambda request: (
        [{"text": "Private musing", "thought": True}, {"text": "You owe 5."}]
        if "Bill." in request.instructions
        else [{"text": "One moment."}, *call("transfer_to_agent", agent_name="billing")]
    )
    project.config(criteria={FINAL: judged("kind")})
    project.run().expect(0)
    (judge,) = gemini.of("judge")
    assert '2. agent desk says "One moment."' in judge.text
    assert '5. agent billing says "You owe 5."' in judge.text
    assert "reply in turn 1 (step 5)" in judge.text
    assert "musing" not in judge.text
    assert "internal name" not in judge.text  # ADK's own wording


def test_calls_inside_an_agent_tool_are_nested_steps_that_trajectory_scores_skip(project):
    project.agent("""
        clerk = LlmAgent(name="clerk", model=MODEL, tools=[search])
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[AgentTool(clerk)])
    """)
    project.cases(
        script("nested", turn('call clerk {"request": "call search"}', calls=[("clerk", {"request": "call search"})]))
    )
    project.config(criteria={"tool_trajectory_avg_score": 1}, checks=[{"id": "inner", "step": {"tool": "search"}}])
    steps = project.run().expect(0).transcript.steps
    assert [(step.kind, step.author, step.parent) for step in steps] == [
        ("user", "user", None),
        ("call", "desk", None),
        ("call", "clerk", 2),
        ("answer", "clerk", 2),
        ("agent", "clerk", 2),
        ("answer", "desk", None),
        ("agent", "desk", None),
    ]


@pytest.mark.parametrize(
    ("body", "shown"), [("1 / 0", "ZeroDivisionError: division by zero"), ("sys.exit(0)", "SystemExit: 0")]
)
def test_a_tool_that_raises_fails_its_own_case_in_one_line(project, body, shown):
    project.agent(f"""
        def crash():
            {body}
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[crash])
    """)
    project.cases(script("crashes", "call crash"), script("fine", "Hi"))
    project.config(checks=[SPEAKS])
    result = project.run().expect(1)
    assert result.statuses == {"crashes": "failed", "fine": "passed"}
    assert f"{shown} (desk/agent.py:" in result.out
    assert "Traceback (most" not in result.text
    assert "Traceback (most" in (result.run.folder / "log.txt").read_text()


@pytest.mark.parametrize("reply", [BLOCKED, error(500), []])
def test_no_answer_from_the_agents_model_is_not_the_agents_fault(project, gemini, reply):
    gemini.agent = lambda request: reply
    project.config(checks=[{"id": "never", "step": {"tool": "book"}, "times": 0}], models={"*": {"max_attempts": 2}})
    trial = project.run().expect(3).trial
    assert (trial.stop_reason, trial.verdicts) == ("harness_error", [])
    assert trial.stop_detail.startswith("model service:")


def test_app_plugins_run_and_close_once(project):
    project.agent("""
        class Notes(BasePlugin):
            async def before_run_callback(self, **_):
                ran("run")
            async def close(self):
                ran("close")
        app = App(name="desk", root_agent=LlmAgent(name="desk", model=MODEL), plugins=[Notes("notes")])
    """)
    project.run("--num_runs", 2).expect(0)
    assert project.real_calls == ["run", "run", "close"]


def test_reset_data_runs_before_each_trial_and_trials_take_turns(project):
    project.agent("""
        def reset_data():
            ran("reset")
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[search])
    """)
    project.cases(script("a", "call search"), script("b", "call search"))
    project.config(checks=[SPEAKS])
    project.run().expect(0)
    assert project.real_calls == ["reset", "search", "reset", "search"]


def test_a_case_preloads_artifacts(project):
    project.agent("""
        async def read(tool_context: ToolContext):
            part = await tool_context.load_artifact("notes.txt")
            return {"text": part.inline_data.data.decode(), "type": part.inline_data.mime_type}
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[read])
    """)
    project.write("desk/data/n.txt", "Remember")
    project.cases(script("reads", "call read", artifacts={"notes.txt": "data/n.txt"}))
    project.config(checks=[SPEAKS])
    assert project.run().expect(0).answers == [("read", "real", {"text": "Remember", "type": "text/plain"})]


def test_parallel_agents_replay_in_the_order_that_was_recorded(project, gemini):
    project.agent("""
        pair = [LlmAgent(name=n, model=MODEL, instruction=n) for n in ("slow", "quick")]
        both = ParallelAgent(name="both", sub_agents=pair)
        root_agent = SequentialAgent(name="all", sub_agents=[both, LlmAgent(name="last", model=MODEL)])
    """)

    def agent(request):
        gemini.closing.wait(0.5 if "slow" in request.instructions else 0)
        return obedient_agent(request)

    gemini.agent = agent
    project.config(criteria={FINAL: judged("kind")})
    project.run("--record", "r.json").expect(0)
    replayed = project.run("--replay", "r.json").expect(0).transcript
    assert [step.author for step in replayed.steps] == ["user", "quick", "slow", "last"]


def test_a_tool_that_raises_under_a_single_turn_agent_is_not_swallowed(project):
    project.agent("""
        def boom() -> dict:
            raise KeyError("bug")
        inner = LlmAgent(name="inner", model=MODEL, tools=[boom], mode="single_turn")
        root_agent = LlmAgent(name="desk", model=MODEL, sub_agents=[inner])
    """)
    project.cases(script("case", 'call inner {"request": "call boom"}'))
    project.config(checks=[SPEAKS])
    assert project.run().expect(1).trial.stop_detail.startswith("KeyError: 'bug' (desk/agent.py:")


def test_an_agent_that_answers_only_with_an_error_has_failed(project):
    project.agent("""
        from google.adk.agents import BaseAgent
        from google.adk.events import Event
        class Remote(BaseAgent):
            async def _run_async_impl(self, context):
                yield Event(author=self.name, error_message="The connection was refused.")
        root_agent = Remote(name="desk")
    """)
    project.config(criteria={"tool_trajectory_avg_score": 1})
    assert "The connection was refused." in project.run().expect(1).trial.stop_detail


def test_a_model_that_outlasts_the_trial_in_one_parallel_branch_is_not_the_agents_fault(project, gemini):
    project.agent("""
        branches = [LlmAgent(name=name, model=MODEL, instruction=name.upper()) for name in ("slow", "quick")]
        root_agent = ParallelAgent(name="desk", sub_agents=branches)
    """)
    gemini.agent = lambda request: gemini.hang() if "SLOW" in request.instructions else "Done."
    project.config(checks=[SPEAKS], trial_timeout_seconds=2)
    assert project.run().expect(3).trial.stop_reason == "harness_error"


def test_half_an_emoji_and_a_key_that_is_cut_short_are_stored_safely(project):
    project.env["SHOP_API_KEY"] = "Zq81" * 10
    project.agent("""
        import os
        def fail(tool_context: ToolContext) -> dict:
            raise RuntimeError(chr(0xD83D) + "x" * 270 + os.environ["SHOP_API_KEY"])
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[fail])
    """)
    project.cases(script("case", "call fail"))
    detail = project.run().expect(1).trial.stop_detail
    assert detail.startswith("RuntimeError: ?xxx") and "Zq81" not in detail
