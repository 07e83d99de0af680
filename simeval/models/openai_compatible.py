"""A model on any server that speaks OpenAI's chat completions: Ollama, vLLM, llama.cpp."""

import os
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

import httpx
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from simeval.core.case import text_of
from simeval.core.secrets import excerpt
from simeval.models.failures import CallFailed

# httpx looks through every idle connection for each request, so keeping hundreds costs more than it saves.
POOL = httpx.Limits(max_connections=None, max_keepalive_connections=20)
_OPTIONS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "seed": "seed",
    "max_output_tokens": "max_tokens",
    "stop_sequences": "stop",
    "presence_penalty": "presence_penalty",
    "frequency_penalty": "frequency_penalty",
}
_ROLES: dict[str | None, str] = {"user": "user", "model": "assistant"}
_FINISH_REASONS = {"length": types.FinishReason.MAX_TOKENS, "content_filter": types.FinishReason.SAFETY}


@dataclass
class OpenAICompatible:
    """Text and JSON only, which is all that the harness's own roles need."""

    model: str
    client: httpx.AsyncClient

    async def generate_content_async(self, llm_request: LlmRequest) -> AsyncGenerator[LlmResponse, None]:
        response = await self.client.post("chat/completions", json=self._body(llm_request))
        if response.is_error:
            raise httpx.HTTPStatusError(response.text, request=response.request, response=response)
        try:
            body = response.json()
            choice, usage = body["choices"][0], body.get("usage") or {}
            # Servers without a reasoning parser leave the model's thinking in front of its answer.
            text = (choice["message"].get("content") or "").rpartition("</think>")[2]
        except (ValueError, LookupError, TypeError) as error:
            raise CallFailed(
                "passing", f"the reply is not a chat completion: {excerpt(response.text, 100)!r}"
            ) from error
        yield LlmResponse(
            content=types.ModelContent(text),
            finish_reason=_FINISH_REASONS.get(choice.get("finish_reason"), types.FinishReason.STOP),
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=usage.get("prompt_tokens"), candidates_token_count=usage.get("completion_tokens")
            ),
        )

    def _body(self, request: LlmRequest) -> dict[str, Any]:
        config = request.config
        messages = [{"role": "system", "content": config.system_instruction}] if config.system_instruction else []
        messages += [{"role": _ROLES[content.role], "content": text_of(content)} for content in request.contents]
        body: dict[str, Any] = {"model": self.model, "messages": messages}
        body |= {theirs: value for ours, theirs in _OPTIONS.items() if (value := getattr(config, ours)) is not None}
        if schema := config.response_json_schema:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        elif config.response_mime_type == "application/json":
            body["response_format"] = {"type": "json_object"}
        return body


def connect(base_url: str, api_key_env: str | None) -> httpx.AsyncClient:
    """Only the key that the config names is sent: another service's key must not reach this server."""
    return httpx.AsyncClient(
        base_url=base_url,
        headers={"Authorization": f"Bearer {os.environ[api_key_env].strip()}"} if api_key_env else {},
        timeout=None,  # the door bounds every call
        limits=POOL,
        trust_env=httpx.URL(base_url).host not in ("127.0.0.1", "localhost"),  # no proxy for this machine
    )
