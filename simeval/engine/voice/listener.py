"""Turns the events of a Live run into steps, and tells when the agent has finished its turn.

An end-of-turn message alone doesn't tell: one may also come between a tool call and its answer, or after an
interruption. So a turn ends at one that follows a reply to the last thing that the model was given.
"""

from time import monotonic

from google.adk.events import Event
from google.genai import types

from simeval.audio.clip import Clip
from simeval.core.case import audio_in, text_of
from simeval.core.transcript import UserSaid
from simeval.engine.adk_hooks import is_live_tool_crash
from simeval.engine.agent import describe_crash
from simeval.engine.voice.call import Call
from simeval.engine.voice.replies import Replies

_RESTART_SECONDS = 0.1


class Listener:
    def __init__(self, call: Call) -> None:
        self._call, self._stage = call, call.stage
        self.replies = Replies(call)
        self.owes_reply = False
        self.ended_at: float | None = None
        """When the model last ended its turn, if nothing has happened since."""
        self.unanswered: set[str | None] = set()
        self._author = ""
        self._interrupted = False
        self._gives_sound = False
        self._speaker: UserSaid | None = None
        self._being_heard: UserSaid | None = None

    @property
    def lacks_words(self) -> bool:
        """Some of what was said, on either side, has no transcription yet."""
        speech = self._speaker.speech if self._speaker else None
        return self.replies.lack_words or bool(speech and speech.heard is None)

    def caller_begins(self, step: UserSaid) -> None:
        self._speaker = step
        self.replies.caller_begins()
        self.expect_reply()

    def expect_reply(self) -> None:
        self.owes_reply, self.ended_at = True, None

    def add(self, event: Event) -> None:
        """This never waits, so that a call is on record before its tool runs."""
        if event.author not in ("user", self._author):  # handing over cancels the calls that are still running
            self._author = event.author
            self.unanswered.clear()
        if event.input_transcription:
            self._hear(event.input_transcription)
        if event.output_transcription:
            self.replies.add_words(event.author, event.output_transcription)
            self.owes_reply &= self._gives_sound
        for blob in audio_in(event.content):
            self._gives_sound, self._interrupted, self.ended_at = True, False, None
            if self.replies.add_sound(event.author, Clip.joined([blob])):
                self._replied()
        is_replacement = event.turn_complete and text_of(event.content)
        if is_replacement:  # a callback's reply, which ADK marks as partial, like the piece that it replaced
            self._add_content(event.model_copy(update={"partial": False}))
        elif event.content and not event.partial:
            self._add_content(event)
        if event.interrupted:
            self.replies.interrupt()
            self._interrupted = True
            self.expect_reply()
        if is_replacement:  # ADK may now drop the connection, along with what is sent to it
            self.replies.interrupt()
            self.ended_at = monotonic() + _RESTART_SECONDS
        elif event.turn_complete:
            self.replies.end()
            goes_on = self._interrupted or event.interaction_status == types.InteractionStatus.IN_PROGRESS
            self.ended_at, self._interrupted = None if goes_on else monotonic(), False

    def _replied(self) -> None:
        self.owes_reply = self._interrupted = False
        self._stage.recorder.effort.model_calls += 1

    def _hear(self, words: types.Transcription) -> None:
        """The whole can come as late as the next interruption, so it goes to whoever spoke at its first piece."""
        step = self._being_heard = self._being_heard or self._speaker
        if words.finished and step:
            self._call.add_heard(step, words.text or "")
            self._being_heard = None

    def _add_content(self, event: Event) -> None:
        if calls := event.get_function_calls():
            self.replies.pause_for_tool()
            self.unanswered |= {call.id for call in calls} - (event.long_running_tool_ids or set())
            self._stage.recorder.effort.model_calls += 1
            self.ended_at, self._interrupted = None, False
        elif event.author != "user" and text_of(event.content).strip():
            self._replied()
        self._stage.recorder.add_event(event)
        for answer in event.get_function_responses():
            self.unanswered.discard(answer.id)
            if answer.scheduling != types.FunctionResponseScheduling.SILENT:
                self.expect_reply()
            if is_live_tool_crash(answer):
                error = self._stage.tool_errors.get((answer.id, answer.name))
                self._stage.stop(
                    "agent_error", describe_crash(error) if error else f"A callback of {answer.name} raised."
                )
