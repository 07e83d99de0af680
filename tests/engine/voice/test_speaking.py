import base64
import io

import numpy as np
import pytest
import soundfile

from simeval.audio.clip import Clip
from tests.support.live import NOT_READ_ALOUD, SPEAKING, TTS, tone
from tests.support.project import DEFAULT_AGENT, SPEAKS, script

LIVE = {"timeout_seconds": 20}
ARTICLE = SPEAKING | {
    "model": "gemini-3.5-flash",
    "max_allowed_invocations": 10,
    "audio_model": "gemini-3.1-flash-tts-preview",
    "audio_model_configuration": {
        "response_modalities": ["AUDIO"],
        "speech_config": {"voice_config": {"prebuilt_voice_config": {"voice_name": "Puck"}}, "language_code": "en-US"},
    },
}


def configure(project, user=SPEAKING, live=LIVE, **more):
    project.config(user_simulator_config=user, live_model_config=live, **{"checks": [SPEAKS]} | more)


def voice_of(request):
    settings = str(request.body["generationConfig"]["speechConfig"])
    return next(voice for voice in ("Kore", "Puck", "Charon") if voice in settings)


def sound_of(result, key, step=1):
    return (result.run.folder / result.run.transcript(key).step(step).speech.audio).read_bytes()


@pytest.mark.parametrize(("user", "voice"), [(SPEAKING, "Kore"), (ARTICLE, "Puck")])
def test_gemini_tts_gets_a_voice_that_it_has_whatever_model_is_named(project, live, user, voice):
    project.cases(script("hello", "Hello."))
    configure(project, user)

    project.run("--model", "gemini-2.5-pro").expect(0)

    (request,) = live.spoken
    assert (request.model, request.text.splitlines()[1], voice_of(request)) == (user["audio_model"], "Hello.", voice)
    assert request.body["generationConfig"]["responseModalities"] == ["AUDIO"]


def test_speech_with_no_sound_is_asked_for_again_and_then_is_an_error(project, live, gemini):
    failures = iter([NOT_READ_ALOUD, "No sound."])
    gemini.agent = lambda r: "No sound." if r.text.endswith("Never.") else next(failures, None) or live.speak(r)
    project.cases(script("once", "Hello."), script("never", "Never."))
    configure(project)

    result = project.run().expect(3)

    assert result.statuses == {"once": "passed", "never": "error"}
    assert f"speech: {TTS}: the reply had no sound" in result.out


@pytest.mark.parametrize("with_text", [True, False])
def test_a_text_agent_gets_the_sound_and_replays_without_it(project, live, gemini, with_text):
    project.agent(DEFAULT_AGENT)
    project.cases(script("hello", "Hello."))
    configure(project, SPEAKING | {"include_text_with_audio": with_text}, live=None)

    result = project.run("--record", "calls.json").expect(0)

    *words, sound = gemini.requests[-1].parts
    assert words == [{"text": "Hello."}] * with_text
    wav = base64.urlsafe_b64decode(sound["inlineData"]["data"])
    assert soundfile.info(io.BytesIO(wav)).samplerate == 16_000
    assert wav == sound_of(result, result.trial.key)
    assert result.transcript.step(1).text == "Hello."
    assert project.read_json("calls.json")["exchanges"][1]["request"]["contents"][0]["parts"][-1].keys() == {"speech"}
    project.run("--replay", "calls.json").expect(0)


def test_sound_that_a_script_brings_is_sent_as_it_is(project, live):
    live.phrases.append("Recorded.")
    wav = base64.b64encode(Clip(tone(0.3, 500, 44_100), 44_100).wav).decode()
    parts = [{"text": "Recorded."}, {"inline_data": {"mime_type": "audio/wav", "data": wav}}]
    project.cases(script("own", {"user_content": {"parts": parts}}))
    configure(project, {"type": "llm_backed"})

    assert project.run().expect(0).transcript.final_reply(1).text == "You said: Recorded."
    assert live.spoken == []


