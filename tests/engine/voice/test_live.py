import asyncio
import json

import pytest

from tests.support.live import NEWER, OLDER, SPEAKING, live_agent, obedient
from tests.support.project import SPEAKS, TRAJECTORY, environment, judged, scenario, script, simulate, turn

BOOK = 'call book {"day": "friday"}'
STAGES = f"""
from pydantic import BaseModel
class Name(BaseModel):
    name: str
greeter = LlmAgent(name="greeter", model="{NEWER}", mode="task", instruction="Greet.", output_schema=Name)
booker = LlmAgent(name="booker", model="{NEWER}", mode="task", instruction="Book.", tools=[book])
root_agent = Workflow(name="desk", edges=[("START", greeter, booker)])
"""


def configure(project, user=SPEAKING, timeout=20, **more):
    more = {"checks": [SPEAKS]} | more
    project.config(user_simulator_config=user, live_model_config={"timeout_seconds": timeout}, **more)


def story(transcript):
    return [(step.turn, step.kind, getattr(step, "tool", None) or step.text) for step in transcript.steps]


@pytest.mark.parametrize(
    ("model", "form", "ends_turn_at_call"),
    [(OLDER, "mediachunks", 0), (NEWER, "audio", None), (NEWER, "audio", 0), (NEWER, "audio", 0.2)],
)
def test_a_spoken_tool_call_runs_once_and_is_simulated(project, live, model, form, ends_turn_at_call):
    live.ends_turn_at_call = ends_turn_at_call
    project.agent(live_agent(model))
    project.cases(script("books", BOOK, "call search"))
    configure(project, environment_simulation_config=environment(simulate("book", {"injected_response": {"id": 7}})))

    result = project.run().expect(0)

    assert story(result.transcript) == [
        (1, "user", BOOK),
        (1, "call", "book"),
        (1, "answer", "book"),
        (1, "agent", 'Result: {"id": 7}'),
        (2, "user", "call search"),
        (2, "call", "search"),
        (2, "answer", "search"),
        (2, "agent", 'Result: {"found": ""}'),
    ]
    assert [source for _, source, _ in result.answers] == ["injected", "real"]
    assert project.real_calls == ["search"]
    assert [session.forms for session in live.sessions] == [{form}]
    assert result.transcript.agents["desk"].instructions == "Help."
    assert result.trial.usage["agent"].input_tokens == 200
    assert [effort.tokens for effort in result.transcript.turns] == [110, 110]


@pytest.mark.parametrize("model", [OLDER, NEWER])
def test_a_user_can_type_to_a_live_agent(project, live, model):
    project.agent(live_agent(model))
    project.cases(script("types", turn("Hello.", "You said: Hello.")))
    configure(project, {"type": "llm_backed"}, criteria={"response_match_score": 1})

    result = project.run().expect(0)

    assert live.spoken == []
    assert [step.speech is not None for step in result.transcript.steps] == [False, True]


def test_the_judge_sees_what_was_said_and_what_was_heard(project, live, gemini):
    live.hears = lambda said: said.replace("Ann", "Dan").replace("Hello.", "hello")
    replies = iter(["My name is Ann.", "</finished>"])
    gemini.user = lambda request: next(replies)
    project.cases(scenario("ann"))
    configure(project, criteria={TRAJECTORY: judged("names")})

    result = project.run().expect(0)

    (asked,) = gemini.of("judge")
    assert 'user says "Hello."\n' in asked.text
    assert 'user says "My name is Ann.", and the agent heard "My name is Dan."' in asked.text
    assert result.transcript.step(3).speech.misheard == ["Ann"]
    assert result.trial.stop_reason == "user_finished"


