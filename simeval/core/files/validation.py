"""Check data against a pydantic model, and turn each complaint into a diagnostic."""

import copy
import re
import reprlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from simeval.core.diagnostics import KeyPath, Mistake, Place, nearest, suggest
from simeval.core.files.documents import as_written, snake_case

Model = TypeVar("Model", bound=BaseModel)

# Keys that people reasonably expect, and what does that job here.
_INSTEAD = {
    "use_live": 'Write "live_model_config": {} to run over the Live API.',
    "scenarios": "Make cases of them with `simeval eval_set add_eval_case`.",
    "eval_id": 'A case belongs in the "eval_cases" list of an evalset.',
    "api_key": 'Keep the key in an environment variable, and give its name as "api_key_env".',
}
_BOUNDS = {"ge": "Use {} or more.", "gt": "Use more than {}.", "le": "Use {} or less.", "lt": "Use less than {}."}
_OBJECT_EXPECTED = {"model_type", "model_attributes_type", "dict_type"}


def validate(model: type[Model], data: Any, place: Place) -> Model | None:
    """Report every mistake. If they were all unknown keys, return the rest, so that later checks can run too."""
    context = {"folder": Path(place.file).parent}
    while True:
        try:
            return model.model_validate(data, context=context)
        except ValidationError as error:
            complaints = {_as_written(details, data): details for details in reversed(error.errors())}
        for path, details in reversed(complaints.items()):
            _report(details, model, place.at(*path), path)
        unknown = [path for path, details in complaints.items() if details["type"] == "extra_forbidden"]
        if len(unknown) < len(complaints):
            return None
        data = copy.deepcopy(data)
        if not all(_remove(data, path) for path in unknown):
            return None


def refuse_near_misses(model: type[BaseModel], data: Any, place: Place) -> None:
    """Where extra keys are tolerated, a misspelled one would silently switch off what it was meant to do."""
    if not isinstance(data, dict):
        return
    written: set[str] = set()
    for key in data:
        name = snake_case(key)
        if name in written:
            place.at(key).error("This key is written twice, in two spellings.", "Remove one of them.")
        elif not key.startswith("_") and (meant := _near_miss(model, name)):
            place.at(key).error("Unknown key.", f'Did you mean "{meant}"?')
        written.add(name)


@cache
def _near_miss(model: type[BaseModel], name: str) -> str | None:
    return None if name in model.model_fields else nearest(name, model.model_fields, cutoff=0.8)


def _report(details: ErrorDetails, model: type[BaseModel], place: Place, path: KeyPath) -> None:
    kind, cause = details["type"], details.get("ctx", {}).get("error")
    key = snake_case(str(path[-1])) if path else ""
    if isinstance(cause, Mistake):
        place.at(*cause.keys).error(cause.problem, cause.fix)
    elif kind == "extra_forbidden" and key in (known := _keys_at(model, path[:-1])):
        place.error("This key is written twice, in two spellings.", "Remove one of them.")
    elif kind == "extra_forbidden":
        place.error("Unknown key.", _INSTEAD.get(key) or suggest(key, known))
    elif kind == "missing":
        place.error("This key is required.", f'Add "{key}".')
    elif kind in _OBJECT_EXPECTED:
        keys = ", ".join(sorted(_keys_at(model, path))[:8])
        fix = f"Write an object, with keys among: {keys}." if keys else "Write an object of keys and values."
        place.error(f"Expected an object, not {reprlib.repr(details['input'])}.", fix)
    elif cause:
        place.error(str(cause), "Correct the value.")
    elif kind in ("too_short", "string_too_short"):
        place.error("This is empty.", "Fill it in.")
    else:
        place.error(f"{details['msg']}, not {reprlib.repr(details['input'])}.", _fix_for(details))


def _fix_for(details: ErrorDetails) -> str:
    kind, value, limits = details["type"], details["input"], details.get("ctx", {})
    if kind == "string_type" and isinstance(value, int | float):
        return "Put it in quotes."
    if kind == "list_type":
        return "Write a list, even for one item."
    if kind in ("literal_error", "enum") and (choices := re.findall(r"'([^']*)'", limits["expected"])):
        return suggest(str(value), choices)
    bounds = (_BOUNDS[name].format(f"{limit:g}") for name, limit in limits.items() if name in _BOUNDS)
    return next(bounds, "Correct the value.")


def _as_written(details: ErrorDetails, data: Any) -> KeyPath:
    """The error's path in the user's own spelling, without the names that pydantic adds for a union's members."""
    if details["type"] != "missing":
        return as_written(details["loc"], data)
    *parent, last = details["loc"]
    return *as_written(tuple(parent), data), snake_case(last) if isinstance(last, str) else last


def _remove(data: Any, path: KeyPath) -> bool:
    for step in path[:-1]:
        data = data[step]
    return bool(path) and isinstance(data, dict) and data.pop(path[-1], data) is not data


def _keys_at(model: type[BaseModel], path: KeyPath) -> set[str]:
    models = [model]
    for step in path:
        fields = [field for each in models if (field := each.model_fields.get(snake_case(str(step))))]
        if fields:  # otherwise the step is a list index or a name of the user's choosing
            models = [inner for field in fields for inner in _models_in(field.annotation)]
    return {name for each in models for name in each.model_fields}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
