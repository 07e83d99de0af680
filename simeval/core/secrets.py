"""Keep keys and tokens out of everything that is written or printed."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any

HIDDEN = "[redacted by simeval]"
_SECRET_NAME = re.compile(r"(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|AUTHORIZATION)$")
_CREDENTIAL_FIELD = (
    r'"(?i:(?:x-(?:goog-)?)?api[_-]?key|(?:access|refresh|id|auth)_?token|client_?secret|private_?key)": ?"'
)
_KNOWN_SHAPE = re.compile(
    r"AIza[\w-]{35}|ya29\.[\w.-]{20,}|sk-(?<![\w-]sk-)[\w-]{24,}|gh[pousr]_\w{30,}|Bearer [\w.~+/=-]{16,}"
)
_FIELD_VALUE = re.compile(rf'({_CREDENTIAL_FIELD})(?:[^"\\]|\\.){{8,}}(?=")')
_values: list[str] = []


def learn_secrets(also_named: Iterable[str] = ()) -> None:
    """Note the secrets in the environment. Call it again after anything that may add some, such as a `.env`."""
    named = set(also_named)
    for name, value in os.environ.items():
        # A plain word or a number would also hide ordinary text that happens to contain it.
        distinctive = len(value) >= 8 and not re.fullmatch(r"[a-z_]{,15}|[\d.]+", value)
        if distinctive and (name in named or _SECRET_NAME.search(name)):
            _values.extend({value, json.dumps(value, ensure_ascii=False)[1:-1]}.difference(_values))
    _values.sort(key=len, reverse=True)


def redact(text: str) -> str:
    """Safe on JSON text too: it stays valid."""
    for value in _values:
        text = text.replace(value, HIDDEN)
    return _FIELD_VALUE.sub(rf"\1{HIDDEN}", _KNOWN_SHAPE.sub(HIDDEN, text))


def excerpt(text: object, longest: int = 300) -> str:
    """The start of it, on one line. It is redacted first, since half of a key would no longer be recognised."""
    return " ".join(redact(str(text)).split())[:longest]


def redact_data(data: Any) -> Any:
    text = json.dumps(data, ensure_ascii=False)
    return data if (clean := redact(text)) == text else json.loads(clean)
