"""An open microphone: it sends the caller's speech at speaking pace, and the room's sound the rest of the time."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from itertools import cycle

from simeval.audio.clip import Clip
from simeval.engine.voice.call import Call
from simeval.simulators.user.voice import MICROPHONE_RATE, Utterance

_FRAME_SECONDS = 0.04
_SILENCE = Clip(bytes(2 * round(_FRAME_SECONDS * MICROPHONE_RATE)), MICROPHONE_RATE)


class Microphone:
    def __init__(self, call: Call, send: Callable[[Clip], None]) -> None:
        self._call, self._send = call, send
        self._speech: deque[Clip] = deque()
        self._background: Iterator[Clip] = cycle([_SILENCE])
        self._due = 0.0
        self._between_frames = asyncio.Event()
        self._said = asyncio.Event()

    async def run(self) -> None:
        """A frame goes out when its last sample has been spoken. The schedule is fixed, so lateness never adds up."""
        self._due = self._call.now()
        while True:
            self._between_frames.set()
            await asyncio.sleep(0)  # for `start` to begin on this frame
            self._between_frames.clear()
            speaking = bool(self._speech)
            frame = self._speech.popleft() if speaking else next(self._background)
            self._due += frame.seconds
            await asyncio.sleep(self._due - self._call.now())
            self._send(frame)
            if speaking and not self._speech:
                self._said.set()

    async def start(self, utterance: Utterance) -> float:
        """Gives the time at which the speech begins."""
        await self._between_frames.wait()
        self._said.clear()
        self._speech.extend([*utterance.clip.chunks(_FRAME_SECONDS)] or [_SILENCE])
        if utterance.background:
            self._background = cycle(utterance.background.chunks(_FRAME_SECONDS))
        return self._due

    async def finish(self) -> float:
        """Gives the time at which its last frame really went out."""
        await self._said.wait()
        return self._call.now()
