import itertools
import os
import pty
import signal
import time
from pathlib import Path

import pytest
import yaml
from inline_snapshot import snapshot

from tests.support.gemini import KEY, error
from tests.support.project import SPEAKS, environment, script, simulate
from tests.support.viewing import chat, start_typed

BOOK = 'call book {"day": "friday"}'
MOCKED = {"mock_strategy_type": "MOCK_STRATEGY_TOOL_SPEC"}
EXACTLY = {"tool_trajectory_avg_score": 1, "response_match_score": 1}


def saved(project, file="desk/chats.evalset.yaml"):
    return yaml.safe_load((project.folder / file).read_text())["eval_cases"]


def wait_until_printed(process, text, times=1):
    output, deadline = Path(f"{process.name}.out"), time.monotonic() + 60
    while not (output.exists() and output.read_text().count(text) >= times):
        assert process.is_alive() and time.monotonic() < deadline
        time.sleep(0.02)


def test_a_chat_is_saved_with_its_state_and_passes_when_run(project):
    project.agent("""
        def remember(day: str, tool_context: ToolContext) -> dict:
            tool_context.state["day"] = day
            return {"for": tool_context.state["name"]}
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[remember])
    """)
    project.config(criteria=EXACTLY)

    result = chat(project, "Hi", 'call remember {"day": "no"}', "/state", "/save", flags=["--state", '{"name": "Ada"}'])

    assert result.expect(0).out == snapshot("""\
agent       desk
config      desk/test_config.json
models      agent: gemini-2.5-flash
real tools  remember

/save [ID] keeps the conversation as a case, /state shows the session's state, and /quit or Ctrl-D ends it.

you> Hi
agent> You said: Hi

you> call remember {"day": "no"}
     4  tool   remember(day="no")
     5         -> (real) {"for": "Ada"}
agent> Result: {"for": "Ada"}

you> /state
{"name": "Ada", "day": "no"}

you> /save
Saved chat in desk/chats.evalset.yaml. To run it:
  simeval run desk desk/chats.evalset.yaml:chat

you> \n\
""")
    assert saved(project) == snapshot(
        [
            {
                "eval_id": "chat",
                "session_input": {"app_name": "desk", "user_id": "user", "state": {"name": "Ada"}},
                "conversation": [
                    {
                        "user_content": {"role": "user", "parts": [{"text": "Hi"}]},
                        "final_response": {"role": "model", "parts": [{"text": "You said: Hi"}]},
                    },
                    {
                        "user_content": {"role": "user", "parts": [{"text": 'call remember {"day": "no"}'}]},
                        "intermediate_data": {"tool_uses": [{"name": "remember", "args": {"day": "no"}}]},
                        "final_response": {"role": "model", "parts": [{"text": 'Result: {"for": "Ada"}'}]},
                    },
                ],
                "final_session_state": {"day": "no"},
            }
        ]
    )
    assert project.run().expect(0).statuses == {"chat": "passed"}


def test_with_no_config_no_tool_is_real_in_the_chat_or_in_the_saved_case(project, gemini):
    result = chat(project, BOOK, flags=["--save", "books"]).expect(0)

    assert "real tools  none" in result.out
    assert '(mocked) {"mocked": true}' in result.out
    gemini.mock = lambda request: {"mocked": "otherwise"}
    assert project.run().expect(0).answers == [("book", "injected", {"mocked": True})]
    assert project.real_calls == []


def test_a_simulated_tool_that_nothing_answers_ends_the_chat_and_does_not_run(project):
    monday = {"match_args": {"day": "monday"}, "injected_response": {"ok": True}}
    project.config(environment_simulation_config=environment(simulate("book", monday)))

    result = chat(project, "call search", BOOK, "Never sent.").expect(3)

    assert "real tools  search" in result.out
    assert "Nothing answers book" in result.out
    assert project.real_calls == ["search"]


def test_a_config_in_a_folder_of_its_own_is_found_and_gets_the_saved_case(project):
    simulation = environment(simulate("book", {"injected_response": {"ok": True}}))
    project.write("desk/eval/test_config.json", {"checks": [SPEAKS], "environment_simulation_config": simulation})

    chat(project, BOOK, "/save").expect(0)

    assert project.run("desk/eval/chats.evalset.yaml").expect(0).answers == [("book", "injected", {"ok": True})]
    project.write("desk/more/test_config.json", {})
    assert "Choose one with --config_file_path" in chat(project, BOOK).expect(2).err
    assert project.real_calls == []


