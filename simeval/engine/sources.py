"""From what was typed to evalset files and the cases wanted from each."""

import os
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from simeval.core.diagnostics import Diagnostics, suggest
from simeval.core.errors import SetupError
from simeval.core.files.evalsets import EVALSET_SUFFIX, default_id
from simeval.engine.agent import agent_folder, files_under
from simeval.engine.options import RunOptions
from simeval.engine.storage import EVAL_SET_ID, Storage, open_storage, storage_uri

_HOLDS_CASES = re.compile(
    r"""(?m)(^|["'])eval_?[cC]ases["']?\s*:|\A\s*\[\s*\{([^[]*"data"\s*:\s*\[\s*\{)?\s*"""
    r'"(query|expected_tool_use|expected_intermediate_agent_responses)"\s*:'
)


@dataclass
class Source:
    path: Path
    selectors: list[str] = field(default_factory=list)
    """Each as it was typed after the colon. An empty one stands for every case."""

    def wanted(self, known: set[str]) -> list[str] | None:
        """The ids asked for, or None for all. An id may itself hold a comma."""
        named = [[text] if text in known else re.findall(r"[^,\s](?:[^,]*[^,\s])?", text) for text in self.selectors]
        return [name for names in named for name in names] if all(named) else None


def find_sources(options: RunOptions, diagnostics: Diagnostics) -> list[Source]:
    try:
        return _find_sources(options, diagnostics)
    except SetupError as error:
        diagnostics.about("--eval_storage_uri").error(str(error))
        return []


def evalsets_under(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if is_evalset_file(path)]


def is_evalset_file(path: Path) -> bool:
    """By its name or, for a plain `*.json` or `*.yaml`, by how it begins."""
    if EVALSET_SUFFIX.search(path.name):
        return True
    if path.suffix not in (".json", ".yaml", ".yml") or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return bool(_HOLDS_CASES.search(file.read(16384).replace(b"\0", b"").decode("ascii", "ignore")))


def _find_sources(options: RunOptions, diagnostics: Diagnostics) -> list[Source]:
    folder = agent_folder(options.agent)
    storage = open_storage(folder, options.eval_storage_uri) if folder else None
    sources: dict[Path, Source] = {}
    if not options.evalsets and not (folder and folder.is_dir()):
        if folder is None:
            diagnostics.about("evalsets").error("An agent object has no folder to search.", "Name the evalsets.")
        return []
    elsewhere = storage_uri(options.eval_storage_uri)
    paths_of = cache(lambda name: _paths(name, folder, storage, elsewhere, diagnostics))
    for argument in options.evalsets or [str(folder)]:
        name, selector = _split(argument)
        paths = paths_of(name)
        if selector and len(paths) > 1:
            diagnostics.about(name).error("Cases can be chosen from one evalset, not from a folder.", "Name the file.")
        for path in paths:
            sources.setdefault(path.resolve(), Source(path)).selectors.append(selector if len(paths) == 1 else "")
    return [*sources.values()]


def _split(argument: str) -> tuple[str, str]:
    """A path may hold a colon too, so the longest one that exists wins."""
    cuts = [len(argument), *(index for index in reversed(range(len(argument))) if argument[index] == ":")]
    cut = next((cut for cut in cuts if _exists(argument[:cut])), cuts[-1])
    return argument[:cut], argument[cut + 1 :]


def _paths(
    name: str, folder: Path | None, storage: Storage | None, elsewhere: str | None, diagnostics: Diagnostics
) -> list[Path]:
    path, place = Path(name), diagnostics.about(name)
    if _exists(name) and not path.is_dir():
        return [path]
    if storage and EVAL_SET_ID.fullmatch(name) and path != folder and (stored := storage.evalset(name)).is_file():
        return [stored]
    if _exists(name):
        if not (found := evalsets_under(path)):
            place.error("There are no evalsets in this folder.", "Add one, or run `simeval init`.")
        return found
    if elsewhere:
        place.error(f"There is no such file or folder, and no such eval set in {elsewhere}.", "Check the name.")
        return []
    nearby = evalsets_under(folder) if folder else []
    if len(named := [each for each in nearby if default_id(each) == name]) > 1:
        place.error("Several evalsets have this id.", f"Name one of: {', '.join(map(str, named))}.")
    elif not named:
        fix = suggest(name, [*map(default_id, nearby), *map(str, nearby)]) if nearby else "Check the path."
        place.error("There is no such file, folder or eval set id.", fix)
    return named[:1]


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110  Path.exists raises on a long list of cases
