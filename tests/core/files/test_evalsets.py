"""The forms in which people have their evalsets and configs."""

import copy
import json
from pathlib import Path

import pytest
from google.adk.evaluation.eval_case import get_all_tool_calls
from google.adk.evaluation.eval_set import EvalSet as AdkEvalSet
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic.alias_generators import to_camel

from simeval.core.case import text_of
from simeval.core.diagnostics import Diagnostics
from simeval.core.files.documents import Document
from simeval.core.files.evalsets import load_evalset
from simeval.engine.plan import Planner
from tests.core.files.test_documents import DATA, paths_in
from tests.support.gemini import Gemini
from tests.support.project import FINAL, SPEAKS, Project, environment, judged, rubric, scenario, script, simulate, turn

CALL = {"name": "book", "args": {"day": "friday"}}
BOOKS = ("Book it.", "Booked.", [CALL])
OLD_TURN = {
    "query": "Book it.",
    "reference": "Booked.",
    "expected_tool_use": [{"tool_name": "book", "tool_input": {"day": "friday"}, "mock_tool_output": "ok"}],
    "expected_intermediate_agent_responses": ["One moment.", {"author": "desk", "text": "Nearly."}],
}
EVENT = {"author": "desk", "content": {"parts": [{"function_call": CALL, "thought_signature": "-_8AAQ=="}]}}
ASKS = {"user_content": {"parts": [{"text": "Book it."}]}, "final_response": {"parts": [{"text": "Booked."}]}}
PERSONA = {"id": "expert", "description": "Knows it all.", "behaviors": []}


def modern(*turns, **more):
    return {"eval_set_id": "set", "eval_cases": [{"eval_id": "set", "conversation": [*turns], **more}]}


FORMS = {
    "today's": (modern(turn("Book it.", "Booked.", [("book", {"day": "friday"})])), [BOOKS]),
    "flat list": ([OLD_TURN, {"query": "Bye."}], [BOOKS, ("Bye.", "", [])]),
    "named cases": ([{"name": "set", "data": [OLD_TURN], "initial_session": {}}], [BOOKS]),
    "events": (modern(ASKS | {"intermediate_data": {"invocation_events": [EVENT]}}), [BOOKS]),
    "empty data": (modern(ASKS | {"intermediate_data": {}}), [("Book it.", "Booked.", [])]),
    "bare strings": (
        modern(ASKS | {"intermediate_data": {"toolUses": [CALL], "intermediate_responses": ["Hm."]}}),
        [BOOKS],
    ),
    "nulls": (
        modern(
            ASKS | {"final_response": None, "invocation_id": None, "intermediate_data": {"tool_uses": None}},
            session_input={"app_name": "a", "user_id": "u", "state": None},
            creation_timestamp=None,
        ),
        [("Book it.", "", [])],
    ),
    "dataset": (
        {
            "eval_cases": [
                {"eval_case_id": "set", "prompt": "Book it.", "reference": {"response": ASKS["final_response"]}}
            ]
        },
        [("Book it.", "Booked.", [])],
    ),
    "built-in persona": ({"eval_cases": [scenario("set", persona="NOVICE", checks=[SPEAKS])]}, []),
    "custom persona": ({"eval_cases": [scenario("set", persona=PERSONA, owner="kept")]}, []),
}
EVALSET = {
    "eval_set_id": "set",
    "eval_cases": [
        script(
            "a",
            turn("Book it.", "Booked.", [("book", {"day": "friday"})], rubrics=[rubric("r")]),
            session_input={"app_name": "a", "user_id": "u", "state": {"paid": True}},
            final_session_state={"paid": True},
        ),
        scenario("b", persona="EXPERT", checks=[SPEAKS]),
    ],
}
CONFIG = {
    "criteria": {
        "response_match_score": 1,
        "tool_trajectory_avg_score": {"threshold": 1, "match_type": 1, "ignore_args": True},
        "tool_parameter_match": {"threshold": 0.5, "match_type": "any order"},
        "hallucinations_v1": {"threshold": 0.5},
        "token_usage_v1": {"max": 900},
        "mine": {"threshold": 3, "unit": "words"},
        FINAL: judged("a", judge_model="openai/gpt-4o", judge_model_config={"temperature": 0}),
    },
    "custom_metrics": {"mine": {"code_config": {"name": "metrics.mine"}}},
    "checks": [{"id": "once", "step": {"tool": "book"}, "times": 1}],
    "user_simulator_config": {"type": "llm_backed", "max_allowed_invocations": 4},
    "environment_simulation_config": environment(
        simulate("book", {"injected_error": {"injected_http_error_code": 503, "error_message": "Down."}}),
        simulate("search", mock_strategy_type=1),
        environment_data={"days": ["friday"]},
    ),
    "multi_run_config": {
        "num_runs": 3,
        "cross_run_scoring": {"method": "pass_rate", "threshold": 0.5},
        "cross_run_scoring_by_metric": {"once": "min_over_runs"},
        "cross_run_criteria": [{"method": "pass_hat_k", "k": 2}],
    },
    "models": {"*": {"max_attempts": 2}},
}
NAMED_BY_THE_USER = {"criteria", "custom_metrics", "cross_run_scoring_by_metric", "models"}
USERS_DATA = {"args", "state", "final_session_state", "environment_data"}


