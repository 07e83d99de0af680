"""From a model's name to a client, made once a run, and whether that can work before any call is made."""

import os
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Protocol

from google.adk.models.base_llm import BaseLlm
from google.adk.models.google_llm import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.models.registry import LLMRegistry

from simeval.core.config.base import Endpoint, ModelChoice
from simeval.core.config.voice import CLOUD_TTS, PIPER, SpeechChoice
from simeval.core.errors import SetupError, require_extra
from simeval.models import local, speech_clients
from simeval.models.openai_compatible import POOL, OpenAICompatible, connect
from simeval.models.thinking import check_thinking


class Client(Protocol):
    def generate_content_async(self, llm_request: LlmRequest) -> AsyncGenerator[LlmResponse, None]: ...


_SPEECH_CLIENTS: dict[str, Callable[[], Client]] = {PIPER: speech_clients.Piper, CLOUD_TTS: speech_clients.CloudTts}


class Providers:
    def __init__(self, override: str | None = None) -> None:
        self.override = override
        self._clients: dict[Endpoint, Client] = {}
        self._local_urls: dict[str, str] = {}
        self._resources = AsyncExitStack()

    def chosen(self, choice: ModelChoice) -> ModelChoice:
        """The choice once `--model` has had its say."""
        if isinstance(choice, SpeechChoice):
            return choice
        name = self.override or choice.name
        if local.is_local(name):
            return ModelChoice(local.display_name(name) if name == "local" else name, choice.generation)
        return replace(choice, name=name)

    def start(self, choices: Iterable[ModelChoice]) -> None:
        """Fetch and serve the local models among these."""
        for choice in map(self.chosen, choices):
            if isinstance(choice, SpeechChoice):
                speech_clients.load_local(choice)
            elif local.is_local(choice.name) and choice.name not in self._local_urls:
                self._local_urls[choice.name] = self._resources.enter_context(local.serve(choice.name))

    def client(self, choice: ModelChoice) -> Client:
        key = choice.endpoint
        if key not in self._clients:
            if url := self._local_urls.get(choice.name, choice.base_url):
                http = connect(url, choice.api_key_env)
                self._resources.push_async_callback(http.aclose)
                self._clients[key] = OpenAICompatible(choice.name, http)
            elif choice.name in _SPEECH_CLIENTS:
                self._clients[key] = _SPEECH_CLIENTS[choice.name]()
            else:
                self._clients[key] = _without_a_pool_limit(LLMRegistry.new_llm(choice.name))
        return self._clients[key]

    async def close(self) -> None:
        await self._resources.aclose()


def _without_a_pool_limit(llm: BaseLlm) -> BaseLlm:
    """The SDK would hold all but 100 requests back, unseen by the door, whose job that is."""
    if isinstance(llm, Gemini) and not llm.client_kwargs:
        llm.client_kwargs = {"http_options": {"async_client_args": {"limits": POOL}}}
    return llm


def check_choice(choice: ModelChoice, *, credentials: bool) -> None:
    check_thinking(choice)
    if isinstance(choice, SpeechChoice):
        _check_speech(choice, credentials=credentials)
    elif local.is_local(choice.name):
        local.check(choice.name)
    elif not choice.base_url:
        check_llm(resolve(choice.name), credentials=credentials)
    elif credentials and choice.api_key_env and not os.environ.get(choice.api_key_env):
        raise SetupError("The variable that api_key_env names is not set. Set it to the server's key.")


def _check_speech(choice: SpeechChoice, *, credentials: bool) -> None:
    if choice.listens:
        require_extra("voice", "faster_whisper", "Local transcription")
    elif choice.name == PIPER:
        require_extra("voice", "piper", "Local speech")
    elif choice.name == CLOUD_TTS:
        speech_clients.check_cloud_tts(credentials=credentials)
    else:
        check_llm(resolve(choice.name), credentials=credentials)


def resolve(name: str) -> BaseLlm:
    try:
        return LLMRegistry.new_llm(name)
    except (ValueError, ImportError) as error:
        if "/" in name or name.startswith(("claude-", "gpt-")):
            fix = "Install its client with: pip install 'google-adk[extensions]'"
        else:
            fix = "Check the name."
        raise SetupError(
            f'No installed provider serves "{name}". {fix} For your own server, set "base_url".'
        ) from error


def check_llm(llm: BaseLlm, *, credentials: bool) -> None:
    if not credentials or not isinstance(llm, Gemini) or llm.client or llm.client_kwargs:
        return
    if type(llm).api_client is not Gemini.api_client or llm.model.startswith("projects/"):
        return  # it brings its own client, or names its project
    if os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY"):
        return
    switch = os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE", os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", ""))
    if switch.lower() not in ("1", "true"):
        raise SetupError(
            f"{llm.model} needs credentials. Set GOOGLE_API_KEY, "
            "or GOOGLE_GENAI_USE_VERTEXAI=1 and GOOGLE_CLOUD_PROJECT."
        )
    if not os.environ.get("GOOGLE_CLOUD_PROJECT"):
        raise SetupError(f"{llm.model} on Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT.")
