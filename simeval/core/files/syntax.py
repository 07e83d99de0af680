"""What the JSON and YAML readers have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from simeval.core.diagnostics import KeyPath

MAX_DEPTH = 100
Located = tuple[KeyPath, int]


@dataclass
class BadSyntax(ValueError):
    line: int
    problem: str
    fix: str


def too_deep(line: int) -> BadSyntax:
    return BadSyntax(line, f"The data is nested over {MAX_DEPTH} deep.", "Flatten it.")


class Syntax(Protocol):
    def parse(self, text: str) -> tuple[Any, bool]:
        """The data, and whether any key is written twice."""

    def locate(self, text: str) -> Iterator[Located]:
        """Every key and list item with its line, in the order written."""
