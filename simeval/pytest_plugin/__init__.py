"""The pytest plugin: each case of an evalset is a test.

Every pytest run in the environment loads this module, so it imports nothing more until it is asked to collect.
Cases call models, which costs money, so it collects only with `--simeval` or from an evalset named as an argument.
"""

from pathlib import Path

import pytest

SETTINGS = {
    "agent": "the agent's folder. Default: the nearest one, at or above each evalset, with an agent.py",
    "config": "the config. Default: test_config.json beside each evalset",
    "record": "keep every model exchange in this file",
    "replay": "take every model's answers from this file",
    "model": "the model of the simulated user, the judge and the tool simulator",
    "num_runs": "trials of each case",
    "parallelism": "most conversations at once",
    "seed": "decides every random draw",
}
_SWITCHES = {"simeval": "collect each case of every evalset as a test", "simeval_tool_threads": "run tools in threads"}
_DATA_SUFFIXES = (".json", ".yaml", ".yml")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("simeval", "ADK evalsets as tests")
    for name, help in _SWITCHES.items():
        group.addoption(f"--{name.replace('_', '-')}", action="store_true", help=help)
        parser.addini(name, help, type="bool")
    for name, help in SETTINGS.items():
        group.addoption(f"--simeval-{name.replace('_', '-')}", metavar=name.upper(), help=help)
        parser.addini(f"simeval_{name}", help)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "simeval: a case of an evalset")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix not in _DATA_SUFFIXES:
        return None
    config = parent.config
    named = parent.session.isinitpath(file_path) and file_path.stem.endswith((".evalset", ".test"))
    if not (named or config.getoption("simeval") or config.getini("simeval")):
        return None
    from simeval.engine.sources import is_evalset_file
    from simeval.pytest_plugin.cases import EvalSetFile

    return EvalSetFile.from_parent(parent, path=file_path) if is_evalset_file(file_path) else None
