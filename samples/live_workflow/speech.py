"""Ears and a voice for ADK's CascadeLive, from models that run on this machine."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from google.adk import live
from google.adk.models import LlmRequest
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.genai.types import Blob

from simeval.audio import piper, whisper
from simeval.audio.clip import Clip

VOICE = "en_US-kristin-medium"
RATE = 16_000
SPEECH_LEVEL = 0.04
"""Louder than this is speech. It holds down to a signal-to-noise ratio of about 15 dB."""
END_OF_SPEECH_SECONDS = 0.8
LEAD_IN_BYTES = RATE // 2


class WhisperEars(live.LiveIngress):
    async def __call__(self, audio: AsyncIterator[Blob]) -> AsyncGenerator[live.IngressEvent, None]:
        pcm, speaking, quiet = b"", False, 0.0
        async for blob in audio:
            frame = Clip.joined([blob]).resampled(RATE)
            loud = frame.samples.std() > SPEECH_LEVEL
            if loud and not speaking:
                yield live.UserSpeechStarted()  # this is what lets the caller barge in
            pcm = (pcm if speaking else pcm[-LEAD_IN_BYTES:]) + frame.pcm
            speaking, quiet = speaking or loud, 0 if loud else quiet + frame.seconds
            if speaking and quiet >= END_OF_SPEECH_SECONDS:
                yield await self.understand(pcm)
                pcm, speaking = b"", False
        if speaking:  # the client marked the end itself
            yield await self.understand(pcm)

    async def understand(self, pcm: bytes) -> live.UserTurnFinished:
        return live.UserTurnFinished(text=await asyncio.to_thread(whisper.transcribe, Clip(pcm, RATE)))


class PiperVoice(live.LiveEgress):
    async def __call__(
        self, text: AsyncIterator[str], *, cancel: asyncio.Event
    ) -> AsyncGenerator[live.EgressEvent, None]:
        reply = "".join([piece async for piece in text])
        for sentence in re.findall(r"[^.?!]+[.?!]*", reply):
            clip = await asyncio.to_thread(piper.speak, sentence, VOICE)
            if cancel.is_set():
                return
            yield live.AudioChunk(blob=Blob(data=clip.pcm, mime_type=clip.mime_type))
            yield live.AgentSpokenOutput(text=sentence)


class LocalLive(live.CascadeLive):
    @asynccontextmanager
    async def connect(self, llm_request: LlmRequest) -> AsyncGenerator[BaseLlmConnection, None]:
        """Loads the models before it picks up, so that the first caller doesn't wait for them."""
        await asyncio.to_thread(whisper.load_model)
        await asyncio.to_thread(piper.load_voice, VOICE)
        async with super().connect(llm_request) as connection:
            yield connection