def test_words_before_a_tool_call_stay_before_it(project, live):
    async def agent(session, heard):
        await session.say("Let me look.", end=False)
        await session.call("search")
        await session.say("Found it.", after=0.3)

    live.agent, live.ends_turn_at_call = agent, 0.1
    project.cases(script("looks", "Find it."))
    configure(project)

    transcript = project.run().expect(0).transcript

    assert [text for *_, text in story(transcript)] == ["Find it.", "Let me look.", "search", "search", "Found it."]
    assert [reply.final for reply in transcript.replies_in(1)] == [False, True]


def test_a_transfer_goes_on_in_a_second_connection(project, live):
    async def agent(session, heard):
        if "Route." in session.instructions:
            await session.call("transfer_to_agent", agent_name="billing")
        else:
            await (obedient(session, heard) if heard else session.say("Billing here."))

    live.agent = agent
    project.agent(f"""
        billing = LlmAgent(name="billing", model="{NEWER}", instruction="Bill.", tools=[book])
        root_agent = LlmAgent(name="desk", model="{NEWER}", instruction="Route.", sub_agents=[billing])
    """)
    project.cases(script("routed", "My bill is wrong.", BOOK))
    configure(project)

    transcript = project.run().expect(0).transcript

    assert [(reply.author, reply.text) for reply in transcript.replies_in(1)] == [("billing", "Billing here.")]
    assert transcript.agents["billing"].instructions == "Bill."
    assert any("My bill is wrong." in text for text in live.sessions[1].history)
    assert project.real_calls == ["book"]


async def stages(session, heard):
    if "Greet." in session.instructions:
        await (session.call("finish_task", name="Ann") if "Ann" in heard else session.say("Who is it?"))
    elif heard == "Bye.":
        await session.say("Goodbye.", end=False)
        await session.call("finish_task", result="done")
    else:
        await (obedient(session, heard) if heard else session.say("What can I book?"))


def test_a_workflow_of_tasks_ends_with_the_agent_hanging_up(project, live, gemini):
    live.agent = stages
    replies = iter(["It is Ann.", BOOK, "Bye."])
    gemini.user = lambda request: next(replies)
    project.agent(STAGES)
    project.cases(scenario("staged"))
    configure(project)

    result = project.run().expect(0)

    said = [(step.turn, step.author, step.text) for step in result.transcript.steps if step.kind == "agent"]
    assert said == [
        (1, "greeter", "Who is it?"),
        (2, "booker", "What can I book?"),
        (3, "booker", 'Result: {"booked": "friday"}'),
        (4, "booker", "Goodbye."),
    ]
    assert result.trial.stop_reason == "agent_finished"
    assert project.real_calls == ["book"]


def test_a_workflows_session_holds_none_of_the_sound(project, live):
    project.agent(f"""
        def count(tool_context: ToolContext) -> dict:
            parts = [part for event in tool_context.session.events if event.content for part in event.content.parts]
            return {{"sounds": sum(bool(part.inline_data) for part in parts)}}
        stage = LlmAgent(name="desk", mode="task", model="{NEWER}", tools=[count])
        root_agent = Workflow(name="line", edges=[("START", stage)])
    """)
    project.cases(script("long", "Hello.", "call count"))
    configure(project)

    assert project.run().expect(0).answers == [("count", "real", {"sounds": 0})]


def test_a_tool_that_closes_the_line_is_a_hang_up(project, live):
    project.agent(f"""
        def hang_up(tool_context: ToolContext) -> dict:
            tool_context._invocation_context.live_request_queue.close()
            return {{}}
        root_agent = LlmAgent(name="desk", model="{NEWER}", tools=[hang_up])
    """)
    project.cases(script("rude", "Hello.", "call hang_up", turn("Wait.", "You said: Wait.")))
    configure(project, criteria={"response_match_score": 1, "tool_trajectory_f1": 1})

    result = project.run().expect(1)

    assert result.trial.stop_reason == "agent_finished"
    assert [result.verdict(name).findings[-1].score for name in ("response_match_score", "tool_trajectory_f1")] == [
        0,
        0,
    ]


