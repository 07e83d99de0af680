"""The agent's speech as a caller hears it: played in order as it arrives, and cut off when the agent is interrupted."""

from dataclasses import dataclass, field
from time import monotonic

from google.genai.types import Transcription

from simeval.audio.clip import Clip
from simeval.core.errors import Undecided
from simeval.core.transcript import AgentSaid, Speech
from simeval.engine.voice.call import Call

LATE_WORDS_SECONDS = 1
"""A transcription is not sent in step with its sound, and may come this long after the turn has ended."""


@dataclass
class _Reply:
    """Speech with no tool call or end of turn in the middle."""

    step: AgentSaid
    pcm: bytearray = field(default_factory=bytearray)
    rate: int = 1
    origin: float = 0
    audible_from: float | None = None
    confirmed: str = ""
    interrupted: bool = False
    held_up: float = 0

    def bytes_until(self, time: float) -> int:
        return 2 * max(0, round((time - self.origin) * self.rate))

    @property
    def lacks_words(self) -> bool:
        return self.audible_from is not None and not self.step.text.strip() and not self.interrupted


class Replies:
    def __init__(self, call: Call) -> None:
        self._call, self._recorder = call, call.stage.recorder
        self._replies: list[_Reply] = []
        self._open: _Reply | None = None
        self._being_transcribed: list[_Reply] = []
        self._ended_at = 0.0
        self._drift = 0.0

    @property
    def under_way(self) -> bool:
        return any(reply.pcm for reply in self._replies)

    @property
    def lack_words(self) -> bool:
        return any(reply.lacks_words for reply in self._replies)

    @property
    def audible_since(self) -> float | None:
        return next((reply.audible_from for reply in self._replies if reply.audible_from is not None), None)

    def caller_begins(self) -> None:
        self._ended_at = 0
        self._drift = monotonic() - self._call.stage.clock.now()

    def add_sound(self, author: str, clip: Clip) -> bool:
        """Whether a new reply begins with it."""
        call = self._call
        at = max(call.now(), call.playing_until)
        begins = not (self._open and self._open.pcm and self._open.step.author == author)
        if begins and not clip.audible:
            call.playing_until = at + clip.seconds
            return False
        reply = self._reply_of(author)
        if begins:
            reply.origin, reply.rate, reply.audible_from = at, clip.rate, at + (clip.audible or (0, 0))[0]
        reply.pcm += bytes(max(0, reply.bytes_until(at) - len(reply.pcm)))  # the caller hears a gap
        reply.pcm += clip.resampled(reply.rate).pcm
        reply.held_up = self._held_up()
        call.playing_until = reply.origin + len(reply.pcm) / 2 / reply.rate
        return begins

    def add_words(self, author: str, words: Transcription) -> None:
        """The pieces come first and then the whole, which can span a tool call, or stop where the agent was cut off."""
        pieces = self._being_transcribed
        if words.finished and len(pieces) > 1:
            for reply in pieces:
                reply.confirmed = reply.step.text
        elif words.finished and (pieces or words.text):
            reply = pieces[0] if pieces else self._owner_of_words(author)
            reply.step.text = reply.confirmed = _joined(reply.confirmed, words.text or "")
        elif words.text:
            reply = self._owner_of_words(author)
            continues = any(each is reply for each in pieces)
            reply.step.text = reply.step.text + words.text if continues else _joined(reply.step.text, words.text)
            pieces += [] if continues else [reply]
        if words.finished:
            pieces.clear()

    def pause_for_tool(self) -> None:
        if self._open:
            self._open.step.final = False
        self._open, self._ended_at = None, 0

    def end(self) -> None:
        if self._open:
            self._open, self._ended_at = None, monotonic()

    def interrupt(self) -> None:
        """A client then throws away what it has yet to play."""
        call, now = self._call, self._call.now()
        for reply in self._replies:
            if reply is self._open or (call.paced and len(reply.pcm) > reply.bytes_until(now)):
                reply.interrupted, reply.held_up = True, self._held_up()
                if call.paced:
                    del reply.pcm[reply.bytes_until(now) :]
                    call.playing_until = min(call.playing_until, now)
        self._open, self._ended_at = None, 0
        self._being_transcribed.clear()

    async def settle(self, *, unasked: bool = False) -> None:
        """Store the replies, once each has its words."""
        for reply in [reply for reply in self._replies if reply.lacks_words]:
            words = await self._call.transcribed(Clip(bytes(reply.pcm), reply.rate), {"step": reply.step.number})
            if not words:
                fix = "Nor did speech_to_text find any." if words == "" else 'Set "speech_to_text" in voice_config.'
                raise Undecided("speech", f"the model sent no words for its speech in step {reply.step.number}. {fix}")
            reply.step.text = words
        for reply in self._replies:
            reply.step.final = not unasked and (reply.step.final or reply is self._replies[-1])
        self.store(unasked=unasked)

    def store(self, *, unasked: bool = False) -> None:
        for reply in self._replies:
            reply.step.text = reply.step.text.strip()
            whole = Clip(bytes(reply.pcm), reply.rate)
            if span := whole.audible:
                start, end = (round(reply.origin + offset, 3) for offset in span)
                reply.step.speech = Speech(
                    start=start,
                    end=end,
                    interrupted=reply.interrupted,
                    unasked=unasked,
                    longest_pause=round(whole.longest_pause, 3),
                    held_up=reply.held_up,
                )
                self._call.keep(reply.step, whole.trimmed())
            elif reply.interrupted:  # before any of it was heard
                now = round(min(reply.origin, self._call.now()) if reply.audible_from else self._call.now(), 3)
                reply.step.text, reply.step.speech = "", Speech(start=now, end=now, interrupted=True)
        self._replies, self._open = [], None

    def _owner_of_words(self, author: str) -> _Reply:
        last = self._replies[-1] if self._replies and not self._open else None
        if last and (last.lacks_words or monotonic() - self._ended_at < LATE_WORDS_SECONDS):
            return last
        return self._reply_of(author)

    def _reply_of(self, author: str) -> _Reply:
        if not self._open or self._open.step.author != author:
            self._open = _Reply(self._recorder.add(AgentSaid(author=author, text="")))
            self._replies.append(self._open)
        return self._open

    def _held_up(self) -> float:
        return round(max(0, monotonic() - self._call.stage.clock.now() - self._drift), 3) if self._call.paced else 0


def _joined(earlier: str, later: str) -> str:
    return f"{earlier.rstrip()} {later.lstrip()}" if earlier else later
