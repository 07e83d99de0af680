import json

import pytest
from google.adk.evaluation.gcs_eval_set_results_manager import GcsEvalSetResultsManager
from google.adk.evaluation.gcs_eval_sets_manager import GcsEvalSetsManager
from google.adk.evaluation.local_eval_set_results_manager import LocalEvalSetResultsManager
from google.adk.evaluation.local_eval_sets_manager import LocalEvalSetsManager

from tests.support.bucket import Bucket
from tests.support.project import SPEAKS, scenario

BLOB = "desk/evals/eval_sets/main.evalset.json"
IN_BUCKET = ("--eval_storage_uri", "gs://evals")
ADD = ("eval_set", "add_eval_case", "desk", "main", "--scenarios_file", "scenarios.json")


@pytest.fixture
def bucket(project, monkeypatch):
    server = Bucket()
    project.env |= server.env
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    project.write("scenarios.json", {"scenarios": [{"starting_prompt": "Olá.", "conversation_plan": "Greet."}]})
    yield server
    server.close()


def test_a_storage_folder_holds_the_evalsets_and_results_where_adk_looks(project, bucket):
    store = project.folder / "my store"
    project.write("desk/.env", f"ADK_EVAL_STORAGE_URI={store.as_uri()}")
    project.cases(scenario("not_this_one"))
    project.simeval("eval_set", "create", "desk", "main").expect(0)
    project.simeval(*ADD).expect(0)
    (case,) = LocalEvalSetsManager(str(store)).get_eval_set("desk", "main").eval_cases
    assert [*project.run("main", "--no-score").expect(0).statuses] == [case.eval_id]
    assert len(LocalEvalSetResultsManager(str(store)).list_eval_set_results("desk")) == 1
    assert not (project.folder / "desk/.adk").exists()


def test_a_bucket_is_shared_with_adks_managers_and_keeps_unknown_keys(project, bucket):
    old = scenario("old", checks=[SPEAKS])
    bucket.put(BLOB, json.dumps({"eval_set_id": "main", "owner": "desk team", "eval_cases": [old]}).encode())
    project.simeval(*ADD, *IN_BUCKET).expect(0)
    assert json.loads(bucket.blobs[BLOB][0])["owner"] == "desk team"
    cases = GcsEvalSetsManager("evals", project="test").get_eval_set("desk", "main").eval_cases
    assert [case.conversation_scenario.starting_prompt for case in cases] == ["Hello.", "Olá."]

    assert project.run("main:old", *IN_BUCKET).expect(0).statuses == {"old": "passed"}
    results = GcsEvalSetResultsManager("evals", project="test")
    (name,) = results.list_eval_set_results("desk")
    assert results.get_eval_set_result("desk", name).eval_case_results[0].eval_id == "old"

    del bucket.blobs[BLOB]
    assert "no such eval set in gs://evals" in project.run("main", *IN_BUCKET).expect(2).err


def test_a_change_that_someone_else_made_in_the_bucket_is_not_overwritten(project, bucket):
    bucket.before_upload = lambda: bucket.put(BLOB, b"theirs")
    assert "Someone else changed" in project.simeval("eval_set", "create", "desk", "main", *IN_BUCKET).expect(2).err
    assert bucket.blobs[BLOB][0] == b"theirs"


@pytest.mark.parametrize(
    ("uri", "words"), [("gs://missing", "does not exist"), ("file://relative", "file:///ABSOLUTE")]
)
def test_storage_that_cannot_be_used_is_found_before_any_model_call(project, gemini, bucket, uri, words):
    project.cases(scenario("case", checks=[SPEAKS]))
    assert words in project.run("--eval_storage_uri", uri).expect(2).err
    assert not gemini.requests
