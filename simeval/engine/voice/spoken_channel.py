"""A caller who speaks to a text agent: the agent gets the sound itself, or what speech-to-text made of it."""

from google.adk.runners import Runner
from google.genai.types import Content, Part

from simeval.core.case import is_audio
from simeval.engine.stage import Stage
from simeval.engine.text_channel import TextChannel
from simeval.engine.voice.call import Call
from simeval.simulators.user import User

_NOTHING_HEARD = "(inaudible)"  # models refuse an empty message


class SpokenChannel(TextChannel):
    def __init__(self, stage: Stage, runner: Runner, user: User, *, tool_threads: bool) -> None:
        super().__init__(stage, runner, user, tool_threads=tool_threads)
        self._call = Call(stage)

    async def exchange(self, message: Content) -> None:
        call, stage = self._call, self._stage
        if not (utterance := await call.caller.utter(message, len(stage.transcript.turns) + 1)):
            await super().exchange(message)
            return
        heard = await call.transcribed(utterance.clip, utterance.cue)
        step = self._recorder.begin_turn(utterance.text)
        call.place_at_once(step, utterance.clip)
        if heard is None:
            words, wav = utterance.text, utterance.clip.wav
            stage.stand_in_for(wav, utterance.cue)
            with_text = words and stage.planned.config.user_simulator_config.include_text_with_audio
            spoken = [*([Part(text=words)] if with_text else []), Part.from_bytes(data=wav, mime_type="audio/wav")]
        else:
            call.add_heard(step, heard)
            words = heard or _NOTHING_HEARD
            spoken = [Part(text=words)]
        others = [part for part in message.parts or [] if not (part.text or is_audio(part))]
        await self._deliver(Content(role="user", parts=[*spoken, *others]), words)

    async def close(self) -> None:
        await self._call.end()
