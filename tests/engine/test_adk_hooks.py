"""What simeval relies on in ADK beyond its public API. When one of these fails, ADK has moved it."""

import asyncio
import inspect

import pytest
from google.adk import live
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.features import FeatureName, is_feature_enabled
from google.adk.models import BaseLlm, LlmResponse
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.plugins import BasePlugin
from google.adk.plugins.plugin_manager import PluginManager
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool, ToolContext
from google.adk.workflow import Workflow
from google.genai import types

from simeval.engine import adk_hooks
from simeval.models.live_connection import CASCADE_FAILED, Connection


def book(day: str, nights: int = 1) -> dict:
    """Book a day."""
    raise KeyError(day)


def remember(tool_context: ToolContext) -> dict:
    return {}


class CallsBook(BaseLlm):
    model: str = "calls-book"

    async def generate_content_async(self, llm_request, stream=False):
        answered = llm_request.contents[-1].parts[-1].function_response
        call = types.Part.from_function_call(name="book", args={"day": "friday"})
        yield LlmResponse(content=types.ModelContent("Done." if answered else call))


class Deaf(live.LiveIngress):
    async def __call__(self, audio):
        return
        yield


class Mute(live.LiveEgress):
    """It fails on the first words that it is given."""

    async def __call__(self, text, *, cancel):
        async for words in text:
            raise ValueError(words)
        return
        yield


class Witness(BasePlugin):
    async def before_agent_callback(self, *, agent, callback_context):
        self.agent = adk_hooks.agent_of(callback_context)
        self.queue = callback_context._invocation_context.live_request_queue


@pytest.fixture(scope="module")
def call():
    """A Live run in which the tool raises and then the voice fails."""
    agent = LlmAgent(name="desk", model=live.CascadeLive(CallsBook(), stt=Deaf(), tts=Mute()), tools=[book])
    witness, queue = Witness("witness"), live.LiveRequestQueue()

    async def run():
        runner = InMemoryRunner(app=App(name="app", root_agent=agent, plugins=[witness]))
        await runner.session_service.create_session(app_name="app", user_id="user", session_id="session")
        queue.send_content(types.UserContent("Book."))
        async for event in runner.run_live(user_id="user", session_id="session", live_request_queue=queue):
            witness.events.append(event)
            if event.turn_complete:
                queue.close()

    witness.events = []
    asyncio.run(asyncio.wait_for(run(), 60))
    return agent, queue, witness


def test_a_plugin_can_reach_the_agent_and_its_queue_before_a_live_run(call):
    agent, queue, witness = call

    assert (witness.agent, witness.queue) == (agent, queue)
    assert asyncio.run(agent.canonical_live_model_async(None)) is agent.model


def test_a_live_run_answers_for_a_tool_that_raised_in_the_words_that_we_know(call):
    (answer,) = [answer for event in call[2].events for answer in event.get_function_responses()]

    assert adk_hooks.is_live_tool_crash(answer)
    assert not adk_hooks.is_live_tool_crash(types.FunctionResponse(name="book", response={"error": "Full."}))


def test_a_cascade_shows_its_text_model_and_reports_a_failed_turn_by_the_code_that_we_know(call):
    agent, _, witness = call

    assert isinstance(agent.model._resolve_llm(), CallsBook)
    assert [event.error_code for event in witness.events if event.error_code] == [CASCADE_FAILED]


def test_our_connection_has_every_method_that_adk_may_call_on_one():
    methods = {name for name, value in vars(BaseLlmConnection).items() if inspect.isfunction(value)}

    assert methods <= vars(Connection).keys()
    assert "partial" in inspect.signature(BaseLlmConnection._send_content).parameters


def test_the_methods_that_we_wrap_take_the_arguments_that_we_pass():
    def parameters(function):
        return [*inspect.signature(function).parameters]

    assert parameters(FunctionTool.run_async) == ["self", "args", "tool_context"]
    assert parameters(BaseLlm.generate_content_async)[:2] == parameters(BaseLlm.connect) == ["self", "llm_request"]
    plugin = BasePlugin("first")
    assert PluginManager([plugin]).plugins == [plugin]


def test_nodes_are_found_under_workflows_and_sub_agents():
    desk = LlmAgent(name="desk", sub_agents=[LlmAgent(name="billing")])
    root = Workflow(name="root", edges=[("START", desk)])

    assert {"root", "desk", "billing"} <= {node.name for node in adk_hooks.nodes_under(root)}


def test_a_function_tool_shows_its_declaration_and_its_needs():
    tool = FunctionTool(book)

    assert adk_hooks.declaration_of(tool).name == "book"
    assert adk_hooks.takes_context(FunctionTool(remember)) and not adk_hooks.takes_context(tool)
    assert "required arguments: day" in adk_hooks.argument_problem(tool, {"nights": 2})
    assert adk_hooks.argument_problem(tool, {"day": "friday"}) is None


def test_history_is_marked_on_a_copy():
    event = Event(author="user", content=types.UserContent("Hello."))
    before = event.model_copy(deep=True)

    marked = adk_hooks.as_history(event)

    assert marked.content == event.content and marked != event == before


def test_a_feature_can_be_overridden_for_a_while():
    feature = FeatureName.CASCADE_LIVE
    was = is_feature_enabled(feature)

    with adk_hooks.override_feature(feature, not was):
        assert is_feature_enabled(feature) != was
    assert is_feature_enabled(feature) == was