@pytest.mark.parametrize(("code", "agent"), [(1000, live_agent()), (1011, live_agent()), (1000, STAGES)])
def test_a_socket_closed_in_the_middle_is_an_error(project, live, code, agent):
    async def drops(session, heard):
        await session.say("One moment.", end=heard == "One.")
        if heard != "One.":
            await session.socket.close(code, "Gone.")

    live.agent = drops
    project.agent(agent)
    project.cases(script("dropped", "One.", "Two."))
    configure(project)

    result = project.run().expect(3)

    assert result.trial.stop_reason == "harness_error"
    assert f"the Live connection was lost: closed with code {code}: Gone." in result.trial.stop_detail
    assert len(live.sessions) == 1
    assert result.transcript.call_audio


def test_a_socket_closed_between_turns_matters_only_if_the_user_has_more_to_say(project, live):
    async def agent(session, heard):
        await session.say("Goodbye.")
        await session.socket.close(1000)

    live.agent = agent
    project.cases(script("done", "One."), script("more", "One.", "Two."))
    configure(project)

    assert project.run().expect(3).statuses == {"done": "passed", "more": "error"}


def test_an_agent_that_says_nothing_times_out_even_if_it_ends_its_turn(project, live):
    live.agent = lambda session, heard: session.end_turn() if heard == "End." else asyncio.sleep(0)
    project.cases(script("mute", "Hello."), script("empty", "End."))
    configure(project, timeout=1)

    trials = project.run().expect(1).run.trials.values()

    assert {(trial.stop_reason, trial.stop_detail) for trial in trials} == {
        ("agent_timeout", "The agent said nothing for 1 s (live_model_config.timeout_seconds).")
    }


def test_a_call_cut_off_by_the_turn_limit_fails(project, live, gemini):
    gemini.user = lambda request: "And another thing."
    project.cases(scenario("endless"))
    configure(project, SPEAKING | {"max_allowed_invocations": 2})

    assert project.run().expect(1).trial.stop_reason == "turn_limit"


def test_a_tool_that_raises_or_has_no_answer_ends_the_call(project, live):
    project.agent(f"""
        def pay() -> dict:
            raise KeyError("card")
        root_agent = LlmAgent(name="desk", model="{NEWER}", tools=[pay, book])
    """)
    project.cases(script("raises", "call pay"), script("unanswered", BOOK))
    monday = {"match_args": {"day": "monday"}, "injected_response": {"ok": True}}
    configure(project, environment_simulation_config=environment(simulate("book", monday)))

    trials = {key.eval_id: trial for key, trial in project.run().expect(1).run.trials.items()}

    assert trials["raises"].stop_reason == "agent_error"
    assert "KeyError: 'card' (desk/agent.py" in trials["raises"].stop_detail
    assert trials["unanswered"].stop_reason == "unanswered_tool"
    assert project.real_calls == []


def test_speech_with_no_transcription_is_never_judged(project, live, gemini):
    live.agent = lambda session, heard: session.say("")
    project.cases(script("wordless", "Hello."))
    configure(project, criteria={TRAJECTORY: judged("polite")})

    result = project.run().expect(3)

    assert 'no words for its speech in step 2. Set "speech_to_text"' in result.trial.stop_detail
    assert gemini.of("judge") == []


def test_a_transcription_that_comes_after_the_end_of_the_turn_is_waited_for(project, live):
    async def agent(session, heard):
        await session.say("")
        await asyncio.sleep(0.1)
        await session.send(outputTranscription={"text": f"Late {heard}"})

    live.agent = agent
    project.cases(script("late", turn("one", "Late one"), turn("two", "Late two")))
    configure(project, criteria={"response_match_score": 1})

    assert len(project.run().expect(0).transcript.steps) == 4


