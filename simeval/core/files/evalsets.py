"""One loader for every form of evalset."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.adk.evaluation.eval_case import SessionInput
from pydantic import ConfigDict

from simeval.core.case import Case
from simeval.core.config import Config
from simeval.core.config.base import Settings
from simeval.core.diagnostics import Place
from simeval.core.files import legacy
from simeval.core.files.documents import Document, snake_case
from simeval.core.files.validation import refuse_near_misses, validate

EVALSET_SUFFIX = re.compile(r"\.(evalset|test)\.(json|ya?ml)$")
_COMMON_WORDS = {"models", "budget"}  # as likely to be the author's own notes as misplaced settings
_CONFIG_ONLY_KEYS = Config.model_fields.keys() - Case.model_fields.keys() - _COMMON_WORDS


class EvalSetFile(Settings):
    model_config = ConfigDict(extra="allow")

    eval_set_id: str | None = None
    name: str | None = None
    description: str | None = None
    creation_timestamp: float = 0
    eval_cases: list[Any]


@dataclass
class EvalSet:
    id: str
    path: Path
    place: Place
    cases: list[tuple[Case, Place]] = field(default_factory=list)
    written_ids: dict[str, None] = field(default_factory=dict)
    """In file order, and of the cases with mistakes too."""

    @property
    def ids(self) -> set[str]:
        return set(self.written_ids)


def is_evalset(data: Any) -> bool:
    keys = {snake_case(key) for key in data} if isinstance(data, dict) else set()
    return isinstance(data, list) or bool(keys & {"eval_cases", "eval_set_id"})


def default_id(path: Path) -> str:
    return EVALSET_SUFFIX.sub("", path.name) if EVALSET_SUFFIX.search(path.name) else path.stem


def load_evalset(document: Document) -> EvalSet:
    """The cases that are sound. The mistakes in the others are reported."""
    evalset = EvalSet(default_id(document.path), document.path, document.place)
    errors_before = document.place.diagnostics.errors_seen
    for raw, place in _raw_cases(document, evalset):
        _add_case(evalset, raw, place)
    if not evalset.cases and document.place.diagnostics.errors_seen == errors_before:
        document.place.error("This evalset has no cases.", 'Add one to "eval_cases".')
    return evalset


def _raw_cases(document: Document, evalset: EvalSet) -> list[legacy.RawCase]:
    if isinstance(document.data, list):
        return legacy.cases_from_list(document, evalset.id) if document.data else []
    refuse_near_misses(EvalSetFile, document.data, document.place)
    file = validate(EvalSetFile, document.data, document.place)
    written = document.data if isinstance(document.data, dict) else {}
    for key in written:
        if snake_case(key) in {*Config.model_fields.keys() - _COMMON_WORDS, "rubrics"}:
            document.place.at(key).error("This has no effect at the top of an evalset.", "Move it to the config.")
    evalset.id = (file and file.eval_set_id) or evalset.id
    listed = next((v for key, v in written.items() if snake_case(key) == "eval_cases" and isinstance(v, list)), [])
    return [legacy.from_dataset_row(raw, document.place.at("eval_cases", i)) for i, raw in enumerate(listed)]


def _add_case(evalset: EvalSet, raw: Any, place: Place) -> None:
    keys = {snake_case(key): key for key in raw} if isinstance(raw, dict) else {}
    if "eval_id" not in keys and (misnamed := keys.keys() & {"case_id", "id", "eval_case_id", "name"}):
        key = keys["eval_id"] = keys[min(misnamed)]
        place.at(key).error("A case's id is called eval_id.", f'Rename "{key}" to "eval_id".')
        raw = raw | {"eval_id": raw[key]}
    refuse_near_misses(Case, raw, place)
    if "session_input" in keys:
        refuse_near_misses(SessionInput, raw[keys["session_input"]], place.at("session_input"))
    for misplaced in keys.keys() & _CONFIG_ONLY_KEYS:
        place.at(keys[misplaced]).error("This has no effect on a single case.", "Move it to the config.")

    case = validate(Case, raw, place)
    eval_id = raw[keys["eval_id"]] if "eval_id" in keys else None
    if isinstance(eval_id, str):
        if eval_id in evalset.written_ids:
            place.at("eval_id").error(f'Another case is already called "{eval_id}".', "Give each case its own id.")
        elif case:
            evalset.cases.append((case, place))
        evalset.written_ids[eval_id] = None
