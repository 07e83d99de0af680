"""The page behind `--html` and `simeval view`, put together from the template, styles and scripts in this folder."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

_FOLDER = Path(__file__).parent
_MODULE_SYNTAX = re.compile(r"(?m)^import [^;]*;\n|^export ")


def render(index: Mapping[str, Any] | None = None, parts: Mapping[str, bytes] | None = None) -> str:
    """With a run's index and parts, a page that holds them. Without, one that asks its server."""
    script, styles = _script(), _joined(sorted(_FOLDER.glob("styles/*.css")))
    template = Environment(loader=FileSystemLoader(_FOLDER), autoescape=True).get_template("page.html")
    return template.render(
        index=index,
        parts={name: b64encode(content).decode() for name, content in (parts or {}).items()},
        script=script,
        script_hash=_hash(script),
        styles=styles,
        styles_hash=_hash(styles),
    )


def _script() -> str:
    """A page opened from disk can't import files, so the modules become one. Only main.js acts as it loads."""
    modules = sorted(_FOLDER.glob("scripts/*.js"), key=lambda path: (path.name == "main.js", path.name))
    return _MODULE_SYNTAX.sub("", _joined(modules))


def _joined(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _hash(text: str) -> str:
    return f"sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
