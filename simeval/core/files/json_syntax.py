"""JSON, parsed by the standard library. Lines come from a second pass, which a clean file never needs."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from simeval.core.files.syntax import MAX_DEPTH, BadSyntax, Located, too_deep

_TOKEN = re.compile(r'(?P<key>"(?:[^"\\]++|\\.)*+")(?=\s*+:)|"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s",:]++')
_ESCAPE = re.compile(r"(?i)\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w)|.)")


def parse(text: str) -> tuple[Any, bool]:
    has_repeats = False

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal has_repeats
        mapping = dict(pairs)
        has_repeats |= len(mapping) < len(pairs)
        return mapping

    try:
        data = json.loads(text, object_pairs_hook=build)
    except json.JSONDecodeError as error:
        raise _explain(error) from error
    except ValueError as error:  # a number with thousands of digits
        raise BadSyntax(1, f"This is not usable JSON: {error}", "") from error
    except RecursionError:
        deque(locate(text), maxlen=0)  # stops at the line where it gets too deep
        raise
    _refuse_half_characters(text)
    if _is_too_deep(data):
        deque(locate(text), maxlen=0)
    return data, has_repeats


def locate(text: str) -> Iterator[Located]:
    line = 1
    path: list[str | int] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            path.pop()
        elif match["key"]:
            path[-1] = json.loads(token) if "\\" in token else token[1:-1]
            yield tuple(path), line
        else:
            if path and isinstance(path[-1], int):
                path[-1] += 1
                yield tuple(path), line
            if token in ("[", "{"):
                path.append(-1 if token == "[" else "")
                if len(path) > MAX_DEPTH:
                    raise too_deep(line)


def _refuse_half_characters(text: str) -> None:
    """JSON can spell half of an emoji, which no model or file would take."""
    for match in _ESCAPE.finditer(text):
        if match["half"]:
            line = text.count("\n", 0, match.start()) + 1
            raise BadSyntax(
                line, f"{match[0]} is only half of a character.", "Remove it, or write the whole character."
            )


def _is_too_deep(data: Any) -> bool:
    level: list[Any] = [[data]]
    for _ in range(MAX_DEPTH + 1):
        children = (child for parent in level for child in (parent.values() if type(parent) is dict else parent))
        level = [child for child in children if type(child) in (dict, list)]
    return bool(level)


def _explain(error: json.JSONDecodeError) -> BadSyntax:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return BadSyntax(error.lineno, "JSON has no comments.", 'Use a key such as "_comment", or write YAML.')
    if (before.endswith(",") and after.startswith(("]", "}"))) or re.match(r",\s*[]}]", after):
        line = error.lineno if after.startswith(",") else before.count("\n") + 1
        return BadSyntax(line, "JSON allows no comma after the last item.", "Remove the trailing comma.")
    fix = "Use straight double quotes." if after[:1] in ("'", "“", "”") else "Check the quotes, commas and brackets."
    return BadSyntax(error.lineno, f"This is not valid JSON: {error.msg} (column {error.colno}).", fix)
