"""Cloud Text-to-Speech and Piper behind the interface that Gemini TTS has, and what each needs in order to work."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from simeval.core.case import text_of
from simeval.core.config.voice import CLOUD_TTS, PIPER, PIPER_VOICE, SpeechChoice
from simeval.core.errors import SetupError, require_extra

_DEFAULT_VOICES = {PIPER: PIPER_VOICE, CLOUD_TTS: "en-US-Studio-O"}
_GEMINI_DEFAULT_VOICE = "Kore"
_CLOUD_NAME = re.compile(r"(?P<language>[a-z]{2,3}-[A-Z]{2})-.+")
_PIPER_NAME = re.compile(r"[a-z]+_[A-Z]+-\w+-\w+")


def voices_of(choice: SpeechChoice) -> tuple[str | None, ...]:
    """None leaves it to Cloud Text-to-Speech to pick one for the language."""
    if not choice.voices and choice.name == CLOUD_TTS and choice.language not in (None, "en-US"):
        return (None,)
    return choice.voices or (_DEFAULT_VOICES.get(choice.name, _GEMINI_DEFAULT_VOICE),)


def check_voices(choice: SpeechChoice) -> None:
    """Each service names its voices in its own way, and knows none of the others'."""
    if choice.name == PIPER and not choice.voices and not choice.in_english:
        raise SetupError(
            f"The default local voice speaks English, not {choice.language}. Name a Piper voice that does."
        )
    known_kind = choice.name in _DEFAULT_VOICES or choice.name.startswith("gemini")
    for voice in choice.voices if known_kind else ():
        owner = PIPER if _PIPER_NAME.fullmatch(voice) else CLOUD_TTS if _CLOUD_NAME.fullmatch(voice) else None
        if owner != (choice.name if choice.name in _DEFAULT_VOICES else None):
            example = _DEFAULT_VOICES.get(choice.name, _GEMINI_DEFAULT_VOICE)
            raise SetupError(f'{choice.name} has no voice "{voice}". Name one of its own, such as {example}.')


def check_cloud_tts(*, credentials: bool) -> None:
    others = 'Or set "audio_model" to "local" or to a Gemini TTS model.'
    try:
        require_extra("cloud-tts", "google.cloud.texttospeech", "Cloud Text-to-Speech, the default audio_model,")
    except SetupError as error:
        raise SetupError(f"{error}\n{others}") from error
    # Asking google-auth would probe the network. On Google Cloud itself, a project is the only sign of credentials.
    gcloud = os.environ.get("CLOUDSDK_CONFIG") or Path(os.environ.get("APPDATA") or Path.home() / ".config", "gcloud")
    signs = (os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"), os.environ.get("GOOGLE_CLOUD_PROJECT"))
    if credentials and not any(signs) and not Path(gcloud, "application_default_credentials.json").is_file():
        raise SetupError(
            "Cloud Text-to-Speech, the default audio_model, needs Google Cloud credentials. "
            f"Set GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_CLOUD_PROJECT. {others}"
        )


def load_local(choice: SpeechChoice) -> None:
    """Fetch and load what runs on this machine, so that a failure comes before the first call."""
    if choice.listens:
        from simeval.audio.whisper import load_model

        load_model(choice.name)
    elif choice.name == PIPER:
        from simeval.audio.piper import load_voice

        for voice in filter(None, voices_of(choice)):
            load_voice(voice)


class Piper:
    async def generate_content_async(self, llm_request: LlmRequest) -> AsyncGenerator[LlmResponse, None]:
        from simeval.audio.piper import speak

        text, voice, _ = _asked(llm_request)
        clip = await asyncio.to_thread(speak, text, voice)
        yield _sound(clip.pcm, clip.mime_type)


class CloudTts:
    def __init__(self, client: Any = None) -> None:
        from google.cloud.texttospeech import TextToSpeechAsyncClient

        billed_to = {"quota_project_id": os.environ.get("GOOGLE_CLOUD_PROJECT")}
        self._client = client or TextToSpeechAsyncClient(client_options=billed_to)  # type: ignore[arg-type]

    async def generate_content_async(self, llm_request: LlmRequest) -> AsyncGenerator[LlmResponse, None]:
        text, voice, language = _asked(llm_request)
        named = _CLOUD_NAME.fullmatch(voice)  # the service refuses a language that isn't the voice's own
        request = {
            "input": {"text": text},
            "voice": {"name": voice, "language_code": named["language"] if named else language},
            "audio_config": {"audio_encoding": "LINEAR16"},
        }
        reply = await self._client.synthesize_speech(request=request, retry=None)
        yield _sound(reply.audio_content, "audio/wav")


def _asked(request: LlmRequest) -> tuple[str, str, str | None]:
    speech: Any = request.config.speech_config
    voice = speech.voice_config.prebuilt_voice_config.voice_name if speech.voice_config else ""
    return text_of(request.contents[0]), voice, speech.language_code


def _sound(data: bytes, mime_type: str) -> LlmResponse:
    return LlmResponse(content=types.Content(parts=[types.Part.from_bytes(data=data, mime_type=mime_type)]))
