"""One trial's way through the door: its own usage, and its own place in a recording."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from google.adk.models.google_llm import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from simeval.core.case import text_of
from simeval.core.clock import Clock
from simeval.core.config.base import ModelChoice
from simeval.core.errors import Undecided
from simeval.core.secrets import excerpt
from simeval.core.verdict import Usage
from simeval.models import local
from simeval.models.door import Answer, Call, ModelDoor, Role
from simeval.models.failures import UnusableReply
from simeval.models.openai_compatible import OpenAICompatible
from simeval.models.recording import Exchange

ANY_OBJECT = {"type": "object"}
CHARACTERS_PER_TOKEN = 4
_LOCAL_REPLY_TOKENS = 1024  # a small model can ramble until its context is full
_REPLAY_PATIENCE_TICKS = 25
_TICK_SECONDS = 0.01


@dataclass
class Prompt(Generic[Answer]):
    """What one of the harness's roles asks. With a schema, `read` gets the parsed JSON; without, the text."""

    instructions: str
    text: str
    read: Callable[[Any], Answer]
    schema: dict[str, Any] | None = None
    sample: int = 0
    earlier: Sequence[tuple[str, str]] = ()
    """Turns that come before `text`: what the model was told, and what it answered."""


class TrialModels:
    def __init__(self, door: ModelDoor, trial: str, clock: Clock | None = None) -> None:
        self.door, self.trial = door, trial
        self.clock = clock or Clock()
        self.usage: dict[str, Usage] = defaultdict(Usage)
        self.waiting_since: dict[int, tuple[float, str]] = {}
        """For each call that has no answer yet: when it began, and its model."""
        self._times_asked: Counter[tuple[int, int]] = Counter()
        self._answered = 0

    async def ask(self, role: Role, choice: ModelChoice, prompt: Prompt[Answer]) -> Answer:
        choice = self.door.providers.chosen(choice)

        async def send() -> list[LlmResponse]:
            client = self.door.providers.client(choice)
            config = _config(choice, prompt, json_schema=isinstance(client, Gemini | OpenAICompatible))
            complaint = next((f for f in reversed(call.failures) if isinstance(f, UnusableReply)), None)
            text = f"{prompt.text}\n\nYour last answer could not be used: {complaint}" if complaint else prompt.text
            contents = [
                types.Content(role=role, parts=[types.Part(text=words)])
                for turn in [*prompt.earlier, (text,)]
                for role, words in zip(("user", "model"), turn, strict=False)
            ]
            request = LlmRequest(model=getattr(client, "model", None), contents=contents, config=config)
            return [response async for response in client.generate_content_async(request)]

        def accept(responses: list[LlmResponse]) -> Answer:
            text = _reply_text(responses)
            return prompt.read(_parse_json(text) if prompt.schema else text)

        def describe() -> dict[str, Any]:
            return {
                "instructions": prompt.instructions.splitlines(),
                "earlier": [words for turn in prompt.earlier for words in turn],
                "prompt": prompt.text.splitlines(),
                "schema": json.dumps(prompt.schema),
                "config": describe_config(choice.generation),
            }

        size = len(prompt.instructions) + len(prompt.text) + sum(len(told + said) for told, said in prompt.earlier)
        call = Call(role, choice.name, send, accept, lambda: size // CHARACTERS_PER_TOKEN)
        return await self.exchange(call, describe, prompt.sample)

    async def exchange(self, call: Call[Answer], describe: Callable[[], dict[str, Any]], sample: int = 0) -> Answer:
        """Make the call, or take its reply from the recording. `describe` gives the request as JSON data."""
        usage, recording = self.usage[call.role], self.door.recording
        if not recording or not self.door.limits(call.model).record:
            return (await self._through_door(call))[1]

        exchange, slot = self.place_in_recording(call.role, call.model, describe(), sample)
        if reply := exchange.replies.get(slot):
            usage.replayed += 1
            await self._take_turn(call.role, reply["order"])
            try:
                return call.accept([LlmResponse.model_validate_json(json.dumps(each)) for each in reply["responses"]])
            except (UnusableReply, ValueError) as error:
                raise Undecided("recording", f"a reply in {recording.path} can't be used: {error}") from error
        if recording.replay:
            raise recording.miss(exchange)

        responses, answer = await self._through_door(call)
        stored = [each.model_dump(mode="json", exclude_none=True, exclude={"cache_metadata"}) for each in responses]
        exchange.replies[slot] = {"order": self._answered, "responses": stored}
        self._answered += call.role != "judge"
        return answer

    async def _through_door(self, call: Call[Answer]) -> tuple[list[LlmResponse], Answer]:
        self.waiting_since[id(call)] = self.clock.now(), call.model
        try:
            return await self.door.call(call, self.usage[call.role], self.clock)
        finally:
            del self.waiting_since[id(call)]

    def place_in_recording(
        self, role: Role, model: str, request: dict[str, Any], sample: int = 0
    ) -> tuple[Exchange, str]:
        """Where the reply belongs, given how often this trial has made the same request."""
        assert self.door.recording
        exchange = self.door.recording.exchange(self.trial, role, {"model": model} | request)
        self._times_asked[id(exchange), sample] += 1
        return exchange, f"sample {sample + 1}, time {self._times_asked[id(exchange), sample]}"

    async def _take_turn(self, role: Role, order: int) -> None:
        """Agents that work in parallel get their replies in the recorded order, or all later requests would differ."""
        if role == "judge":
            return
        if self._answered < order:
            with self.clock.paused():
                for _ in range(_REPLAY_PATIENCE_TICKS):
                    await asyncio.sleep(_TICK_SECONDS)
                    if self._answered >= order:
                        break
                await asyncio.sleep(_TICK_SECONDS)  # for the reply before this one to reach the session
        self._answered = max(self._answered, order + 1)


def describe_config(config: types.GenerateContentConfig | None, *also_without: str) -> dict[str, Any]:
    without = {"http_options", "labels", "cached_content", "response_schema", *also_without}
    return config.model_dump(mode="json", exclude_none=True, exclude=without) if config else {}


def _config(choice: ModelChoice, prompt: Prompt[Any], *, json_schema: bool) -> types.GenerateContentConfig:
    config = choice.generation.model_copy(deep=True) if choice.generation else types.GenerateContentConfig()
    config.system_instruction = (
        "\n\n".join(filter(None, [_text(config.system_instruction), prompt.instructions])) or None
    )
    config.automatic_function_calling = types.AutomaticFunctionCallingConfig(disable=True)
    if local.is_local(choice.name):
        config.max_output_tokens = config.max_output_tokens or _LOCAL_REPLY_TOKENS
    if prompt.schema:
        config.response_mime_type = "application/json"
    if prompt.schema and prompt.schema != ANY_OBJECT:
        # ADK's adapters for other providers read only the older field.
        setattr(config, "response_json_schema" if json_schema else "response_schema", prompt.schema)
    return config


def _text(instruction: object) -> str:
    return text_of(instruction) if isinstance(instruction, types.Content) else str(instruction or "")


def _reply_text(responses: list[LlmResponse]) -> str:
    for response in responses:
        if response.error_code:
            code = getattr(response.error_code, "value", response.error_code)
            raise UnusableReply(f"the reply was withheld ({code}) {response.error_message or ''}".strip())
        if response.finish_reason not in (None, types.FinishReason.STOP):
            raise UnusableReply(f"the reply was cut off ({response.finish_reason.value})")
    parts = [part for each in responses if each.content and not each.partial for part in each.content.parts or []]
    if not (text := "".join(part.text for part in parts if part.text and not part.thought).strip()):
        raise UnusableReply("the reply was empty")
    return text


def _parse_json(text: str) -> dict[str, Any]:
    try:
        data = json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise UnusableReply(f"the reply is not a JSON object: {excerpt(text, 80)!r}")
    return data
