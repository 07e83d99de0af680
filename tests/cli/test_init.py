import re
import shlex

import pytest
import yaml

from simeval.core.samples import samples


def starter(project, name):
    return yaml.safe_load((project.folder / "desk" / name).read_text())


def printed_command(result):
    return shlex.split(result.out.splitlines()[-1])[1:]


def test_the_starter_is_valid_and_runs_with_no_real_tool(project, gemini):
    def user(request):
        wanted = 'call book {"day": "friday"}' if "Book a day" in request.instructions + request.text else "call search"
        return "</finished>" if "Result" in request.text else wanted

    gemini.user = user

    result = project.simeval("init", "desk").expect(0)

    assert gemini.requests == []
    files = "desk/test_config.yaml", "desk/starter.evalset.yaml"
    project.simeval("validate-config", *files, "--agent", "desk", "--strict").expect(0)
    statuses = project.simeval(*printed_command(result)).expect(0).statuses
    assert [*statuses] == ["greeting", "uses_book", "uses_search", "outage_of_book"]
    assert project.real_calls == []


def test_it_finds_nested_tools_and_state_and_keeps_odd_text_as_text(project):
    project.agent(r'''
        def no(on: str) -> dict:
            """Says "no": #1 {{ 7 * 7 }} \\ 予約
            - and: more"""
        inner = LlmAgent(name="inner", model=MODEL, tools=[no], output_key="found")
        root_agent = LlmAgent(
            name="desk", model=MODEL, instruction="Help {user:name} with {found} {hint?}.", tools=[AgentTool(inner)],
            sub_agents=[LlmAgent(name="booker", model=MODEL, tools=[book])],
        )
    ''')

    assert project.simeval("init", "desk").expect(0).err == ""

    simulation = starter(project, "test_config.yaml")["environment_simulation_config"]
    assert {tool["tool_name"] for tool in simulation["tool_simulation_configs"]} == {"no", "book"}
    case = next(case for case in starter(project, "starter.evalset.yaml")["eval_cases"] if case["eval_id"] == "uses_no")
    assert 'Says "no": #1 {{ 7 * 7 }} \\ 予約 - and: more' in case["conversation_scenario"]["conversation_plan"]
    assert case["session_input"]["state"] == {"user:name": "example name"}


@pytest.mark.parametrize(
    "settings",
    ["model=MODEL", "model=MODEL, tools=[google_search]", "model='gemini-live-2.5-flash-native-audio', tools=[book]"],
)
def test_agents_with_no_tools_a_server_side_tool_or_a_live_model_get_valid_files(project, settings):
    project.agent(f'from google.adk.tools import google_search\nroot_agent = LlmAgent(name="desk", {settings})')

    project.simeval("init", "desk", "--into", "evals").expect(0)

    project.simeval("run", "desk", "evals", "--dry-run").expect(0)


def test_it_overwrites_nothing_and_writes_nothing_for_a_broken_agent(project):
    project.config(criteria={"response_match_score": 0.5})
    project.agent("raise ValueError('no')")

    assert "already exists" in project.simeval("init", "desk").expect(2).err
    assert "already exists" in project.simeval("init", "--sample", "clinic", "desk").expect(2).err
    assert "ValueError: no" in project.simeval("init", "desk", "--into", "evals").expect(2).err
    assert [*project.folder.rglob("*.yaml")] == []


def test_a_sample_is_copied_and_its_printed_command_passes_with_no_key(project):
    del project.env["GOOGLE_API_KEY"]

    result = project.simeval("init", "--sample", "clinic", "my clinic").expect(0)

    assert not [path for path in (project.folder / "my clinic").rglob("*") if re.match(r"\.|__pycache__", path.name)]
    assert set(project.simeval(*printed_command(result)).expect(0).statuses.values()) == {"passed"}


def test_an_unknown_sample_lists_those_that_exist(project):
    message = project.simeval("init", "--sample", "../tests", "out").expect(2).err

    assert all(name in message for name in [*samples(), "clinic"])
    assert not (project.folder / "out").exists()
