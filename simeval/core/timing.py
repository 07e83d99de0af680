"""The gaps in a spoken call, from the times in its transcript. They mean something only if the call was paced."""

from collections.abc import Iterator
from typing import NamedTuple

from simeval.core.transcript import AgentSaid, Speech, Transcript, UserSaid


class Spoken(NamedTuple):
    step: UserSaid | AgentSaid
    speech: Speech

    @property
    def is_callers_speech(self) -> bool:
        return isinstance(self.step, UserSaid) and not self.speech.silent


class Gap(NamedTuple):
    seconds: float
    first: Spoken
    second: Spoken

    @property
    def held_up(self) -> float:
        """At most this much of it is not the agent's doing."""
        return max(self.first.speech.held_up, self.second.speech.held_up)


def spoken_steps(transcript: Transcript) -> list[Spoken]:
    steps = (step for step in transcript.steps if isinstance(step, UserSaid | AgentSaid))
    return [Spoken(step, step.speech) for step in steps if step.speech and step.speech.end > step.speech.start]


def waits(transcript: Transcript) -> Iterator[Gap]:
    """From the end of each thing that the caller said to the agent's first sound, or else to the caller's next."""
    spoken = spoken_steps(transcript)
    for index, said in enumerate(spoken):
        later = (each for each in spoken[index + 1 :] if each.speech.end > said.speech.end and not each.speech.silent)
        if said.is_callers_speech and (reply := next(later, None)):
            yield _gap(reply.speech.start - said.speech.end, said, reply)


def overlaps(transcript: Transcript) -> Iterator[Gap]:
    """From the start of each barge-in to the end of the agent's speech, which is the gap's `first`."""
    spoken = spoken_steps(transcript)
    for index, said in enumerate(spoken):
        replies = [each for each in spoken[:index] if isinstance(each.step, AgentSaid)]
        if said.speech.barge_in and replies:
            reply = max(replies, key=lambda each: each.speech.end)
            yield _gap(reply.speech.end - said.speech.start, reply, said)


def dead_air(transcript: Transcript) -> Iterator[Gap]:
    """Silences while the caller is waiting. Their own thinking and silence are not the agent's doing."""
    latest: Spoken | None = None
    for each in spoken_steps(transcript):
        if latest and not latest.speech.silent:
            same_reply = (
                isinstance(each.step, AgentSaid) and each.step.turn == latest.step.turn and not each.speech.unasked
            )
            if latest.is_callers_speech or same_reply:
                yield _gap(each.speech.start - latest.speech.end, latest, each)
        if each.speech.longest_pause:
            yield _gap(each.speech.longest_pause, each, each)
        if not latest or each.speech.end > latest.speech.end:
            latest = each


def _gap(seconds: float, first: Spoken, second: Spoken) -> Gap:
    return Gap(round(max(0.0, seconds), 3), first, second)
