"""YAML, read as another way to write JSON.

The data is built from libyaml's events in one pass, which measures what the aliases expand to as it goes, and is
several times faster than PyYAML's own composer and constructor.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from simeval.core.files.syntax import MAX_DEPTH, BadSyntax, Located, too_deep

MAX_ALIASED_SIZE = 20_000_000  # characters, counting each value as ten more
_MERGE = "<<"
_NUMBER = re.compile(r"-?(?:(?P<whole>0|[1-9][0-9]{0,400})|(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", f"{_TAG}str", f"{_TAG}binary", f"{_TAG}timestamp"}
_JSON_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "seq", "map")}


@dataclass(slots=True)
class _Node:
    value: Any
    size: int = 10
    height: int = 0
    anchor: str | None = None
    key: str | None = None
    """In a mapping that is still open: the key whose value comes next."""
    merged: dict[str, Any] = field(default_factory=dict)


def plain_value(text: str) -> Any:
    """Leaves `1985-07-12`, `10:30`, `007` and `no` as text: as YAML 1.1 reads them, they match no tool's argument."""
    if number := _NUMBER.fullmatch(text):
        return int(text) if number["whole"] else float(text)
    return _WORDS.get(text, text)


def parse(text: str) -> tuple[Any, bool]:
    builder = _Builder()
    try:
        for event in _events(text):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and can meet its own limit first
            raise too_deep(line) from error
        raise BadSyntax(line, f"This is not valid YAML: {error.problem}.", _fix_near(text, line)) from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadSyntax(line, f"This is not valid YAML: {error.reason}.", "Remove that character.") from error
    return next(iter(builder.documents), None), builder.has_repeats


def _fix_near(text: str, line: int) -> str:
    """Names the characters that look like a space and aren't one to YAML."""
    nearby = "\n".join(text.split("\n")[max(0, line - 2) : line])
    if "\xa0" in nearby:
        return "Replace the no-break space here, or on the line before, with a plain one."
    return "Indent with spaces, not tabs." if "\t" in nearby else "Check indentation and quotes."


def locate(text: str) -> Iterator[Located]:
    """What an alias or a merge brings in has the line of the alias."""
    path: list[Any] = []  # the last is None where a key comes next
    for event in _events(text):
        if isinstance(event, yaml.NodeEvent):
            if path and path[-1] is None:
                path[-1] = getattr(event, "value", "*")
                yield tuple(path), _line(event)
                continue
            if path and isinstance(path[-1], int):
                path[-1] += 1
                yield tuple(path), _line(event)
            if isinstance(event, yaml.CollectionStartEvent):
                path.append(-1 if isinstance(event, yaml.SequenceStartEvent) else None)
                continue
        elif isinstance(event, yaml.CollectionEndEvent):
            path.pop()
        if path and isinstance(path[-1], str):
            path[-1] = None


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self.has_repeats = False
        self._open = [_Node(self.documents)]
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0

    def take(self, event: yaml.Event) -> None:
        if self.documents and isinstance(event, yaml.NodeEvent) and getattr(event, "value", True):  # a bare --- is ""
            raise BadSyntax(_line(event), "The file holds a second YAML document.", "Give each its own file.")
        if isinstance(event, yaml.ScalarEvent):
            self._scalar(event)
        elif isinstance(event, yaml.CollectionStartEvent):
            _check_tag(event)
            if len(self._open) > MAX_DEPTH:
                raise too_deep(_line(event))
            self._open.append(_Node([] if isinstance(event, yaml.SequenceStartEvent) else {}, anchor=event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            node = self._open.pop()
            node.height += 1
            if node.merged:
                node.value = node.merged | node.value
            if node.anchor:
                self._anchors[node.anchor] = node
            self._add(node.value, node.size, node.height, event)
        elif isinstance(event, yaml.AliasEvent):
            self._alias(event)

    def _scalar(self, event: yaml.ScalarEvent) -> None:
        parent, text = self._open[-1], event.value
        _check_tag(event)
        is_key = parent.key is None and type(parent.value) is dict
        is_text = is_key or (event.tag in _TEXT_TAGS if event.tag else bool(event.style))
        value = text if is_text else plain_value(text)
        if event.anchor:
            self._anchors[event.anchor] = _Node(value, len(text) + 10)
        self._add(value, len(text) + 10, 0, event)

    def _alias(self, event: yaml.AliasEvent) -> None:
        if not (node := self._anchors.get(event.anchor or "")):
            fix = "Define the anchor earlier and outside the alias. If this is text, put it in quotes."
            raise BadSyntax(_line(event), f"The alias *{event.anchor} has no finished anchor before it.", fix)
        self._aliased += node.size
        if self._aliased > MAX_ALIASED_SIZE:
            fix = "Use fewer aliases inside aliases."
            raise BadSyntax(_line(event), "The YAML aliases expand to too much data.", fix)
        if len(self._open) - 1 + node.height > MAX_DEPTH:
            raise too_deep(_line(event))
        self._add(node.value, node.size, node.height, event)

    def _add(self, value: Any, size: int, height: int, event: yaml.Event) -> None:
        parent = self._open[-1]
        parent.size += size
        if height > parent.height:
            parent.height = height
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is None:
            if height:
                fix = "If this is text that begins with a bracket, put it in quotes."
                raise BadSyntax(_line(event), "A key can't be a list or an object.", fix)
            parent.key = str(value)
        elif parent.key == _MERGE:
            self.has_repeats |= bool(parent.merged)
            parent.merged, parent.key = _merged(value, event), None
        else:
            self.has_repeats |= parent.key in parent.value
            parent.value[parent.key], parent.key = value, None


def _merged(value: Any, event: yaml.Event) -> dict[str, Any]:
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(source, dict) for source in sources):
        raise BadSyntax(_line(event), "Only objects can be merged with <<.", "Give it the alias of an object.")
    return {key: item for source in reversed(sources) for key, item in source.items()}


def _check_tag(event: yaml.ScalarEvent | yaml.CollectionStartEvent) -> None:
    if event.tag and event.tag not in _TEXT_TAGS | _JSON_TAGS:
        tag = event.tag.replace(_TAG, "!!")
        raise BadSyntax(
            _line(event), f"The YAML tag {tag} has no meaning here.", "Remove it, or put the text in quotes."
        )


def _events(text: str) -> Iterator[yaml.Event]:
    return iter(yaml.CBaseLoader(text).get_event, None)


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