def test_the_same_call_gets_its_different_answers_again(project, gemini):
    numbers = itertools.count(1)
    gemini.mock = lambda request: {"number": next(numbers)}
    project.config(criteria=EXACTLY, environment_simulation_config=environment(simulate("search", **MOCKED)))

    chat(project, "call search", 'call search {"query": "a"}', "call search", "/save").expect(0)

    assert [result for *_, result in project.run().expect(0).answers] == [{"number": n} for n in (1, 2, 3)]
    assert len(gemini.of("mock")) == 3


def test_confirmations_are_asked_and_saved(project):
    project.agent('root_agent = LlmAgent(name="a", model=MODEL, tools=[FunctionTool(book, require_confirmation=True)])')
    project.config(criteria=EXACTLY)

    result = chat(project, BOOK, "n", BOOK, "yes", "/save").expect(0)

    assert 'Allow book(day="friday")? [y/n] n' in result.out
    assert saved(project)[0]["confirmations"] == {"book": [False, True]}
    project.run().expect(0)
    assert project.real_calls == ["book", "book"]


def test_like_starts_from_a_cases_session_tools_and_files(project):
    project.config(checks=[SPEAKS])
    project.write("desk/files/terms.txt", "Terms.")
    down = environment(simulate("book", {"injected_response": {"down": True}}))
    session = {"app_name": "desk", "user_id": "ada", "state": {"tier": "gold"}}
    surroundings = {"session_input": session, "artifacts": {"terms": "files/terms.txt"}}
    project.cases(script("vip", "Hi", environment_simulation_config=down, **surroundings))

    chat(project, BOOK, "/save again", flags=["--like", "main:vip"]).expect(0)

    again = project.read_json("desk/main.evalset.json")["eval_cases"][1]
    assert {key: again[key] for key in surroundings} == surroundings
    assert project.run("main:again").expect(0).answers == [("book", "injected", {"down": True})]


def test_the_turn_that_broke_the_agent_is_saved_and_breaks_it_again(project):
    project.agent("""
        def fail() -> dict:
            raise ValueError("no")
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[fail])
    """)
    project.config(checks=[SPEAKS])

    assert "ValueError: no" in chat(project, "Hi", "call fail", flags=["--save", "crash"]).expect(1).out
    assert project.run().expect(1).trial.stop_reason == "agent_error"


def test_a_model_service_that_refuses_is_not_blamed_on_the_agent(project, gemini):
    gemini.agent = lambda request: error(400, "Bad request.", "INVALID_ARGUMENT")
    project.config()

    assert "model service" in chat(project, "Hi").expect(3).out


def test_a_taken_id_loses_nothing_and_keys_and_escape_codes_go_nowhere(project):
    project.config()

    result = chat(project, f"My key is {KEY} \x1b[2J", "/save one", "/save one", "/svae", "//help", "/save two")

    assert 'already has a case called "one"' in result.expect(2).err
    assert "There is no command /svae" in result.err
    assert [len(case["conversation"]) for case in saved(project)] == [1, 2]
    assert saved(project)[1]["conversation"][1]["user_content"]["parts"] == [{"text": "/help"}]
    assert "\x1b" not in result.text
    assert KEY not in result.text + str(saved(project))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--state", "[1]"], "must be a JSON object"),
        (["--like", "main:kepts"], 'Did you mean "kept"?'),
        (["--to", "desk/main.evalset.json", "--save", "kept"], "already has a case"),
        (["--to", "desk/test_config.json"], "only to an evalset"),
    ],
)
def test_mistakes_are_found_before_anything_is_said(project, gemini, flags, message):
    project.config(checks=[SPEAKS])
    project.cases(script("kept", "Hi"))

    assert message in chat(project, "Hi", flags=flags).expect(2).err
    assert gemini.requests == []


def test_at_a_terminal_thinking_takes_no_trial_time_and_leaving_offers_to_save(project):
    project.config(trial_timeout_seconds=3)
    keyboard, terminal = pty.openpty()
    process = start_typed(project, os.ttyname(terminal), "chat", "desk")
    wait_until_printed(process, "you>")
    time.sleep(3.2)

    os.write(keyboard, b"Hi\n/quit\nkept\n")

    project.finish(process).expect(0)
    assert [case["eval_id"] for case in saved(project)] == ["kept"]


def test_ctrl_c_offers_to_save_too(project):
    project.config()
    keyboard, terminal = pty.openpty()
    process = start_typed(project, os.ttyname(terminal), "chat", "desk")
    os.write(keyboard, b"Hi\n")
    wait_until_printed(process, "you>", times=2)

    os.kill(process.pid, signal.SIGINT)
    wait_until_printed(process, "Save it as")
    os.write(keyboard, b"kept\n")

    project.finish(process).expect(130)
    assert [case["eval_id"] for case in saved(project)] == ["kept"]
