"""The simulated user: what it is told, and how its conversations end."""

import pytest

from tests.support.gemini import BLOCKED, error, obedient_agent
from tests.support.project import SPEAKS, scenario


def play(project, gemini, replies, case=None, **user):
    replies = iter(replies)
    gemini.user = lambda request: next(replies)
    project.cases(case or scenario("case"))
    project.config(
        checks=[SPEAKS], user_simulator_config={"type": "llm_backed", **user}, models={"*": {"max_attempts": 2}}
    )
    return project.run()


def said(result):
    return [step.text for step in result.transcript.steps if step.kind == "user"]


@pytest.mark.parametrize(
    ("last", "words"), [("</finished>", []), ("Thanks, bye. </finished>", ["Thanks, bye."]), ('"</FINISHED>".', [])]
)
def test_words_that_come_with_the_stop_signal_are_delivered(project, gemini, last, words):
    result = play(project, gemini, ["And then?", last]).expect(0)
    assert (said(result), result.trial.stop_reason) == (["Hello.", "And then?", *words], "user_finished")


def test_the_turn_limit_counts_the_starting_prompt_and_fails_the_case(project, gemini):
    result = play(project, gemini, ["More."] * 9, max_allowed_invocations=3).expect(1)
    assert (len(said(result)), result.trial.stop_reason, result.trial.verdicts) == (3, "turn_limit", [])


def test_a_conversation_that_ends_at_the_limit_was_not_cut_off(project, gemini):
    assert play(project, gemini, ["More.", "</finished>"], max_allowed_invocations=2).expect(0)


def test_on_turn_limit_can_score_the_conversation_as_it_stands(project, gemini):
    result = play(project, gemini, ["More."] * 9, max_allowed_invocations=2, on_turn_limit="score").expect(0)
    assert result.trial.stop_reason == "turn_limit"


@pytest.mark.parametrize("reply", [error(500), BLOCKED, " "])
def test_a_user_that_fails_is_an_error_that_names_it(project, gemini, reply):
    result = play(project, gemini, [reply] * 9).expect(3)
    assert (result.trial.stop_reason, result.trial.verdicts) == ("harness_error", [])
    assert result.trial.stop_detail.startswith("simulated user: ")


OWN_PERSONA = {
    "id": "expert",
    "description": "A hurried pilot.",
    "behaviors": [
        {"name": "Terse", "description": "Few words.", "behavior_instructions": ["Say roger."], "violation_rubrics": []}
    ],
}


@pytest.mark.parametrize(
    ("persona", "words"),
    [("NOVICE", "let the agent lead"), ("EXPERT", "correct it"), ("EVALUATOR", "do the job"), (OWN_PERSONA, "roger")],
)
def test_it_is_given_its_plan_and_persona(project, gemini, persona, words):
    case = scenario("case", plan="Order tea.", persona=persona)
    play(project, gemini, ["</finished>"], case, model="gemini-x", model_configuration={"temperature": 0.25}).expect(0)
    (request,) = gemini.of("user")
    assert "Order tea." in request.instructions
    assert words in request.instructions
    assert (request.model, request.body["generationConfig"]["temperature"]) == ("gemini-x", 0.25)


@pytest.mark.parametrize("included", [False, True])
def test_it_sees_tool_calls_only_if_asked(project, gemini, included):
    play(project, gemini, ["</finished>"], scenario("case", "call search"), include_function_calls=included).expect(0)
    assert ("calls tool search" in gemini.of("user")[0].text) == included


def test_custom_instructions_replace_ours_and_the_agents_words_are_not_a_template(project, gemini):
    gemini.agent = lambda request: "</finished>" if request.text.startswith("Plan:") else obedient_agent(request)
    template = "Plan: {{ conversation_plan }} Stop: {{ stop_signal }} So far: {{ conversation_history }}"
    play(project, gemini, [], scenario("case", "{{ 6 * 7 }}", "Order tea."), custom_instructions=template).expect(0)
    prompt = gemini.requests[-1].text
    assert prompt.startswith("Plan: Order tea. Stop: </finished> So far: ")
    assert "You said: {{ 6 * 7 }}" in prompt
