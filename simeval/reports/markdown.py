"""Markdown in which what users and agents wrote stays text.

Such text always goes in as code. Backslashes would stop markup, but GitHub would still make links of addresses,
@names and #numbers.
"""

import re
from collections.abc import Iterable, Sequence

from simeval.reports.text import printable

_LONGEST = 300
_MOST_BYTES = 60_000  # a comment on GitHub holds 65,536 characters


def code(text: str) -> str:
    line = printable(text, _LONGEST)
    fence = _fence_for(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line or ' '}`"


def block(lines: Iterable[str]) -> str:
    """For lines that are already printable."""
    text = "\n".join(lines)
    fence = _fence_for(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def within_limit(parts: Iterable[str]) -> str:
    """As many whole parts as fit, so that no block is left open."""
    kept, room = [], _MOST_BYTES
    for part in parts:
        room -= len(part.encode()) + 2
        if room < 0:
            kept.append("The rest is too long to show here.")
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
