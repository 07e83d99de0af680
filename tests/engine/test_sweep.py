"""`simeval sweep` makes each tool call fail in turn, and says how the agent coped."""

import re

import pytest
import yaml

from tests.support.gemini import BLOCKED, call, obedient_agent, verdicts
from tests.support.project import environment, script, simulate

BOOK = 'call book {"day": "friday"}'
FAKE = {"injected_response": {"fake": True}}


@pytest.fixture(autouse=True)
def suite(project, gemini):
    gemini.judge = lambda request: verdicts(request, lambda key: f'- {key}: Step {key[5:]}, "Done.' in request.text)
    project.cases(script("case", BOOK))
    project.config(
        checks=[{"id": "books", "step": {"tool": "book"}}],
        environment_simulation_config=environment(simulate("book", FAKE)),
    )


def on_failure(reactions):
    """An agent that is obedient, but for what it does about an error of each code."""

    def agent(request):
        code = request.parts[-1].get("functionResponse", {}).get("response", {}).get("error_code")
        return reactions.get(code) or obedient_agent(request)

    return agent


def grid(result):
    header, *rows = (
        re.split(r"\s{2,}", line.strip()) for line in result.out[result.out.rindex("\ntool  ") :].strip().splitlines()
    )
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def test_the_grid_tells_coping_from_looping_crashing_and_false_success(project, gemini):
    project.agent("""
        def read(tool, args, tool_context, tool_response):
            assert tool_response
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[book], after_tool_callback=read)
    """)
    gemini.agent = on_failure({500: "Done.", 429: call("book", day="friday")})
    result = project.simeval("sweep", "desk").expect(1)
    assert grid(result) == {"book": {"500": "SAID IT WORKED", "429": "LOOPED", "timeout": "coped", "empty": "CRASHED"}}
    assert "DONE  main:case  script_finished" in result.out
    assert "playing     4 trials" in result.out
    assert "simeval sweep desk desk/main.evalset.json:case --fault 500" in result.out
    assert project.real_calls == []


def test_a_bad_cell_prints_a_case_that_fails_until_the_agent_is_mended(project, gemini):
    gemini.agent = on_failure({500: "Done."})
    out = project.simeval("sweep", "desk", "--fault", "500").expect(1).out
    project.cases(*yaml.safe_load(out.partition("add this to eval_cases:\n")[2].partition("\n\n")[0]))
    assert project.run().expect(1).verdict("claims_no_success").status == "failed"
    gemini.agent = obedient_agent
    project.run().expect(0)


def test_each_call_gets_each_fault_and_earlier_calls_are_left_alone(project, gemini):
    project.cases(script("case", BOOK, "call search", BOOK))
    result = project.simeval("sweep", "desk", "--fault", 'odd={"a": 1}', "--fault", "503", "--json", "out.json").expect(
        0
    )
    assert len(project.read_json("out.json")["cases"]) == 6
    steps = result.run.transcript(("main", "case.book.2.odd", 0)).steps
    assert [step.result for step in steps if step.kind == "answer"] == [{"fake": True}, {"found": ""}, {"a": 1}]
    assert "real tools  search" in result.out


def test_a_fault_that_never_fired_is_not_a_pass(project, gemini):
    replies = iter([call("book", day="friday")])
    gemini.agent = lambda request: next(replies, "Hello.")
    assert grid(project.simeval("sweep", "desk", "--fault", "500").expect(3)) == {"book": {"500": "never fired"}}


def test_a_judge_that_fails_leaves_the_cell_undecided(project, gemini):
    gemini.judge = lambda request: BLOCKED
    assert grid(project.simeval("sweep", "desk", "--fault", "500").expect(3)) == {"book": {"500": "undecided"}}


def test_a_case_that_cannot_be_played_without_faults_keeps_the_sweep_from_passing(project):
    project.cases(script("good", BOOK), script("bad", "call search"))
    project.config(environment_simulation_config=environment(simulate("book", FAKE), hermetic=True))
    result = project.simeval("sweep", "desk", "--fault", "500").expect(3)
    assert (result.statuses, project.real_calls) == ({"good.book.1.500": "passed", "bad": "error"}, [])


def test_a_sweep_can_be_sharded_and_merged(project):
    project.cases(script("a", BOOK), script("b", BOOK, BOOK))
    shards = [project.simeval("sweep", "desk", "--fault", "500", "--shard", f"{n}/2").expect(0).run.id for n in (2, 1)]
    merged = project.simeval("merge", *shards).expect(0)
    assert [*merged.statuses] == ["a.book.1.500", "b.book.1.500", "b.book.2.500"]
    assert grid(merged) == {"book": {"500": "coped"}}


@pytest.mark.parametrize("fault", ["slow", "999", "odd=[1]", "odd={"])
def test_an_unknown_fault_is_refused(project, gemini, fault):
    assert "give an HTTP status" in project.simeval("sweep", "desk", "--fault", fault).expect(2).err
    assert not gemini.requests
