"""What a client owes the agent: confirmations, and the results of long-running calls."""

import pytest

from tests.simulators.test_tools import BOOK, FAKE, play
from tests.support.project import SPEAKS, scenario, simulate

CONFIRMING = 'root_agent = LlmAgent(name="desk", model=MODEL, tools=[FunctionTool(book, require_confirmation=True)])'
SAVED_APPROVAL = {
    "user_content": {
        "parts": [
            {"function_response": {"id": "old", "name": "adk_request_confirmation", "response": {"confirmed": True}}}
        ]
    }
}


@pytest.mark.parametrize(
    ("turns", "stated", "source"),
    [
        ([BOOK], {"book": True}, "injected"),
        ([BOOK], {"book": [False]}, "rejected"),
        ([BOOK, "Yes, please."], {}, "injected"),
        ([BOOK, "No."], {}, "rejected"),
        ([BOOK, SAVED_APPROVAL], {}, "injected"),
    ],
)
def test_a_script_answers_a_request_for_confirmation(project, turns, stated, source):
    project.agent(CONFIRMING)
    result = play(project, *turns, tools=[simulate("book", FAKE)], case={"confirmations": stated}).expect(0)
    assert [answer[:2] for answer in result.answers] == [("book", source)]
    assert [step.approved for step in result.transcript.steps if step.kind == "confirmation"] == [source == "injected"]


@pytest.mark.parametrize("words", ["OK wait, don't book it.", "No problem, go ahead."])
def test_words_that_are_no_plain_yes_or_no_decide_nothing(project, words):
    project.agent(CONFIRMING)
    steps = play(project, BOOK, words).transcript.steps
    assert ([step for step in steps if step.kind == "confirmation"], project.real_calls) == ([], [])


def test_the_simulated_user_is_asked_to_confirm(project, gemini):
    project.agent(CONFIRMING)
    gemini.user = lambda request: {"verdict": "yes"} if request.schema else "</finished>"
    project.cases(scenario("asks", BOOK))
    project.config(checks=[SPEAKS])
    assert project.run().expect(0).answers == [("book", "real", {"booked": "friday"})]
    assert 'call to book with {"day": "friday"}' in gemini.of("user")[0].text


def test_a_workflows_tool_node_is_confirmed_too(project):
    project.agent("""
        node = FunctionTool(book, require_confirmation=True)
        root_agent = Workflow(name="flow", edges=[("START", node, LlmAgent(name="desk", model=MODEL))])
    """)
    result = play(project, "friday", tools=[simulate("book", FAKE)], case={"confirmations": {"book": True}}).expect(0)
    assert result.answers == [("book", "injected", {"fake": True})]


def test_an_injection_completes_a_long_running_call(project):
    project.agent('root_agent = LlmAgent(name="desk", model=MODEL, tools=[LongRunningFunctionTool(book)])')
    slow = {"injected_response": {"status": "pending"}, "completes_with": {"status": "done"}}
    result = play(project, BOOK, tools=[simulate("book", slow)]).expect(0)
    assert [answer for *_, answer in result.answers] == [{"status": "pending"}, {"status": "done"}]
    assert result.transcript.final_reply(1).text == 'Result: {"status": "done"}'
