"""Text to speech and speech to text, through the door."""

import asyncio
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from simeval.audio import whisper
from simeval.audio.clip import Clip
from simeval.core.case import audio_in, text_of
from simeval.core.config.voice import SpeechChoice
from simeval.core.errors import Undecided
from simeval.models.door import Call
from simeval.models.failures import UnusableReply
from simeval.models.trial_models import TrialModels, describe_config

# Gemini TTS is a language model. Given a bare question it may try to answer it, which the service then refuses.
_READ_ALOUD = "Read this aloud, word for word, as someone on the phone would say it:"


async def speak(models: TrialModels, choice: SpeechChoice, voice: str | None, text: str) -> Clip:
    config = _config(choice, voice)
    script = f"{_READ_ALOUD}\n{text}" if "gemini" in choice.name else text

    async def send() -> list[LlmResponse]:
        client = models.door.providers.client(choice)
        request = LlmRequest(
            model=choice.name, contents=[types.UserContent(script)], config=config.model_copy(deep=True)
        )
        return [response async for response in client.generate_content_async(request)]

    call = Call("speech", choice.name, send, _sound_in)
    return await models.exchange(call, lambda: {"say": text, "config": describe_config(config)})


async def transcribe(
    models: TrialModels, choice: SpeechChoice, clip: Clip, language: str | None, about: dict[str, Any]
) -> str:
    """`about` stands for the sound in a recording, since its samples can differ a little between machines."""

    async def send() -> list[LlmResponse]:
        text = await asyncio.to_thread(whisper.transcribe, clip, choice.name, language)
        return [LlmResponse(content=types.Content(parts=[types.Part(text=text)]))]

    call = Call("speech", choice.name, send, lambda responses: text_of(responses[0].content))
    return await models.exchange(call, lambda: {"transcribe": about, "language": language})


def _config(choice: SpeechChoice, voice: str | None) -> types.GenerateContentConfig:
    config = choice.generation.model_copy(deep=True) if choice.generation else types.GenerateContentConfig()
    speech = config.speech_config if isinstance(config.speech_config, types.SpeechConfig) else types.SpeechConfig()
    replicated = speech.voice_config and speech.voice_config.replicated_voice_config
    if voice and (choice.voices or not (replicated or speech.multi_speaker_voice_config)):
        speech.voice_config = types.VoiceConfig(prebuilt_voice_config=types.PrebuiltVoiceConfig(voice_name=voice))
    config.speech_config, config.response_modalities = speech, ["AUDIO"]
    config.automatic_function_calling = types.AutomaticFunctionCallingConfig(disable=True)
    return config


def _sound_in(responses: list[LlmResponse]) -> Clip:
    """Gemini TTS sometimes answers with no sound, and then does better when asked again."""
    if cut := next((each.finish_reason for each in responses if each.finish_reason not in (None, "STOP")), None):
        raise UnusableReply(f"the speech was cut off ({cut.value})")
    blobs = [blob for each in responses for blob in audio_in(each.content)]
    try:
        clip = Clip.joined(blobs) if blobs else None
    except Undecided as error:
        raise UnusableReply(error.message) from error
    if not clip or not clip.audible:
        raise UnusableReply("the reply had no sound")
    return clip
