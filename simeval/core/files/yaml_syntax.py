"""YAML, read as another way to write JSON."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from simeval.core.diagnostics import KeyPath
from simeval.core.files.syntax import MAX_DEPTH, BadSyntax, Located, too_deep

MAX_ALIASED_SIZE = 20_000_000  # characters, counting each value as ten more
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """Leaves `1985-07-12`, `10:30`, `007` and `no` as text: as YAML 1.1 reads them, they match no tool's argument."""

    yaml_implicit_resolvers: dict[Any, Any] = {}
    has_repeats = False

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        if not hasattr(node, "flattened"):  # afterwards it holds merged keys, which its own may override
            keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            self.has_repeats |= len(set(keys)) < len(keys)
            vars(node)["flattened"] = True
        super().flatten_mapping(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)


def parse(text: str) -> tuple[Any, bool]:
    try:
        _check_size(text)
        loader = _Loader(text)
        return loader.get_single_data(), loader.has_repeats
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadSyntax(line, f"This is not valid YAML: {error.problem}.", "Check indentation and quotes.") from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadSyntax(line, f"This is not valid YAML: {error.reason}.", "Remove that character.") from error


def locate(text: str) -> Iterator[Located]:
    def walk(node: yaml.Node, path: KeyPath) -> Iterator[Located]:
        if isinstance(node, yaml.MappingNode):
            children = [(str(key.value), key, value) for key, value in node.value]
        else:
            children = [(i, item, item) for i, item in enumerate(node.value) if isinstance(item, yaml.Node)]  # type: ignore[misc]
        for key, first, value in children:
            yield (*path, key), first.start_mark.line + 1
            if not isinstance(value, yaml.ScalarNode):
                yield from walk(value, (*path, key))

    root = yaml.compose(text, _Loader)
    return walk(root, ()) if root else iter(())


def _check_size(text: str) -> None:
    """Measure what the aliases would expand to, from parser events alone, before anything is built."""
    anchors: dict[str | None, tuple[int, int]] = {}
    open_nodes: list[list[Any]] = [[None, 0, 0]]  # anchor, size, height
    aliased = 0
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([event.anchor, 10, 0])
            anchors[event.anchor] = (MAX_ALIASED_SIZE + 1, 0)  # an alias inside its own anchor never ends
            size = height = 0
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size, height = open_nodes.pop()
            size, height = anchors[anchor] = size, height + 1
        elif isinstance(event, yaml.ScalarEvent):
            size, height = anchors[event.anchor] = len(event.value) + 10, 0
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor, (0, 0))
            aliased += size
        else:
            continue
        if aliased > MAX_ALIASED_SIZE:
            raise BadSyntax(line, "The YAML aliases expand to too much data.", "Use fewer aliases inside aliases.")
        if len(open_nodes) - 1 + height > MAX_DEPTH:
            raise too_deep(line)
        parent = open_nodes[-1]
        parent[1:] = parent[1] + size, max(parent[2], height)
