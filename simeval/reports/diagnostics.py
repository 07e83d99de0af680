"""Diagnostics for a person, for a program, and for GitHub's annotations."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from rich.text import Text

from simeval.core.diagnostics import Diagnostic
from simeval.core.secrets import redact
from simeval.reports.text import counted, printable

_STYLES = {"error": "bold red", "warning": "yellow"}


def diagnostic_lines(diagnostics: list[Diagnostic]) -> Iterator[Text]:
    for each in diagnostics:
        start = Text.assemble((printable(each.location), "bold"), "  ", (each.severity, _STYLES[each.severity]), "  ")
        yield start + Text(printable(each.message, 600))
        if each.fix:
            yield Text(" " * min(start.cell_len, 40) + printable(each.fix))


def tally(diagnostics: list[Diagnostic]) -> str:
    errors = sum(each.severity == "error" for each in diagnostics)
    return f"{counted(errors, 'error')}, {counted(len(diagnostics) - errors, 'warning')}"


def as_json(diagnostics: list[Diagnostic]) -> str:
    return redact(json.dumps({"diagnostics": [asdict(each) for each in diagnostics]}, indent=2))


def annotation(level: str, message: str, **properties: object) -> str:
    """One of GitHub's workflow commands."""

    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in f"%\r\n{also}" else char for char in text)

    details = ",".join(f"{name}={escaped(printable(str(value)), ':,')}" for name, value in properties.items() if value)
    lines = "\n".join(map(printable, message.splitlines()))
    return f"::{level} {details}::{escaped(lines)}"


def as_annotations(diagnostics: list[Diagnostic]) -> Iterator[str]:
    for each in diagnostics:
        yield annotation(each.severity, f"{each.message} {each.fix}", file=each.file, line=each.line)
