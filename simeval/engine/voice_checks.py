"""Check that a case can be spoken as its config asks. A setting that would do nothing is a mistake, never ignored."""

from simeval.core.case import Case, audio_in
from simeval.core.config import Config
from simeval.core.config.base import without_comments
from simeval.core.config.voice import Noise
from simeval.core.diagnostics import Place
from simeval.core.errors import Undecided, require_extra
from simeval.core.files.configs import ConfigFile
from simeval.core.files.documents import snake_case
from simeval.engine.reporting import reported_at
from simeval.models.speech_clients import check_voices

_SECTIONS = {"user_simulator_config", "live_model_config", "voice_config"}
_NEED_SPEECH = ("voices", "speaking_rate", "noise", "telephone", "packet_loss", "barge_in", "silence")
_VOICE_OF_THE_MODEL = ("user_simulator_config", "audio_model_configuration")
_AUDIO_EXTRA = ("jiwer", "soundfile", "soxr", "text_to_num")
_CHANGE_THE_SOUND = ("speaking_rate", "noise", "telephone", "packet_loss")


def can_check_voice(file: ConfigFile) -> bool:
    """Not if a section that it reads was left out for a mistake of its own."""
    if file.sound:
        return True
    written = {snake_case(key) for key in without_comments(file.data)} if isinstance(file.data, dict) else _SECTIONS
    return written & _SECTIONS <= file.config.model_fields_set


def check_voice(config: Config, config_place: Place, case: Case | None = None, case_place: Place | None = None) -> None:
    """A config on its own, or with a case whose `voice_config` it has had applied."""
    own = case.voice_config.model_fields_set if case and case.voice_config else set()
    voice, live = config.voice_config, config.live_model_config
    if not (live or config.speaks or voice.model_fields_set):
        return
    given = voice.model_dump(exclude_defaults=True).keys()

    def place_of(key: str) -> Place:
        return (case_place if case_place and key in own else config_place).at("voice_config", key)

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
            elif case and case.script and key in own:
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
            _check_noise(voice.noise, place_of("noise").at("file"))
            if case and case_place:
                _check_recorded_turns(case, case_place)


def _check_turns(turns: list[int], last: int, place: Place) -> None:
    if max(turns, default=0) > last:
        place.at("turns").error(f"The conversation has no turn {max(turns)}.", f"Count turns from 1 to {last}.")


def _check_noise(noise: Noise | None, place: Place) -> None:
    from simeval.simulators.user.voice import read_noise

    with reported_at(place):
        if noise and noise.file and not any(read_noise(noise.file).pcm):
            place.error("This file is silent.", "Use a recording that has sound in it.")


def _check_recorded_turns(case: Case, case_place: Place) -> None:
    from simeval.audio.clip import Clip

    for index, turn in enumerate(case.script):
        where, fix = case_place.at("conversation", index, "user_content"), "Use 16-bit PCM, WAV, FLAC, Ogg or MP3."
        try:
            if (blobs := audio_in(turn.user_content)) and not Clip.joined(blobs).audible:
                where.error("The sound here is silent.", "Record it again.")
        except Undecided as error:
            where.error(f"The sound here is unusable: {error.message}", fix)
