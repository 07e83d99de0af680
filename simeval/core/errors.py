"""The two ways in which simeval itself, rather than the agent, can come up short."""

from importlib.util import find_spec
from typing import Literal

Cause = Literal["judge", "simulated user", "tool simulator", "speech", "model service", "recording", "criterion"]


class SetupError(Exception):
    """Bad input or set-up, found before any model was called. The message includes the fix."""


class Undecided(Exception):
    """A part of the harness gave no usable answer. This is never a pass and never the agent's fault."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return f"{self.cause}: {self.message}"


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Refuse to go on without an optional dependency. It isn't imported, so that checking stays quick."""
    try:
        installed = find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is missing
        installed = False
    if not installed:
        raise SetupError(
            f"{purpose} needs the {extra} extra. In simeval's source folder, run: pip install '.[{extra}]'"
        )
