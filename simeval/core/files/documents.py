"""JSON and YAML files as plain data, together with the line of every key."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_snake

from simeval.core.diagnostics import Diagnostics, KeyPath, Place
from simeval.core.files.syntax import BadSyntax, Located, Syntax

MAX_BYTES = 100 * 1024**2
YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Document:
    path: Path
    data: Any
    place: Place


def read_text(path: Path) -> str:
    with path.open("rb") as file:  # a pipe has no size to ask for
        if path.stat().st_size > MAX_BYTES or len(raw := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise BadSyntax(1, "The file is over 100 MB.", "Split it into smaller files.")
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise BadSyntax(line, "The file is not UTF-8 or UTF-16 text.", "Save it as UTF-8.") from error


def read_document(path: Path, diagnostics: Diagnostics) -> Document | None:
    """The file's data, or None after reporting why it can't be read."""
    whole_file = diagnostics.about(path)
    syntax = _syntax_of(path)
    try:
        text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
        if not text.strip():
            raise BadSyntax(1, "The file is empty.", "Put a config or an evalset in it.")
        if text.startswith("```"):
            raise BadSyntax(1, "The file is wrapped in a Markdown code fence.", "Remove the lines of backticks.")
        data, has_repeats = syntax.parse(text)
    except OSError as error:
        whole_file.error(f"Can't read the file: {error.strerror}.", "Check the path.")
        return None
    except BadSyntax as error:
        whole_file.on_line(error.line).error(error.problem, error.fix)
        return None

    if has_repeats:
        _report_repeats(syntax.locate(text), whole_file)

    @cache
    def lines() -> dict[KeyPath, int]:
        return dict(syntax.locate(text))

    def line_of(keys: KeyPath) -> int:
        keys = as_written(keys, data)
        return next((lines()[keys[:end]] for end in range(len(keys), -1, -1) if keys[:end] in lines()), 1)

    return Document(path, data, Place(diagnostics, str(path), line_of))


def _syntax_of(path: Path) -> Syntax:
    if path.suffix.lower() in YAML_SUFFIXES:
        from simeval.core.files import yaml_syntax

        return yaml_syntax
    from simeval.core.files import json_syntax

    return json_syntax


def _report_repeats(located: Iterator[Located], file: Place) -> None:
    first_lines: dict[KeyPath, int] = {}
    repeated: KeyPath | None = None
    for keys, line in located:
        if keys not in first_lines:
            first_lines[keys] = line
        elif repeated is None or keys[: len(repeated)] != repeated or keys == repeated:
            repeated = keys  # what lies under it repeats too, which needs no saying
            problem = f"This key is also written on line {first_lines[keys]}, and only one value can count."
            file.at(*keys).on_line(line).error(problem, "Remove one of them.")


snake_case = cache(to_snake)


def as_written(keys: KeyPath, data: Any) -> KeyPath:
    """A path in the spelling that `data` has, without the steps that it lacks."""
    path: list[str | int] = []
    for step in keys:
        if isinstance(data, dict):
            key = step if step in data else next((k for k in data if snake_case(k) == snake_case(str(step))), None)
            if key is not None:
                path.append(key)
                data = data[key]
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            path.append(step)
            data = data[step]
    return tuple(path)
