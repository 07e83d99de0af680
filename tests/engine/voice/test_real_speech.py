import base64
import shutil

import pytest

from simeval.audio.piper import speak
from tests.support.project import DEFAULT_AGENT, ROOT, SPEAKS, script

pytestmark = pytest.mark.real_models
LOCAL = {"type": "llm_audio", "audio_model": "local"}


def test_piper_calls_the_sample_and_whisper_hears_it_with_no_key(project):
    shutil.copytree(ROOT / "samples/live_workflow", project.folder / "line")
    del project.env["GOOGLE_API_KEY"]
    project.cases(script("real", "Hello?", "My name is John Smith.", "I was born on July twelfth, 1985."))
    checks = [{"id": "reads_back", "step": {"says": "July 12, 1985", "by": "verifier"}}]
    project.config(
        user_simulator_config=LOCAL, live_model_config={}, checks=checks, criteria={"misheard_entities": {"max": 0}}
    )

    transcript = project.simeval("run", "line", "desk/main.evalset.json").expect(0).transcript

    assert len(transcript.files) == 7


def test_a_text_agent_gets_only_what_whisper_heard(project, gemini):
    project.agent(DEFAULT_AGENT)
    project.cases(script("by_ear", "Please move my appointment to FRIDAY morning."))
    voice = {"speech_to_text": "local", "telephone": True}
    project.config(user_simulator_config=LOCAL, voice_config=voice, criteria={"word_error_rate": {"max": 0.3}})

    heard = project.run("--record", "calls.json").expect(0).transcript.step(1).speech.heard

    assert "Friday" in heard
    assert gemini.requests[-1].parts == [{"text": heard}]
    assert project.run("--replay", "calls.json").expect(0).trial.usage["speech"].replayed == 2


def test_a_live_model_that_sends_no_words_is_transcribed_here(project, live):
    clip = speak("Your appointment is on Friday morning.")

    async def agent(session, heard):
        sound = {"mimeType": clip.mime_type, "data": base64.b64encode(clip.pcm).decode()}
        await session.send(modelTurn={"parts": [{"inlineData": sound}]})
        await session.end_turn()

    live.agent = agent
    project.cases(script("wordless", "Hello."))
    project.config(live_model_config={}, voice_config={"speech_to_text": "local"}, checks=[SPEAKS])

    assert "Friday" in project.run().expect(0).transcript.final_reply(1).text
