"""From what was typed to evalset files and the cases wanted from each."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from simeval.core.diagnostics import Diagnostics, suggest
from simeval.core.files.evalsets import EVALSET_SUFFIX
from simeval.engine.agent import agent_folder, files_under
from simeval.engine.options import RunOptions
from simeval.engine.storage import evalset_by_id

_HOLDS_CASES = re.compile(r"""(?m)(^|["'])eval_?[cC]ases["']?\s*:|\A\W*\[\s*\{\s*"query"\s*:""")


@dataclass
class Source:
    path: Path
    selectors: list[str] = field(default_factory=list)
    """Each as it was typed after the colon. An empty one stands for every case."""

    def wanted(self, known: set[str]) -> list[str] | None:
        """The ids asked for, or None for all. An id may itself hold a comma."""
        if not all(self.selectors):
            return None
        return [
            name
            for text in self.selectors
            for name in ([text] if text in known else re.split(r"\s*,\s*", text))
            if name
        ]


def find_sources(options: RunOptions, diagnostics: Diagnostics) -> list[Source]:
    folder = agent_folder(options.agent)
    sources: dict[Path, Source] = {}
    if not options.evalsets and not (folder and folder.is_dir()):
        if folder is None:
            diagnostics.about("evalsets").error("An agent object has no folder to search.", "Name the evalsets.")
        return []
    for argument in options.evalsets or [str(folder)]:
        name, selector = _split(argument)
        paths = _paths(name, folder, options, diagnostics)
        if selector and len(paths) > 1:
            diagnostics.about(name).error("Cases can be chosen from one evalset, not from a folder.", "Name the file.")
        for path in paths:
            sources.setdefault(path.resolve(), Source(path)).selectors.append(selector if len(paths) == 1 else "")
    return [*sources.values()]


def evalsets_under(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if EVALSET_SUFFIX.search(path.name) or _looks_like_an_evalset(path)]


def _split(argument: str) -> tuple[str, str]:
    """A path may hold a colon too, so the longest one that exists wins."""
    cuts = [len(argument), *(index for index in reversed(range(len(argument))) if argument[index] == ":")]
    cut = next((cut for cut in cuts if cut < 4096 and _exists(argument[:cut])), cuts[-1])
    return argument[:cut], argument[cut + 1 :].strip(" ,")


def _exists(name: str) -> bool:
    try:
        return Path(name).exists()
    except OSError:  # a long list of cases is too long for a file name
        return False


def _paths(name: str, folder: Path | None, options: RunOptions, diagnostics: Diagnostics) -> list[Path]:
    path = Path(name)
    if path.is_file():
        return [path]
    if folder and (stored := evalset_by_id(folder, name, options.eval_storage_uri)).is_file() and path.name == name:
        return [stored]
    if path.is_dir():
        if not (found := evalsets_under(path)):
            diagnostics.about(name).error("There are no evalsets in this folder.", "Add one, or run `simeval init`.")
        return found
    by_id = {EVALSET_SUFFIX.sub("", each.name): each for each in evalsets_under(folder)} if folder else {}
    if name in by_id and not options.eval_storage_uri:
        return [by_id[name]]
    fix = suggest(name, [*by_id, *map(str, by_id.values())]) if by_id else "Check the path."
    diagnostics.about(name).error("There is no such file, folder or eval set id.", fix)
    return []


def _looks_like_an_evalset(path: Path) -> bool:
    if path.suffix not in (".json", ".yaml", ".yml") or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_HOLDS_CASES.search(file.read(16384).replace(b"\0", b"").decode("ascii", "ignore")))
