from fastapi.testclient import TestClient
from google.adk.cli.fast_api import get_fast_api_app
from google.adk.evaluation.eval_case import get_all_tool_calls_with_responses
from google.adk.evaluation.local_eval_set_results_manager import LocalEvalSetResultsManager

from tests.support.gemini import BLOCKED, verdicts
from tests.support.project import FINAL, SPEAKS, judged, scenario, script, turn


def test_adk_reads_the_result_and_its_dev_server_lists_it(project, gemini):
    gemini.judge = lambda request: BLOCKED if "Unjudgeable" in request.text else verdicts(request)
    books = turn('call book {"day": "friday"}', calls=[("book", {"day": "monday"})])
    project.cases(script("wrong_day", "Hello.", books), scenario("chat"), script("undecided", "Unjudgeable."))
    repeats = {"num_runs": 2, "cross_run_criteria": [{"method": "pass_hat_k", "k": 2}]}
    project.config(criteria={"tool_trajectory_avg_score": 1, FINAL: judged("polite")}, multi_run_config=repeats)
    project.run().expect(1)

    manager = LocalEvalSetResultsManager(str(project.folder))
    (name,) = manager.list_eval_set_results("desk")
    result = manager.get_eval_set_result("desk", name)
    assert [
        (each.eval_id, each.repetition_index, each.final_eval_status.name) for each in result.eval_case_results
    ] == [
        (eval_id, repeat, status)
        for eval_id, status in (("wrong_day", "FAILED"), ("chat", "PASSED"), ("undecided", "NOT_EVALUATED"))
        for repeat in (0, 1)
    ]
    first, second = result.eval_case_results[0].eval_metric_result_per_invocation
    assert [each.eval_metric_results[0].eval_status.name for each in (first, second)] == ["PASSED", "FAILED"]
    assert second.eval_metric_results[1].details.rubric_scores[0].rationale == "About polite."
    ((call, answer),) = get_all_tool_calls_with_responses(second.actual_invocation.intermediate_data)
    assert (call.args, answer.response) == ({"day": "friday"}, {"booked": "friday"})
    assert second.expected_invocation.intermediate_data.tool_uses[0].args == {"day": "monday"}
    summaries = [(each.pass_rate, each.cross_run_results[0].value) for each in result.multi_run_case_summaries]
    assert summaries == [(0, 0), (1, 1), (None, None)]

    app = get_fast_api_app(agents_dir=str(project.folder), web=True, use_local_storage=False)
    server = TestClient(app, base_url="http://127.0.0.1:8000")
    assert server.get("/dev/apps/desk/eval-results").json() == {"evalResultIds": [name]}
    assert len(server.get(f"/dev/apps/desk/eval-results/{name}").json()["evalCaseResults"]) == 6


def test_a_result_file_that_cannot_be_written_changes_no_verdict(project):
    project.cases(script("case", "Hello.", checks=[SPEAKS]))
    project.write("desk/.adk", "a file in the folder's place")
    assert "results for `adk web` were not written" in project.run().expect(0).err
