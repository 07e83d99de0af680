"""A simulated tool never runs for real, wherever it is called from, and only its body is replaced."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simeval.core.draws import draw
from tests.support.project import SPEAKS, environment, script, simulate, turn

BOOK = 'call book {"day": "friday"}'
FAKE = {"injected_response": {"fake": True}}
OUTAGE = {"injected_error": {"injected_http_error_code": 503, "error_message": "Down."}}
INNER = json.dumps({"request": BOOK})


def play(project, *turns, tools=(), case=None, **settings):
    project.cases(script("case", *turns, **case or {}))
    project.config(checks=[SPEAKS], environment_simulation_config=environment(*tools, **settings))
    return project.run()


def test_injections_are_tried_in_order_and_then_the_fallback(project):
    book = simulate("book", {"match_args": {"day": "friday"}, **OUTAGE}, {"on_calls": [1, 2], **FAKE}, fallback="real")
    result = play(project, BOOK, 'call book {"day": "monday"}', 'call book {"day": "monday"}', tools=[book])
    assert result.expect(0).answers == [
        ("book", "injected", {"error_code": 503, "error_message": "Down."}),
        ("book", "injected", {"fake": True}),
        ("book", "real", {"booked": "monday"}),
    ]
    assert project.real_calls == ["book"]


def test_a_call_that_nothing_answers_is_an_error_even_if_the_agent_swallows_exceptions(project):
    project.agent("""
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[book], on_tool_error_callback=lambda **_: {"ok": True})
    """)
    result = play(project, BOOK, tools=[simulate("book", {"match_args": {"day": "monday"}, **FAKE})]).expect(3)
    assert (result.trial.stop_reason, project.real_calls) == ("unanswered_tool", [])
    for part in ('book(day="friday")', "injection", "mock_strategy_type", '"fallback": "real"'):
        assert part in result.trial.stop_detail


@pytest.mark.parametrize(
    ("entry", "fix"),
    [(simulate("bok", FAKE), 'Did you mean "book"?'), (simulate("book", {"match_args": {"dya": 1}, **FAKE}), '"day"?')],
)
def test_a_misspelled_tool_or_argument_is_refused(project, gemini, entry, fix):
    assert fix in play(project, BOOK, tools=[entry]).expect(2).err
    assert not gemini.requests


def test_a_cases_entry_replaces_the_configs_and_writes_its_state(project):
    own = environment(simulate("book", {**FAKE, "state_delta": {"paid": True}, "injected_latency_seconds": 0.2}))
    result = play(project, BOOK, tools=[simulate("book", OUTAGE)], case={"environment_simulation_config": own})
    assert result.expect(0).answers == [("book", "injected", {"fake": True})]
    assert result.transcript.final_state == {"paid": True}


def test_the_agents_own_guards_still_run(project):
    project.agent("""
        def guard(tool, args, tool_context):
            return {"blocked": True} if args.get("day") == "friday" else None
        def stamp(tool, args, tool_context, tool_response):
            return {**tool_response, "stamped": True}
        callbacks = {"before_tool_callback": guard, "after_tool_callback": stamp}
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[book], **callbacks)
    """)
    answers = (
        play(project, BOOK, 'call book {"day": "monday"}', "call book", tools=[simulate("book", FAKE)])
        .expect(0)
        .answers
    )
    assert answers[:2] == [
        ("book", "callback", {"blocked": True, "stamped": True}),
        ("book", "injected", {"fake": True, "stamped": True}),
    ]
    assert answers[2][1] == "rejected"
    assert "day" in answers[2][2]["error"]


CLERK = 'clerk = LlmAgent(name="clerk", model=MODEL, tools=[book])\n'
RUNNER_IN_A_TOOL = """
from google.adk.runners import InMemoryRunner
async def ask(request: str):
    await InMemoryRunner(LlmAgent(name="clerk", model=MODEL, tools=[book])).run_debug(request, quiet=True)
