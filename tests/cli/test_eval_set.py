import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from click.testing import CliRunner
from google.adk.cli.cli_tools_click import eval_set as adk_eval_set
from google.adk.evaluation.local_eval_sets_manager import LocalEvalSetsManager

from simeval.core.errors import SetupError
from simeval.core.files.editing import add_case
from tests.support.project import scenario

SCENARIOS = [
    {"starting_prompt": "Réservez.", "conversation_plan": "Book Friday.", "user_persona": "NOVICE"},
    {"startingPrompt": "Hello.", "conversationPlan": "Search."},
]
ADD = ("eval_set", "add_eval_case", "desk", "main", "--scenarios_file", "scenarios.json")
GENERATE = ("eval_set", "generate_eval_cases", "desk", "main")
NEW = scenario("12345678", start="1.0e5", plan="Two\n\n  lines: no.")


def as_adk_reads(project, eval_set_id="main"):
    return LocalEvalSetsManager(str(project.folder)).get_eval_set("desk", eval_set_id).eval_cases


def test_added_cases_are_those_that_adk_adds_with_the_same_ids(project):
    scenarios = project.write("scenarios.json", {"scenarios": SCENARIOS})
    session = project.write("session.json", {"app_name": "desk", "user_id": "ann", "state": {"paid": None}})
    project.simeval("eval_set", "create", "desk", "main").expect(0)
    assert project.simeval(*ADD, "--session_input_file", session).expect(0).out.count("added") == 2

    files = ["--scenarios_file", str(scenarios), "--session_input_file", str(session)]
    for command, flags in (("create", []), ("add_eval_case", files)):
        arguments = [command, str(project.folder / "desk"), "theirs", *flags]
        CliRunner().invoke(adk_eval_set, arguments, catch_exceptions=False)
    ours, theirs = (
        [case.model_dump(exclude={"creation_timestamp"}) for case in as_adk_reads(project, name)]
        for name in ("main", "theirs")
    )
    assert ours == theirs
    assert project.simeval(*ADD).expect(0).out.count("already there") == 2


def test_a_mistake_changes_nothing(project):
    project.cases(scenario("old"))
    before = (project.folder / "desk/main.evalset.json").read_bytes()
    project.write("scenarios.json", {"scenarios": [SCENARIOS[0], {"starting_prompt": "Hi."}]})
    assert "scenarios.json:8  error  scenarios[1].conversation_plan" in project.simeval(*ADD).expect(2).err
    assert "already exists" in project.simeval("eval_set", "create", "desk", "main").expect(2).err
    assert "can't be an eval set's id" in project.simeval("eval_set", "create", "desk", "../out").expect(2).err
    assert (project.folder / "desk/main.evalset.json").read_bytes() == before


def test_unknown_keys_and_the_files_spelling_are_kept(tmp_path):
    path = tmp_path / "set.evalset.json"
    old = {"$schema": "s.json", "evalCases": [{"evalId": "old", "ticket": 7}], "owner": None}
    path.write_text(json.dumps(old), encoding="utf-16")
    add_case(path, NEW)
    assert json.loads(path.read_text()) == old | {"evalCases": [*old["evalCases"], NEW]}
    with pytest.raises(SetupError, match='already has a case called "old"'):
        add_case(path, scenario("old"))


@pytest.mark.parametrize(
    "text",
    [
        "# é😀\neval_cases:\n  # Why.\n  - eval_id: old  # Inline.\n    a: |\n      # Text.\n\n# Next.\nb: 1\n",
        "eval_cases:\r\n- {eval_id: old}",
        "eval_cases: []  # None yet.\nowner: me\n",
        "eval_cases: [{eval_id: old},]  # One.\n",
        '{"eval_cases": []}',
    ],
)
def test_yaml_keeps_its_comments(tmp_path, text):
    path = tmp_path / "set.evalset.yaml"
    path.write_bytes(text.encode())
    add_case(path, NEW)
    old, edited = yaml.safe_load(text), path.read_bytes().decode()
    assert yaml.safe_load(edited) == old | {"eval_cases": [*old["eval_cases"], NEW]}
    assert re.findall("#.*", edited) == re.findall("#.*", text)
    assert ("\r\n" in edited) == ("\r\n" in text)


@pytest.mark.parametrize("text", ["[{query: Hi.}]", "criteria: {}", "shared: &all []\neval_cases: *all\n", "a: ["])
def test_a_file_that_cannot_take_a_case_is_left_alone(tmp_path, text):
    (path := tmp_path / "set.yaml").write_text(text)
    with pytest.raises(SetupError):
        add_case(path, NEW)
    assert path.read_text() == text


def test_writers_at_the_same_time_lose_no_case(tmp_path):
    path = tmp_path / "set.evalset.json"
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda number: add_case(path, scenario(f"case_{number}")), range(8))]
    assert len(json.loads(path.read_text())["eval_cases"]) == 8
    assert [*tmp_path.iterdir()] == [path]


def writes_scenarios(gemini):
    def write(request):
        wanted = request.schema["properties"]["scenarios"]["maxItems"]
        openings = ["Always this.", *(f"Request {len(gemini.requests)}, {n}." for n in range(wanted))][: max(wanted, 2)]
        return {"scenarios": [{"starting_prompt": each, "conversation_plan": "Book Friday."} for each in openings]}

    return write


def test_generated_scenarios_come_from_the_agents_instructions_and_tools_and_can_be_run(project, gemini):
    project.agent('root_agent = LlmAgent(name="desk", model=MODEL, instruction="Help {guest}.", tools=[book])')
    settings = {
        "count": 7,
        "modelName": "gemini-2.5-pro",
        "generation_instruction": "Be rude.",
        "environment_context": "Open Friday.",
    }
    project.write("generation.json", settings)
    obedient, gemini.agent = gemini.agent, writes_scenarios(gemini)
    project.simeval(*GENERATE, "--user_simulation_config_file", "generation.json").expect(0)

    assert len({case.conversation_scenario.starting_prompt for case in as_adk_reads(project)}) == 7
    assert {request.model for request in gemini.requests} == {"gemini-2.5-pro"}
    for words in ("Help {guest}.", "Book a day.", "Be rude.", "Open Friday.", "Always this."):
        assert words in gemini.requests[1].text
    gemini.agent = obedient
    project.config(criteria={"multi_turn_task_success_v1": 1})
    assert len(project.run("main").expect(0).statuses) == 7


def test_scenarios_that_were_written_before_the_model_failed_are_kept(project, gemini):
    del project.env["GOOGLE_API_KEY"]
    assert "needs credentials" in project.simeval(*GENERATE).expect(2).err
    assert not (project.folder / "desk/main.evalset.json").exists()

    project.write("generation.yaml", f"base_url: {gemini.url}\nmodel_name: mine")
    write = writes_scenarios(gemini)
    gemini.agent = lambda request: write(request) if len(gemini.requests) == 1 else "I would rather not."
    result = project.simeval(*GENERATE, "--user-simulation-config-file", "generation.yaml", "--count", 9).expect(3)
    assert "are kept" in result.err
    assert len(as_adk_reads(project)) == 5