def document(data):
    return Document(Path("set.test.json"), copy.deepcopy(data), Diagnostics().about("set.test.json"))


def cases_of(data):
    evalset = load_evalset(document(data))
    assert evalset.place.diagnostics.in_order() == []
    return [case for case, _ in evalset.cases]


def rules_of(data):
    given = document(data)
    return Planner(given.place.diagnostics).rules_at(given.path, given)


@st.composite
def respelled(draw, data, comments=False, parent=""):
    """Each key in either spelling."""
    if isinstance(data, list):
        return [draw(respelled(item, comments)) for item in data]
    if not isinstance(data, dict) or parent in USERS_DATA:
        return data
    spell = (lambda key: key) if parent in NAMED_BY_THE_USER else draw(st.sampled_from([to_camel, str]))
    written = {spell(key): draw(respelled(value, comments, key)) for key, value in data.items()}
    return written | (
        {"_comment": "Why."} if comments and parent != "judge_model_config" and draw(st.booleans()) else {}
    )


@st.composite
def damaged(draw, data):
    """With one value replaced by any other, or left out."""
    data = parent = copy.deepcopy(data)
    *path, last = draw(st.sampled_from([*paths_in(data)]))
    for step in path:
        parent = parent[step]
    if draw(st.booleans()):
        parent[last] = draw(st.sampled_from([None, [], {}, "", 0, True]) | DATA)
    else:
        del parent[last]
    return data


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    gemini = Gemini()
    gemini.close()
    project = Project(tmp_path_factory.mktemp("schemas"), gemini)
    printed = {kind: json.loads(project.simeval("schema", kind).expect(0).out) for kind in ("config", "evalset")}
    return {kind: Draft202012Validator(schema) for kind, schema in printed.items()}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_loads_and_fits_the_schema(form, schemas):
    data, expected = FORMS[form]
    (case,) = cases_of(data)
    turns = [
        (
            text_of(each.user_content),
            text_of(each.final_response),
            [call.model_dump(exclude_none=True) for call in get_all_tool_calls(each.intermediate_data)],
        )
        for each in case.script
    ]
    assert (case.eval_id, turns) == ("set", expected)
    schemas["evalset"].validate(data)


def test_bytes_are_decoded_as_adk_decodes_them():
    picture = {"parts": [{"inline_data": {"mime_type": "image/png", "data": "+/8AAQ=="}}]}
    data = modern({"user_content": picture, "intermediate_data": {"invocation_events": [EVENT]}})
    (ours,), (theirs,) = cases_of(data), AdkEvalSet.model_validate_json(json.dumps(data)).eval_cases
    assert ours.script[0].model_dump() == theirs.conversation[0].model_dump() | {
        key: value for key, value in ours.script[0] if key not in type(theirs.conversation[0]).model_fields
    }
    assert ours.script[0].user_content.parts[0].inline_data.data == b"\xfb\xff\x00\x01"


def test_a_near_miss_in_an_older_form_is_not_taken_for_an_extra_key():
    use = {"tool_name": "book", "tool_inputs": {"day": "friday"}}
    for data, path in (
        ([{"query": "Hi.", "referense": "Hello."}], "[0].referense"),
        ([{"query": "Hi.", "expected_tool_use": [use]}], "[0].expected_tool_use[0].tool_inputs"),
        ({"eval_cases": [{"prompt": "Hi.", "refrence": "Hello."}]}, "eval_cases[0].refrence"),
    ):
        assert [each.path for each in load_evalset(document(data)).place.diagnostics.in_order()] == [path]


