"""Write YAML, and add to it as text, so that its comments and layout stay."""

import json
import re
import textwrap
from contextlib import suppress
from typing import Any

import yaml

from simeval.core.errors import SetupError
from simeval.core.files import yaml_syntax
from simeval.core.files.syntax import BadSyntax

_NOTES_BEFORE_THE_NEXT_KEY = re.compile(r"(?m)(^(#.*)?\n)+\Z")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True  # a new anchor's name could clash with one in the file

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """In quotes wherever simeval, or a reader of YAML 1.1, would take it for something else."""
        plain = yaml_syntax.plain_value(text) is text and text.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=110)


def appended(text: str, key: str, items: list[Any], *, expected: Any) -> str:
    """`text` with `items` at the end of the list under its top-level `key`. It must then read as `expected`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    with suppress(BadSyntax, StopIteration):
        edited = _spliced(text, key, items)
        if json.dumps(yaml_syntax.parse(edited)[0]) == json.dumps(expected):
            return edited.replace("\n", newline)
    raise SetupError(f'Cases can\'t be added without changing others. Write "{key}" as a plain list, with no alias.')


def _spliced(text: str, key: str, items: list[Any]) -> str:
    root: Any = yaml.compose(text, yaml.CBaseLoader)
    name, listed = next(pair for pair in root.value if pair[0].value == key)
    start, end = listed.start_mark.index, listed.end_mark.index
    if not listed.flow_style:
        before = _NOTES_BEFORE_THE_NEXT_KEY.sub("", text[: text.rfind("\n", 0, end) + 1])
        dash = re.compile(r"(?m)^( *)-\s").search(text, name.end_mark.index)
        return before + textwrap.indent(dump(items), dash[1] if dash else "") + text[len(before) :]
    if listed.value or root.flow_style:
        cut = listed.value[-1].end_mark.index if listed.value else start + 1
        return text[:cut] + ", " * bool(listed.value) + json.dumps(items, ensure_ascii=False)[1:-1] + text[cut:]
    comment, _, rest = text[end:].partition("\n")
    return f"{text[:start].rstrip(' ')}{comment}\n{textwrap.indent(dump(items), '  ')}{rest}"