def test_conditions_reach_the_agent_and_a_case_can_set_its_own(project, live):
    project.write("desk/cafe.wav", Clip(np.random.default_rng(0).bytes(20_000), 8_000).wav)
    live.speech_seconds = 2
    quiet = {"noise": False}
    cases = {
        "clean": quiet,
        "pink": None,
        "cafe": {"noise": {"file": "cafe.wav", "snr_db": 5}},
        "fast": quiet | {"speaking_rate": 2},
        "lossy": quiet | {"packet_loss": 0.3},
        "phone": {"telephone": True},
    }
    project.cases(*(script(name, "Hello.", voice_config=voice) for name, voice in cases.items()))
    configure(project, voice_config={"noise": {"snr_db": 12}}, parallelism=1)

    project.run().expect(0)

    got = {name: session.utterances[0].astype(float) for name, session in zip(cases, live.sessions, strict=True)}
    clean = got["clean"]
    for name, snr_db in (("pink", 12), ("cafe", 5)):
        assert 20 * np.log10(clean.std() / (got[name] - clean).std()) == pytest.approx(snr_db, abs=0.5)
    assert len(got["fast"]) == len(clean) / 2
    assert (got["lossy"] == 0).mean() == pytest.approx(0.3, abs=0.15)
    above_the_line = {name: np.abs(np.fft.rfft(got[name]))[9_000:].mean() for name in ("pink", "phone")}
    assert above_the_line["phone"] < above_the_line["pink"] / 10


def test_voices_and_noise_follow_the_seed_and_not_the_selection(project, live):
    project.cases(*(script(f"case{n}", f"Number {n}.") for n in range(6)))
    configure(project, voice_config={"voices": ["Puck", "Charon"], "noise": {"snr_db": 10}})
    key = ("main", "case4", 0)

    sound = sound_of(project.run().expect(0), key)
    voices = {request.text.splitlines()[1]: voice_of(request) for request in live.spoken}

    assert {*voices.values()} == {"Puck", "Charon"}
    assert sound_of(project.run("desk/main.evalset.json:case4").expect(0), key) == sound
    assert voice_of(live.spoken[-1]) == voices["Number 4."]
    assert sound_of(project.run("desk/main.evalset.json:case4", "--seed", 1).expect(0), key) != sound


def test_each_trial_keeps_its_sound_in_a_folder_of_its_own_unless_told_not_to(project, live):
    cases = [script(name, "One.", "Two.") for name in ("../a/b", "../a:b")]
    project.cases(*cases, script("private", "One.", voice_config={"keep_audio": False}))
    configure(project)

    run = project.run().expect(0).run

    transcripts = {key.eval_id: run.transcript(key) for key in run.trials}
    named = [file for transcript in transcripts.values() for file in transcript.files]
    assert sorted(named) == sorted(path.relative_to(run.folder).as_posix() for path in project.folder.rglob("*.wav"))
    assert len(named) == 10 and transcripts["private"].files == []
    transcript = transcripts["../a/b"]
    call, rate = soundfile.read(run.folder / transcript.call_audio)
    assert len(call) / rate == pytest.approx(transcript.steps[-1].speech.end, abs=0.01)
    assert not (call[:, 0] * call[:, 1]).any() and call.any(axis=0).all()


def test_hearing_is_held_to_its_limits_by_meaning_and_not_by_spelling(project, live):
    live.hears = lambda said: said.replace("twelfth", "12th").replace("thirteenth", "30th")
    project.cases(script("same", "It is July twelfth."), script("wrong", "It is July thirteenth.", "Yes."))
    configure(project, criteria={"word_error_rate": {"max": 0}, "misheard_entities": {"max": 0}})

    result = project.run().expect(1)

    assert result.statuses == {"same": "passed", "wrong": "failed"}
    assert "Misheard: July thirteenth" in result.out


def test_hearing_is_undecided_without_a_transcription(project, live):
    live.transcribes = False
    project.cases(script("deaf", "Hello."))
    configure(project, criteria={"word_error_rate": {"max": 0.5}})

    assert "no transcription of what it heard in step 1" in project.run().expect(3).out


def test_twins_show_what_fails_only_by_voice_and_why(project, live):
    live.hears = lambda said: said.replace("Ann", "Dan")
    project.cases(
        script("ann", "My name is Ann.", checks=[{"id": "greets", "step": {"says": "Ann"}}]),
        script("bob", "My name is Bob."),
        script("broken", "Hello.", checks=[{"id": "books", "step": {"tool": "book"}}]),
    )
    configure(project, criteria={"word_error_rate": {"max": 0.5}})

    result = project.run("--twins").expect(1)

    assert [*result.statuses.items()][:2] == [("ann", "failed"), ("ann (text)", "passed")]
    assert len(live.spoken) == 3
    assert "main.evalset.json:broken --twins" in result.out
    assert (
        "Twins: 1 fail only by voice, 1 pass both ways, 1 fail both ways\n"
        "  main:ann fails only by voice: greets\n"
        '     1  user   My name is Ann. (heard as "My name is Dan.")\n'
        "     misheard  Ann\n"
    ) in result.out
