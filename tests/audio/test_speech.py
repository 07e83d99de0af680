import pytest

from simeval.audio.clip import Clip
from simeval.audio.conditions import at_speaking_rate, over_telephone
from simeval.audio.piper import speak
from simeval.audio.whisper import transcribe
from simeval.core.errors import SetupError

REQUEST = "Hello there. I would like to change my appointment to Friday morning."


def test_a_voice_of_another_service_is_refused_with_an_example():
    with pytest.raises(SetupError, match=r"no voice 'Kore'.*en_US-bryce-medium"):
        speak("Hello", voice="Kore")


@pytest.mark.real_models
@pytest.mark.parametrize("condition", [lambda clip: clip, over_telephone, lambda clip: at_speaking_rate(clip, 1.2)])
def test_whisper_hears_what_piper_says(condition):
    assert "change my appointment to friday" in transcribe(condition(speak(REQUEST)), language="en-US").lower()


@pytest.mark.real_models
def test_speech_is_repeatable():
    assert speak(REQUEST) == speak(REQUEST)


@pytest.mark.real_models
def test_no_words_are_invented_for_silence():
    assert transcribe(Clip(bytes(64_000), 16_000)) == ""
    assert transcribe(speak("")) == ""
