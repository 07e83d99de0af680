"""What users and agents wrote stays text on a terminal and in a CI log."""

import re
from typing import IO

from rich.console import Console

from simeval.core.secrets import redact

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CI_COMMAND = re.compile(r"(?<=##)(?=\[|vso\[)|(?<=^:)(?=:)")

STATUS_WORDS = {
    "passed": "PASS",
    "failed": "FAIL",
    "error": "ERROR",
    "unscored": "DONE",
    "not_applicable": "n/a",
    "informational": "info",
}
STATUS_STYLES = {"passed": "green", "failed": "bold red", "error": "bold yellow"}


def printable(text: str, longest: int | None = None) -> str:
    """One line with no escape codes, nothing that XML forbids, and nothing that a CI system takes for a command."""
    line = " ".join(redact(text).split())
    if longest and len(line) > longest:
        line = f"{line[:longest]}... ({len(line) - longest:,} more characters)"
    return _CI_COMMAND.sub(" ", _CONTROL.sub(lambda match: ascii(match[0])[1:-1], line))


def plain_console(file: IO[str] | None = None, *, stderr: bool = False) -> Console:
    """Reads no markup, and never wraps a line: a wrapped one could begin with anything."""
    console = Console(file=file, stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
