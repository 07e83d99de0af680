"""What a chat is asked to be, on the terminal or in the viewer."""

from dataclasses import dataclass
from pathlib import Path

from simeval.engine.options import RunOptions


@dataclass(frozen=True)
class ChatOptions:
    run: RunOptions
    like: str | None = None
    """`EVALSET:CASE`, whose session and simulated tools to start from."""
    state: str | None = None
    """A JSON object, put into the session's state."""
    evalset: Path | None = None
