"""How a model call that is made inside a Live connection finds it, without text runs importing any of that."""

from collections.abc import AsyncGenerator, Callable
from contextvars import ContextVar

from google.adk.models.llm_response import LlmResponse

Responses = AsyncGenerator[LlmResponse, None]
inside_connection: ContextVar[Callable[[str, Callable[[], Responses]], Responses] | None] = ContextVar(
    "inside_connection", default=None
)
"""Takes a model's name and a way to call it, and streams its responses through the door."""