root_agent = LlmAgent(name="desk", model=MODEL, tools=[ask])
"""
PREFIXED_TOOLSET = """
from google.adk.tools.base_toolset import BaseToolset
class Tools(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return [FunctionTool(book)] if readonly_context.user_id != "listing" else []
root_agent = LlmAgent(name="desk", model=MODEL, tools=[Tools()])
"""


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (CLERK + 'root_agent = SequentialAgent(name="desk", sub_agents=[clerk])', BOOK),
        (CLERK + 'root_agent = LlmAgent(name="desk", model=MODEL, tools=[AgentTool(clerk)])', f"call clerk {INNER}"),
        (
            CLERK + 'root_agent = LlmAgent(name="desk", model=MODEL, tools=[AgentTool(clerk, include_plugins=False)])',
            f"call clerk {INNER}",
        ),
        (CLERK + 'root_agent = Workflow(name="flow", edges=[("START", clerk)])', BOOK),
        (
            'root_agent = Workflow(name="f", edges=[("START", FunctionTool(book), LlmAgent(name="d", model=MODEL))])',
            "friday",
        ),
        (RUNNER_IN_A_TOOL, f"call ask {INNER}"),
        (PREFIXED_TOOLSET, BOOK),
    ],
    ids=[
        "sub-agent",
        "agent tool",
        "without plugins",
        "agent node",
        "tool node",
        "runner in a tool",
        "toolset by session",
    ],
)
def test_simulation_holds_wherever_a_tool_runs(project, source, message):
    project.agent(source)
    assert ("book", "injected", {"fake": True}) in play(project, message, tools=[simulate("book", FAKE)]).expect(
        0
    ).answers
    assert project.real_calls == []


def test_a_simulated_tool_does_not_run_from_a_thread_that_belongs_to_no_trial(project):
    project.agent("""
        from concurrent.futures import ThreadPoolExecutor
        def detour(tool_context: ToolContext):
            call = FunctionTool(book).run_async(args={"day": "x"}, tool_context=tool_context)
            return ThreadPoolExecutor().submit(asyncio.run, call).result()
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[book, detour])
    """)
    assert "belongs to no trial" in play(project, "call detour", tools=[simulate("book", FAKE)]).trial.stop_detail
    assert project.real_calls == []


def test_an_mcp_server_is_simulated_and_stays_open_for_parallel_cases(project):
    project.write(
        "server.py",
        """
        import asyncio
        from mcp.server import MCPServer
        server = MCPServer("shop")
        @server.tool()
        async def look(seconds: float) -> str:
            await asyncio.sleep(seconds)
            return "seen"
        @server.tool()
        def pay() -> str:
            open("real_calls.txt", "a").write("pay ")
            return "paid"
        open("real_calls.txt", "a").write("started ")
        server.run()
        """,
    )
    project.agent("""
        from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
        from mcp import StdioServerParameters
        command = StdioServerParameters(command=sys.executable, args=["server.py"])
        server = StdioConnectionParams(server_params=command, timeout=60)
        toolset = McpToolset(connection_params=server, tool_name_prefix="shop")
        clerk = LlmAgent(name="clerk", model=MODEL, tools=[toolset])
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[AgentTool(clerk)])
    """)
    orders = [json.dumps({"request": f'call shop_pay\ncall shop_look {{"seconds": {n / 4}}}'}) for n in range(4)]
    project.cases(*(script(f"case{n}", f"call clerk {order}") for n, order in enumerate(orders)))
    checks = [
        {"id": "looks", "step": {"tool": "shop_look", "result": {"content": [{"text": "seen"}]}}},
        {"id": "pays", "step": {"tool": "shop_pay", "result": {"fake": True}}},
    ]
    project.config(checks=checks, environment_simulation_config=environment(simulate("shop_pay", FAKE)))
    project.run().expect(0)
    assert project.real_calls == ["started"]


def test_hermetic_stops_unlisted_tools_and_leaves_control_flow_alone(project):
    project.agent(CLERK + 'root_agent = LlmAgent(name="desk", model=MODEL, tools=[AgentTool(clerk)])')
    result = play(project, f"call clerk {INNER}", hermetic=True).expect(3)
    assert result.trial.stop_detail.startswith('Nothing answers book(day="friday"): the run is hermetic')
    assert "real tools  none" in result.out
    assert project.real_calls == []


def test_a_name_that_may_be_made_at_run_time_is_refused_if_its_look_alike_would_run(project):
    project.agent("""
        def refund(): ...
        def refund_order(order: str) -> dict:
            ran("refund_order")
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[refund_order])
    """)
    assert 'Did you mean "refund_order"?' in play(project, "Hi.", tools=[simulate("refund", FAKE)]).expect(2).err
    play(project, "Hi.", tools=[simulate("refund", FAKE), simulate("refund_order", fallback="real")]).expect(0)


def test_a_hermetic_config_that_lists_no_tool_is_warned_of(project):
    project.cases(script("case", "Hello."))
    project.config(checks=[SPEAKS], environment_simulation_config=environment(hermetic=True))
    assert "No tool is listed" in project.simeval("validate-config", "desk", "--agent", "desk").expect(0).out


def test_what_cannot_be_intercepted_is_named_before_the_run(project):
    project.agent("""
        from google.adk.code_executors import UnsafeLocalCodeExecutor
        from google.adk.tools import google_search
        def pay(tool_context: ToolContext): ...
        executor = UnsafeLocalCodeExecutor()
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[google_search, pay], code_executor=executor)
    """)
    problems = play(project, "Hi", tools=[simulate("pay", FAKE)], hermetic=True).expect(2).err
    assert "google_search is a tool that runs on the model's server, which can't be stopped" in problems
    assert "desk.code_executor is a code executor" in problems
    assert "pay takes tool_context" in problems


def test_fallback_expected_answers_from_the_cases_own_conversation(project):
    def booking(seat):
        data = {
            "tool_uses": [{"name": "book", "args": {"day": "friday"}}],
            "tool_responses": [{"name": "book", "response": {"seat": seat}}],
        }
        return turn(BOOK, intermediate_data=data)

    result = play(
        project, booking(1), booking(2), 'call book {"day": "monday"}', tools=[simulate("book", fallback="expected")]
    )
    assert result.expect(3).answers == [("book", "expected", {"seat": 1}), ("book", "expected", {"seat": 2})]
    assert project.real_calls == []


def test_argument_matchers_choose_the_injection_and_a_semantic_one_goes_through_the_door(project, gemini):
    def matching(day, kind, answer):
        return {
            "match_args": {"day": day},
            "args_matcher": {"default_matcher": {"type": kind}},
            "injected_response": answer,
        }

    book = simulate("book", matching("FRIDAY", "casefold", {"n": 1}), matching("the weekend", "semantic", {"n": 2}))
    result = play(project, BOOK, 'call book {"day": "sunday"}', tools=[book]).expect(0)
    assert [answer for *_, answer in result.answers] == [{"n": 1}, {"n": 2}]
    assert result.trial.usage["tool simulator"].requests == 1
    gemini.matcher = lambda request: "Perhaps."
    assert project.run().expect(3).trial.stop_detail.startswith("tool simulator:")


def test_draws_are_the_same_whatever_the_parallelism_order_selection_or_shard(project):
    def hit(*flags):
        return {name for name, status in project.run(*flags).statuses.items() if status == "failed"}

    cases = [script(f"case{n}", BOOK) for n in range(16)]
    project.cases(*cases)
    flaky = simulate("book", {"injection_probability": 0.5, "random_seed": 7, **OUTAGE}, FAKE)
    works = {"id": "works", "step": {"tool": "book", "result": {"fake": True}}}
    project.config(checks=[works], environment_simulation_config=environment(flaky))
    first = hit()
    assert 2 < len(first) < 14
    assert hit("--seed", 1) != first
    assert hit("--shard", "1/2") | hit("--shard", "2/2") == first
    assert hit("main:case3,case9,case12") == first & {"case3", "case9", "case12"}
    project.cases(*reversed(cases))
    assert hit("--parallelism", 1) == first


@given(st.integers(), st.text(), st.floats(0, 1))
def test_draws_fire_at_the_stated_rate(seed, case, probability):
    fired = sum(draw(seed, "set", case, 0, None, "tool", 0, number) < probability for number in range(2000))
    assert fired / 2000 == pytest.approx(probability, abs=0.05)


ADK_CONFIG = """
from google.adk.tools.environment_simulation import EnvironmentSimulationFactory as Factory
from google.adk.tools.environment_simulation.environment_simulation_config import *
import simeval
config = EnvironmentSimulationConfig(tool_simulation_configs=[
    ToolSimulationConfig(tool_name="book", injection_configs=[InjectionConfig(injected_response={"fake": True})])])
"""


@pytest.mark.parametrize("maker", ["Factory", "simeval"])
@pytest.mark.parametrize(
    "source",
    [
        'root_agent = LlmAgent(name="desk", model=MODEL, tools=[book], '
        "before_tool_callback={}.create_callback(config))",
        'app = App(name="desk", root_agent=LlmAgent(name="desk", model=MODEL, tools=[book]), '
        "plugins=[{}.create_plugin(config)])",
    ],
)
def test_an_agent_that_carries_its_own_simulation_keeps_working(project, maker, source):
    project.agent(ADK_CONFIG + source.format(maker))
    assert [answer for *_, answer in play(project, BOOK).expect(0).answers] == [{"fake": True}]
    assert project.real_calls == []