def test_a_refused_connection_is_retried_and_a_bad_key_stops_the_run(project, live):
    live.refusals = [(1011, "You exceeded your current quota."), (1013, "Try again later.")]
    project.cases(script("waits", "Hello."))
    configure(project, {"type": "llm_backed"})
    assert project.run().expect(0).trial.usage["agent"].retries == 2

    project.env["GOOGLE_API_KEY"] = "wrong-key-0123456789"
    assert "Stopped early. model service" in project.run().expect(3).out


def test_max_concurrency_bounds_the_connections_that_are_open(project, live):
    open_at_once = []

    async def agent(session, heard):
        await asyncio.sleep(0.1)
        open_at_once.append(sum(each.socket.close_code is None for each in live.sessions))
        await stages(session, heard)

    live.agent = agent
    project.agent(STAGES)
    project.cases(*(script(f"call{n}", "Hello.", "It is Ann.") for n in range(3)))
    configure(project, {"type": "llm_backed"}, models={NEWER: {"max_concurrency": 1}})

    project.run().expect(0)

    assert open_at_once == [1] * 9


def test_a_guard_that_replaces_a_reply_loses_none_of_what_follows(project, live):
    project.agent(f"""
        from google.adk.models import LlmResponse
        from google.genai.types import ModelContent
        def guard(callback_context, llm_response):
            if "secret" in llm_response.output_transcription.text:
                return LlmResponse(content=ModelContent("I can't say."))
        root_agent = LlmAgent(name="desk", model="{NEWER}", after_model_callback=guard)
    """)
    project.cases(script("guarded", "A secret.", "Hello."))
    configure(project, {"type": "llm_backed"}, timeout=5)

    said = [step.text for step in project.run().expect(0).transcript.steps]

    # ADK connects again after a guard, and the model then answers the history that it is sent.
    assert said == ["A secret.", "You said: A", "I can't say.", "You said:", "Hello.", "You said: Hello."]


def test_closing_callbacks_run_and_may_not_raise(project, live):
    project.agent(f"""
        def note(callback_context):
            callback_context.state["closed"] = 1 / callback_context.state["n"]
        root_agent = LlmAgent(name="desk", model="{NEWER}", after_agent_callback=note)
    """)
    starts = {n: {"app_name": "desk", "user_id": "ann", "state": {"n": n}} for n in (0, 1)}
    project.cases(*(script(f"n{n}", "Hi.", session_input=starts[n], final_session_state={"closed": 1}) for n in starts))
    configure(project, {"type": "llm_backed"})

    run = project.run().expect(1).run

    assert [(case.status, case.trials[0].stop_reason) for case in run.cases] == [
        ("failed", "agent_error"),
        ("passed", "script_finished"),
    ]


def test_a_recorded_call_replays_with_no_service(project, live, gemini):
    live.agent = stages
    project.agent(STAGES)
    project.cases(script("staged", "Hello.", "It is Ann.", BOOK, "Bye."))
    configure(project, voice_config={"noise": {"snr_db": 20}})
    recorded = project.run("--record", "calls.json").expect(0).transcript
    requests = len(gemini.requests), len(live.sessions)
    del project.env["GOOGLE_API_KEY"]

    replayed = project.run("--replay", "calls.json").expect(0).transcript

    assert [step.model_dump(exclude={"at"}) for step in replayed.steps] == [
        step.model_dump(exclude={"at"}) for step in recorded.steps
    ]
    assert (len(gemini.requests), len(live.sessions)) == requests

    configure(project, voice_config={"noise": {"snr_db": 5}})
    detail = project.run("--replay", "calls.json").expect(3).trial.stop_detail
    assert detail.startswith("recording: calls.json has no answer to this Live message.")
    assert "pink at 5 dB" in detail


def test_a_dropped_call_is_left_out_of_the_recording(project, live):
    live.agent = lambda session, heard: session.socket.close(1011)
    project.cases(script("dropped", "Hello."))
    configure(project)

    project.run("--record", "calls.json").expect(3)

    assert [each["role"] for each in json.loads((project.folder / "calls.json").read_text())["exchanges"]] == ["speech"]
