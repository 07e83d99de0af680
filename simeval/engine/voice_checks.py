"""Check that a case can be spoken as its config asks. A setting that would do nothing is a mistake, never ignored."""

from simeval.core.case import Case, audio_in
from simeval.core.config import Config
from simeval.core.diagnostics import Place
from simeval.core.errors import Undecided, require_extra
from simeval.engine.reporting import reported_at
from simeval.models.speech_clients import check_voices

_NEED_SPEECH = ("voices", "speaking_rate", "noise", "telephone", "packet_loss", "barge_in", "silence")
_VOICE_OF_THE_MODEL = ("user_simulator_config", "audio_model_configuration")
_AUDIO_EXTRA = ("jiwer", "soundfile", "soxr", "text_to_num")
_CHANGE_THE_SOUND = ("speaking_rate", "noise", "telephone", "packet_loss")


def check_voice(case: Case, case_place: Place, config: Config, config_place: Place) -> None:
    """`config` has the case's own `voice_config` applied."""
    voice, live = config.voice_config, config.live_model_config
    if not (live or config.speaks or voice.model_fields_set):
        return
    given = voice.model_dump(exclude_defaults=True).keys()

    def place_of(key: str) -> Place:
        own = case.voice_config and key in case.voice_config.model_fields_set
        return (case_place if own else config_place).at("voice_config", key)

    if not config.user_simulator_config.speaks:
        fix = 'Add "type": "llm_audio" to user_simulator_config.'
        for key in given & {*_NEED_SPEECH, *(() if live else ("speech_to_text",))}:
            place_of(key).error("This is about the caller's speech, but the user types.", fix)
        if live and live.paced:
            config_place.at("live_model_config", "paced").error("This paces speech, but the user types.", fix)
    if config.speaks:
        with reported_at(place_of("voices") if voice.voices else config_place.at(*_VOICE_OF_THE_MODEL)):
            check_voices(config.speaker)
        for key in given & {"barge_in", "silence"}:
            if not config.paced:
                place_of(key).error("This needs a call in real time.", 'Add "paced": true to live_model_config.')
            elif case.script and key in (case.voice_config.model_fields_set if case.voice_config else ()):
                _check_turns(getattr(voice, key).turns or [], len(case.script), place_of(key))
        if not (live or voice.speech_to_text) and config.user_simulator_config.include_text_with_audio:
            for key in given & {*_CHANGE_THE_SOUND}:
                place_of(key).error(
                    "The agent would get the caller's exact words beside the sound, so this would test nothing.",
                    'Set "speech_to_text" here, or "include_text_with_audio": false in user_simulator_config.',
                )
    if live or config.speaks:
        with reported_at(config_place.at("live_model_config" if live else "user_simulator_config")):
            for module in _AUDIO_EXTRA:
                require_extra("audio", module, "A Live agent or a speaking user")
            _check_sound(case, case_place, config, place_of("noise").at("file"))


def _check_turns(turns: list[int], last: int, place: Place) -> None:
    if max(turns, default=0) > last:
        place.at("turns").error(f"The conversation has no turn {max(turns)}.", f"Count turns from 1 to {last}.")


def _check_sound(case: Case, case_place: Place, config: Config, noise_place: Place) -> None:
    from simeval.audio.clip import Clip
    from simeval.simulators.user.voice import read_noise

    noise = config.voice_config.noise
    with reported_at(noise_place):
        if noise and noise.file and not any(read_noise(noise.file).pcm):
            noise_place.error("This file is silent.", "Use a recording that has sound in it.")
    for index, turn in enumerate(case.script):
        where, fix = case_place.at("conversation", index, "user_content"), "Use 16-bit PCM, WAV, FLAC, Ogg or MP3."
        try:
            if (blobs := audio_in(turn.user_content)) and not Clip.joined(blobs).audible:
                where.error("The sound here is silent.", "Record it again.")
        except Undecided as error:
            where.error(f"The sound here is unusable: {error.message}", fix)