def test_legacy_tests_are_found_and_start_from_the_session_beside_them(project, gemini):
    project.agent('root_agent = LlmAgent(name="desk", model=MODEL, instruction="The guest is {guest}.")')
    old = json.dumps([{"query": "Olá.", "reference": "You said: Olá."}], indent=1, ensure_ascii=False)
    project.write("données 日本/old.json", old.replace("\n", "\r\n").encode("utf-16"))
    project.write("données 日本/initial.session.json", {"id": "s", "state": {"guest": "Ann"}, "events": []})
    (project.folder / "desk/linked").symlink_to("../données 日本")
    assert project.run().expect(0).statuses == {"old": "passed"}
    assert "The guest is Ann." in gemini.requests[0].instructions


def test_ids_may_hold_paths_colons_and_commas(project):
    ids = ["tests/a.json", "a: b, c ", "plain", "other"]
    project.write(
        "desk/x.evalset.json", {"eval_set_id": "../../x.json", "eval_cases": [script(each, "Hi.") for each in ids]}
    )
    result = project.run("x:a: b, c ", "desk/x.evalset.json:plain, tests/a.json,").expect(0)
    assert [*result.statuses] == ids[:3]
    assert len([*project.folder.glob("desk/.adk/eval_history/*.evalset_result.json")]) == 1


@settings(max_examples=25)
@given(respelled(EVALSET), respelled(CONFIG, comments=True))
def test_spelling_and_comments_change_nothing(schemas, evalset, config):
    assert cases_of(evalset) == cases_of(EVALSET)
    rules, plain = rules_of(config), rules_of(CONFIG)
    assert rules.file.place.diagnostics.in_order() == []
    assert rules.criteria == plain.criteria
    assert rules.file.config.model_dump(exclude={"criteria"}) == plain.file.config.model_dump(exclude={"criteria"})
    schemas["evalset"].validate(evalset)
    schemas["config"].validate(config)


@settings(max_examples=200)
@given(damaged(EVALSET))
def test_a_damaged_evalset_never_loses_a_case_in_silence(data):
    evalset = load_evalset(document(data))
    problems = evalset.place.diagnostics.in_order()
    assert all(each.problem and each.fix for each in problems)
    assert problems or len(evalset.cases) == len(data["eval_cases"])


@settings(max_examples=300)
@given(damaged(CONFIG))
def test_a_damaged_config_never_loses_a_criterion_in_silence(data):
    rules = rules_of(data)
    problems = rules.file.place.diagnostics.in_order()
    assert all(each.problem and each.fix for each in problems)
    assert (
        problems or {name for name in data.get("criteria") or {} if not name.startswith("_")} <= rules.criteria.keys()
    )


@pytest.mark.parametrize("kind", ["config", "evalset"])
def test_the_schema_accepts_a_null_or_a_missing_key_wherever_the_loader_does(schemas, kind):
    original = CONFIG if kind == "config" else EVALSET
    for *path, last in paths_in(original):
        for remove in (False, True):
            data = parent = copy.deepcopy(original)
            for step in path:
                parent = parent[step]
            parent.pop(last) if remove else parent.__setitem__(last, None)
            place = rules_of(data).file.place if kind == "config" else load_evalset(document(data)).place
            assert place.diagnostics.errors_seen or schemas[kind].is_valid(data), (path, last, remove)


def test_the_schema_refuses_a_misspelled_key_and_a_missing_one(schemas):
    assert not schemas["config"].is_valid({"paralelism": 1})
    assert not schemas["config"].is_valid({"criteria": {FINAL: {"rubrics": []}}})
    assert not schemas["evalset"].is_valid(modern(ASKS | {"final_responce": None}))
    assert not schemas["evalset"].is_valid({"eval_cases": [{"conversation": [ASKS]}]})


def test_a_legacy_test_with_sorted_keys_is_found_among_other_json_files(project):
    project.write("desk/old.json", json.dumps([{"query": "Hi", "expected_tool_use": []}], sort_keys=True))
    project.write("desk/bookings.json", [{"reference": "A-1"}])
    assert project.run().expect(0).statuses == {"old": "passed"}
