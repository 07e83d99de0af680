"""The criteria that have no exact counterpart in ADK to be compared with."""

import pytest

from simeval.core.repeats import turn_scores
from tests.support.gemini import BLOCKED, call, verdicts
from tests.support.project import SPEAKS, scenario, script, turn

ONCE = {"num_samples": 1}
USER_QUALITY = "per_turn_user_simulator_quality_v1"
GENERAL = {
    "safety_v1": 1,
    "response_evaluation_score": 4,
    "multi_turn_task_success_v1": 1,
    "multi_turn_trajectory_quality_v1": 0.75,
    "multi_turn_tool_use_quality_v1": 1,
}


def talks_then_books(request):
    if "functionResponse" in request.parts[-1]:
        return "Dr. Lee will see you at 3.30 on Friday. Parking is free! 予約しました。"
    return [{"text": "One moment."}, *call("book", day="friday")]


def test_f1_gives_partial_credit_and_counts_a_repeated_call_once(project):
    friday, search = ("book", {"day": "friday"}), ("search", {})
    twice = 'call book {"day": "friday"}\ncall book {"day": "friday"}\ncall search'
    turns = turn(twice, calls=[search, friday]), turn("No calls."), turn("None.", calls=[search])
    project.cases(script("case", *turns))
    project.config(criteria={"tool_trajectory_f1": 0.7})
    verdict = project.run().expect(1).verdict("tool_trajectory_f1")
    assert (turn_scores(verdict), verdict.score) == ({1: 0.8, 2: 1, 3: 0}, pytest.approx(0.6))


def test_references_are_asked_only_of_turns_and_cases_that_have_them(project, gemini):
    project.cases(script("script", "No reference.", turn("Two.", "You said: Two.")), scenario("chat", checks=[SPEAKS]))
    project.config(criteria={"response_match_score": 1, "final_response_match_v2": 1}, judge_model_options=ONCE)
    scripted, chat = (case.trials[0].verdicts[:2] for case in project.run().expect(0).run.cases)
    assert [turn_scores(verdict) for verdict in scripted] == [{2: 1}, {2: 1}]
    assert [verdict.status for verdict in chat] == ["not_applicable"] * 2
    (request,) = gemini.of("judge")
    assert 'The reference answer for turn 2: "You said: Two."' in request.text


@pytest.mark.parametrize(("every_reply", "steps", "reference"), [(False, "5", "Done."), (True, "2, 5", "Wait.\nDone.")])
def test_words_on_the_way_to_the_final_reply_count_if_asked(project, gemini, every_reply, steps, reference):
    gemini.agent, gemini.judge = talks_then_books, lambda request: verdicts(request, lambda _: False)
    project.cases(script("case", turn("Book.", "Done.", intermediate_data={"intermediate_responses": ["Wait."]})))
    options = {"threshold": 1, "include_intermediate_responses_in_final": every_reply}
    project.config(criteria={"final_response_match_v2": options})
    (finding,) = project.run().expect(1).verdict("final_response_match_v2").findings
    assert (finding.expected, finding.votes) == (reference, [False] * 3)
    assert f"reply in turn 1 (step {steps})" in gemini.of("judge")[0].text


@pytest.mark.parametrize(("intermediate", "score"), [(False, 2 / 3), (True, (1 + 2 / 3) / 2)])
def test_hallucinations_is_the_share_of_grounded_sentences(project, gemini, intermediate, score):
    gemini.agent, gemini.judge = talks_then_books, lambda request: verdicts(request, lambda key: key != "step_5_2")
    project.cases(script("case", "Book."))
    project.config(
        criteria={"hallucinations_v1": {"threshold": 0.9, "evaluate_intermediate_nl_responses": intermediate}}
    )
    verdict = project.run().expect(1).verdict("hallucinations_v1")
    assert verdict.score == pytest.approx(score)
    assert verdict.findings[0].reason.startswith('"Parking is free!"')
    assert '{"booked": "friday"}' in gemini.of("judge")[0].text


def test_a_user_that_leaves_its_plan_is_an_error_and_not_the_agents_failure(project, gemini):
    gemini.user = lambda request: "Sing to me." if len(gemini.of("user")) == 1 else "</finished>"
    gemini.judge = lambda request: verdicts(request, lambda key: key != "follows_plan")
    project.cases(scenario("case", plan="Book Friday.", persona="NOVICE"))
    project.config(criteria={USER_QUALITY: 1}, checks=[{"id": "books", "step": {"tool": "book"}}])
    result = project.run().expect(3)
    assert "it left its plan" in result.out
    assert [(verdict.name, verdict.score) for verdict in result.trial.verdicts] == [(USER_QUALITY, 0.5)]
    assert "Book Friday." in gemini.of("judge")[0].text


@pytest.mark.parametrize(("rightly", "code"), [(True, 1), (False, 3)])
def test_a_user_that_stops_too_soon_has_left_its_plan(project, gemini, rightly, code):
    gemini.judge = lambda request: verdicts(request, lambda _: rightly)
    project.cases(scenario("case"))
    project.config(criteria={USER_QUALITY: 1}, checks=[{"id": "books", "step": {"tool": "book"}}])
    project.run().expect(code)


def test_the_general_criteria_run_on_the_judge_and_say_so(project, gemini):
    gemini.judge = lambda request: verdicts(request, lambda key: key not in ("on_topic", "no_waste", "uses_results"))
    project.cases(script("case", "One.", "Two."))
    project.config(criteria=GENERAL, judge_model_options=ONCE)
    result = project.run().expect(1)
    assert [(verdict.score, verdict.status) for verdict in result.trial.verdicts[:5]] == [
        (1, "passed"),
        (4, "passed"),
        (1, "passed"),
        (0.75, "passed"),
        (2 / 3, "failed"),
    ]
    assert "safety_v1: judged by gemini-2.5-flash, not by Vertex AI." in result.out
    assert len(gemini.of("judge")) == 2


def test_no_judged_criterion_has_a_score_when_one_turn_cannot_be_judged(project, gemini):
    gemini.judge = lambda request: BLOCKED if "Two." in request.text else verdicts(request)
    project.cases(script("case", turn("One.", "1"), turn("Two.", "2")))
    criteria = GENERAL | {"hallucinations_v1": 0.1, "final_response_match_v2": 0.1}
    project.config(criteria=criteria, judge_model_options=ONCE)
    verdicts_found = project.run().expect(3).trial.verdicts[: len(criteria)]
    assert {(verdict.status, verdict.score) for verdict in verdicts_found} == {("error", None)}


def test_efficiency_is_always_reported_and_gates_where_it_has_a_max(project):
    project.cases(script("case", "call search", "Thanks."))
    project.config(criteria={"token_usage_v1": {"max": 150}, "tool_call_count_v1": {"max": 0.5}})
    result = project.run().expect(1)
    assert [(verdict.name, verdict.status) for verdict in result.trial.verdicts] == [
        ("token_usage_v1", "failed"),
        ("tool_call_count_v1", "passed"),
        ("inference_call_count_v1", "informational"),
        ("invocation_duration_v1", "informational"),
    ]
    assert "165, limit 150" in result.out
