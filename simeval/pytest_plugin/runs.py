"""From pytest's options to a run."""

import hashlib
from pathlib import Path
from typing import Any

import pytest
from filelock import FileLock

from simeval.api import evaluate
from simeval.core.errors import SetupError
from simeval.core.runs import RUNS_FOLDER, Run
from simeval.core.writing import write_text
from simeval.pytest_plugin import SETTINGS
from simeval.reports.evaluation import Evaluation

_PATHS = ("agent", "config", "record", "replay")
_NUMBERS = ("num_runs", "parallelism", "seed")


def shown(path: Path) -> Path:
    """As short as it can be, since it appears in messages and in the command that runs a case again."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def agent_of(evalset: Path, config: pytest.Config) -> Path | None:
    nearest = (folder for folder in evalset.parents if (folder / "agent.py").is_file())
    return _setting("agent", config) or next(nearest, None)


def play_once(agent: Path, cases: list[str], config: pytest.Config) -> Run:
    """Under xdist every worker has every case, so the first to ask plays them and the others read its run."""
    if not (worker := getattr(config, "workerinput", None)):
        return _play(agent, cases, config)
    name = hashlib.sha256(repr((worker["testrunuid"], agent, cases)).encode()).hexdigest()[:16]
    note = RUNS_FOLDER.parent / "pytest" / name
    with FileLock(note.with_suffix(".lock")):
        if not note.exists():
            write_text(note, str(_play(agent, cases, config).folder))
    return Evaluation.at(Path(note.read_text(encoding="utf-8")))


def _play(agent: Path, cases: list[str], config: pytest.Config) -> Run:
    given = {name: _setting(name, config) for name in SETTINGS if name != "agent"}
    given["tool_threads"] = config.getoption("simeval_tool_threads") or config.getini("simeval_tool_threads")
    options: Any = {
        name: shown(value) if name in _PATHS else value for name, value in given.items() if value is not None
    }
    return evaluate(shown(agent), *cases, **options)


def _setting(name: str, config: pytest.Config) -> Any:
    """A path on the command line starts from where pytest was run, and one in its settings file from that file."""
    flag = config.getoption(f"simeval_{name}")
    if not (value := flag or config.getini(f"simeval_{name}")):
        return None
    if name in _PATHS:
        return (config.inipath.parent if config.inipath and not flag else config.invocation_params.dir) / value
    try:
        return int(value) if name in _NUMBERS else value
    except ValueError as error:
        raise SetupError(f"simeval_{name} must be a whole number, not {value!r}.") from error
