"""ADK's CascadeLive: the agent's own ears and voice around a text model."""

from tests.support.gemini import error, obedient_agent
from tests.support.live import SPEAKING
from tests.support.project import SPEAKS, environment, script, simulate

CASCADE = """
from google.adk import live
from google.adk.models import Gemini
from google.genai.types import Blob

class Ears(live.LiveIngress):
    async def __call__(self, audio):
        async for _ in audio:
            pass
        yield live.UserTurnFinished(text=HEARS())

class Voice(live.LiveEgress):
    async def __call__(self, text, *, cancel):
        async for words in text:
            assert "mute" not in words
            yield live.AudioChunk(blob=Blob(data=b"\\x00\\x20" * 800, mime_type="audio/pcm;rate=16000"))
            yield live.AgentSpokenOutput(text=words)

class Unstreamed(Gemini):
    async def generate_content_async(self, llm_request, stream=False):
        async for response in super().generate_content_async(llm_request):
            yield response

model = live.CascadeLive(Unstreamed(model=MODEL), stt=Ears(), tts=Voice())
root_agent = LlmAgent(name="desk", model=model, tools=[book])
"""


def set_up(project, hears):
    project.agent(f"HEARS = lambda: {hears}\n{CASCADE}")
    project.cases(script("spoken", "Hello."))
    project.config(
        user_simulator_config=SPEAKING,
        live_model_config={"timeout_seconds": 20},
        checks=[SPEAKS],
        environment_simulation_config=environment(simulate("book", {"injected_response": {"id": 7}})),
    )


def test_the_text_model_inside_is_retried_counted_and_replayed(project, live, gemini):
    failures = iter([error(503)])
    gemini.agent = lambda r: live.speak(r) if "tts" in r.model else next(failures, None) or obedient_agent(r)
    set_up(project, """'call book {"day": "friday"}'""")

    result = project.run("--record", "calls.json").expect(0)

    assert result.transcript.final_reply(1).text == 'Result: {"id": 7}'
    assert (result.trial.usage["agent"].retries, result.trial.usage["agent"].input_tokens) == (1, 200)
    requests = len(gemini.requests)
    replayed = project.run("--replay", "calls.json").expect(0)
    assert replayed.transcript.final_reply(1).text == 'Result: {"id": 7}'
    assert replayed.transcript.turns[0].tokens == result.transcript.turns[0].tokens == 220
    assert len(gemini.requests) == requests and project.real_calls == []


def test_the_service_of_the_text_model_is_never_blamed_on_the_agent(project, live, gemini):
    gemini.agent = lambda request: live.speak(request) if "tts" in request.model else error(400, "Too long.")
    set_up(project, "'Hello.'")

    assert project.run().expect(3).trial.stop_detail == "model service: gemini-2.5-flash: HTTP 400: Too long."


def test_ears_that_raise_are_the_agents_own_error(project, live):
    set_up(project, "1 / 0")

    trial = project.run().expect(1).trial

    assert (trial.stop_reason, trial.stop_detail[:17]) == ("agent_error", "ZeroDivisionError")


def test_a_voice_that_fails_is_never_an_empty_reply(project, live):
    set_up(project, "'Be mute.'")

    assert "the agent's text-to-speech failed" in project.run().expect(3).trial.stop_detail
