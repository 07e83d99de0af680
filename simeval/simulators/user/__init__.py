"""The user's side of a conversation."""

from dataclasses import dataclass
from typing import Any, Protocol

from google.genai.types import Content

from simeval.core.transcript import Transcript


@dataclass(frozen=True)
class Message:
    content: Content
    last: bool = False


class User(Protocol):
    async def next_message(self, transcript: Transcript) -> Message | None:
        """None when the user has nothing more to say."""

    async def confirm(self, tool: str, args: dict[str, Any], transcript: Transcript) -> bool | None:
        """Approve or reject a tool call. None leaves the request open."""
