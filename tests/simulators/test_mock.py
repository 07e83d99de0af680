"""A model that answers as a tool would."""

import pytest

from tests.simulators.test_tools import play
from tests.support.gemini import error, relations
from tests.support.project import SPEAKS, environment, script, simulate

MOCK = {"mock_strategy_type": "MOCK_STRATEGY_TOOL_SPEC"}
SHOP = """
from pydantic import BaseModel
class Order(BaseModel):
    order_id: str
def create_order(item: str) -> Order: ran("create")
def get_order(order_id: str) -> dict: ran("get")
root_agent = LlmAgent(name="desk", model=MODEL, tools=[create_order, get_order])
"""


def test_the_mock_keeps_state_per_trial_and_knows_only_ids_that_were_created_or_given(project, gemini):
    project.agent(SHOP)
    project.write("desk/data.json", {"orders": ["OLD-1"]})
    gemini.relations = lambda request: relations(request, create_order="order_id")
    gemini.mock = lambda request: {"order_id": "OLD-1" if request.text.endswith('"OLD-1"}') else "NEW-1"}
    gets = [f'call get_order {{"order_id": "{name}"}}' for name in ("NEW-1", "OLD-1", "NEW")]
    project.cases(script("creates", 'call create_order {"item": "pen"}', *gets), script("other", gets[0], gets[0]))
    tools = simulate("create_order", **MOCK), simulate("get_order", **MOCK)
    project.config(
        checks=[SPEAKS], environment_simulation_config=environment(*tools, environment_data={"file": "data.json"})
    )
    run = project.run("--record", "r.json").expect(0).run
    codes = {
        key.eval_id: [s.result.get("error_code") for s in run.transcript(key).steps if s.kind == "answer"]
        for key in run.trials
    }
    assert codes == {"creates": [None, None, None, 404], "other": [404, 404]}
    assert len(gemini.of("relations")) == 1
    assert 'create_order with {"item": "pen"} returned {"order_id": "NEW-1"}' in gemini.of("mock")[1].text
    assert "OLD-1" in gemini.of("mock")[0].text
    assert project.real_calls == []
    project.run("main:other", "--replay", "r.json").expect(0)


def test_a_mock_that_answers_about_another_record_is_asked_again(project, gemini):
    project.agent(SHOP)
    gemini.relations = lambda request: relations(request, create_order="order_id")
    replies = iter(["NEW-1", "OLD-1", "NEW-1"])
    gemini.mock = lambda request: {"order_id": next(replies)}
    calls = 'call create_order {"item": "pen"}', 'call get_order {"order_id": "NEW-1"}'
    result = play(project, *calls, tools=[simulate("create_order", **MOCK), simulate("get_order", **MOCK)]).expect(0)
    assert [answer[2] for answer in result.answers] == [{"order_id": "NEW-1"}] * 2
    assert 'this record, which overrides the data:\n{"order_id": "NEW-1"}' in gemini.of("mock")[1].text
    assert 'it is about the order_id "OLD-1"' in gemini.of("mock")[2].text


@pytest.mark.parametrize("reply", [{"order_id": 7}, "Sure!", error(400)])
def test_a_mock_that_cannot_be_made_is_never_shown_to_the_agent(project, gemini, reply):
    project.agent(SHOP)
    gemini.mock = lambda request: reply
    result = play(project, 'call create_order {"item": "pen"}', tools=[simulate("create_order", **MOCK)]).expect(3)
    assert result.trial.stop_detail.startswith("tool simulator:")
    assert (result.answers, len(gemini.of("agent"))) == ([], 1)
