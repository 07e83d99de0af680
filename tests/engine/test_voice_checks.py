import pytest

from simeval.audio.clip import Clip
from tests.support.live import SPEAKING
from tests.support.project import SPEAKS, script

LIVE, PACED = {"live_model_config": {}}, {"live_model_config": {"paced": True}}
TYPES = {"user_simulator_config": {"type": "llm_backed"}}
GERMAN = {"audio_model_configuration": {"speech_config": {"language_code": "de-DE"}}}
MISTAKES = {
    "Speech that is sent all at once has no real timing": LIVE | {"criteria": {"longest_dead_air": {"max": 1}}},
    "This paces speech, but the user types": PACED | TYPES | {"another_mistake": 1},
    "voice_config.telephone: This is about the caller's speech": TYPES | {"voice_config": {"telephone": True}},
    "what was heard, but the user types": LIVE | TYPES | {"criteria": {"word_error_rate": {"max": 1}}},
    "This needs a call in real time": LIVE | {"voice_config": {"silence": {"seconds": 3}}},
    "so this would test nothing": {"voice_config": {"noise": {"snr_db": 10}}},
    'has no voice "en-US-Studio-O"': {"voice_config": {"voices": ["Kore", "en-US-Studio-O"]}},
    'piper has no voice "Kore"': {
        "user_simulator_config": {"type": "llm_audio", "audio_model": "local"},
        "voice_config": {"voices": ["Kore"]},
    },
    "speaks English, not de-DE": {"user_simulator_config": {"type": "llm_audio", "audio_model": "local", **GERMAN}},
    "This reads English words and numbers": LIVE
    | {"user_simulator_config": SPEAKING | GERMAN, "criteria": {"misheard_entities": {"max": 0}}},
    "This file is silent": LIVE | {"voice_config": {"noise": {"snr_db": 10, "file": "silent.wav"}}},
    "is not sound that can be read": LIVE | {"voice_config": {"noise": {"snr_db": 10, "file": "words.wav"}}},
}


@pytest.mark.parametrize("with_cases", [True, False])
def test_voice_settings_that_would_do_nothing_or_could_not_work_are_refused(project, with_cases):
    project.write("silent.wav", Clip(bytes(100), 8_000).wav)
    project.write("words.wav", "Not sound.")
    project.cases(script("hello", "Hello."))
    for number, config in enumerate(MISTAKES.values()):
        project.write(f"{number}.json", {"checks": [SPEAKS], "user_simulator_config": SPEAKING} | config)
    files = [f"{number}.json" for number in range(len(MISTAKES))] + ["desk/main.evalset.json"] * with_cases

    result = project.simeval("validate-config", *files, "--format", "github").expect(2)

    for number, problem in enumerate(MISTAKES):
        errors = [line for line in result.text.splitlines() if line.startswith(f"::error file={number}.json")]
        assert any(problem in line for line in errors), problem


def test_cloud_tts_is_the_default_and_its_credentials_are_missed_before_any_call(project, gemini):
    project.env["CLOUDSDK_CONFIG"] = str(project.folder)
    project.cases(script("hello", "Hello."))
    project.config(checks=[SPEAKS], user_simulator_config={"type": "llm_audio"})

    result = project.run().expect(2)

    assert "Cloud Text-to-Speech, the default audio_model, needs Google Cloud credentials" in result.text
    assert gemini.requests == []


def test_twins_need_a_spoken_case(project):
    project.cases(script("hello", "Hello."))
    project.config(checks=[SPEAKS])

    assert "No case is spoken" in project.run("--twins").expect(2).text


def test_a_model_that_cannot_go_live_is_refused(project):
    project.agent("""
        from google.adk.models import BaseLlm
        class Plain(BaseLlm):
            async def generate_content_async(self, llm_request, stream=False):
                yield
        root_agent = LlmAgent(name="desk", model=Plain(model="plain"))
    """)
    project.cases(script("hello", "Hello."))
    project.config(checks=[SPEAKS], **LIVE)

    assert "desk uses plain, which can't hold a Live connection" in project.run().expect(2).text


def test_a_text_run_loads_no_audio_code(project):
    project.agent("""
        def loaded() -> dict:
            return {"modules": [m for m in sys.modules if m.startswith(("simeval.audio", "simeval.engine.voice."))]}
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[loaded])
    """)
    project.cases(script("asks", "call loaded"))
    project.config(checks=[SPEAKS])

    assert project.run().expect(0).answers == [("loaded", "real", {"modules": []})]
