"""Add cases to an evalset file, leaving all else in it as its author wrote it."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from simeval.core.case import Case
from simeval.core.diagnostics import Diagnostics
from simeval.core.errors import SetupError
from simeval.core.files import yaml_editing
from simeval.core.files.documents import YAML_SUFFIXES, Document, read_document, read_text, snake_case
from simeval.core.files.evalsets import default_id, is_evalset
from simeval.core.files.validation import validate
from simeval.core.writing import write_text

Data = dict[str, Any]


def create_evalset(path: Path) -> None:
    with _editing(path):
        if path.exists():
            raise SetupError(f"The eval set {default_id(path)} already exists. Choose another id.")
        _write(path, _empty(path))


def add_case(path: Path, case: Data) -> None:
    """Creates the evalset if it is missing."""
    if not add_cases(path, [case]):
        raise SetupError(f'{path} already has a case called "{case["eval_id"]}". Choose another id.')


def add_cases(path: Path, cases: Sequence[Data]) -> list[str]:
    """Adds those whose ids aren't taken, and returns their ids. After a mistake in any, it adds none."""
    diagnostics = Diagnostics()
    for case in cases:
        validate(Case, case, diagnostics.about(path).at("new case"))
    diagnostics.raise_errors()
    with _editing(path):
        data = _read(path)
        key = _cases_key(data)
        taken = {_id_of(case) for case in data[key]}
        new = {case["eval_id"]: case for case in cases if case["eval_id"] not in taken}
        edited = data | {key: [*data[key], *new.values()]}
        if new and path.exists() and _is_yaml(path):
            write_text(path, yaml_editing.appended(read_text(path), key, [*new.values()], expected=edited))
        elif new:
            _write(path, edited)
    return [*new]


def cases_in(path: Path) -> list[Any]:
    """As they are written. Raises `SetupError` unless cases can be added to the file."""
    data = _read(path)
    return [*data[_cases_key(data)]]


def _read(path: Path) -> Data:
    if not path.exists():
        return _empty(path)
    diagnostics = Diagnostics()
    if (document := read_document(path, diagnostics)) and not _can_take_cases(document):
        fix = "Name another evalset, or a new one."
        document.place.error('Cases can be added only to an evalset with a list of "eval_cases".', fix)
    diagnostics.raise_errors()
    assert document
    return dict(document.data)


def _can_take_cases(document: Document) -> bool:
    data = document.data
    return isinstance(data, dict) and is_evalset(data) and isinstance(data.get(_cases_key(data)), list)


def _cases_key(data: Data) -> str:
    return next((key for key in data if snake_case(key) == "eval_cases"), "eval_cases")


def _id_of(case: Any) -> str | None:
    written = case.items() if isinstance(case, dict) else ()
    return next((str(value) for key, value in written if snake_case(key) in ("eval_id", "eval_case_id")), None)


def _empty(path: Path) -> Data:
    return {"eval_set_id": default_id(path), "name": default_id(path), "eval_cases": []}


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES


def _write(path: Path, data: Data) -> None:
    write_text(
        path, yaml_editing.dump(data) if _is_yaml(path) else json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    )


@contextmanager
def _editing(path: Path) -> Iterator[None]:
    """One writer at a time, or the later would undo the earlier. The lock stays out of the user's repository."""
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    try:
        with FileLock(Path(tempfile.gettempdir(), f"simeval-{name}.lock")):
            yield
    except OSError as error:
        raise SetupError(f"Can't write {path}: {error.strerror}. Nothing was changed.") from error
