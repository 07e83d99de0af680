"""Load the agent under test, as `adk eval` does."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from dotenv import dotenv_values
from google.adk.apps.app import App
from google.adk.workflow import BaseNode

from simeval.core.errors import SetupError
from simeval.core.files.documents import read_text
from simeval.core.files.syntax import BadSyntax
from simeval.core.secrets import excerpt

_OWN_PACKAGE = Path(__file__).parents[1]


@dataclass
class LoadedAgent:
    app: App
    folder: Path | None = None
    reset: Callable[[], object] | None = None
    """The module's `reset_data`, to call before each trial."""

    @property
    def modules(self) -> list[ModuleType]:
        """Those that were imported from its folder."""
        inside = f"{self.folder}{os.sep}"
        files = (
            (module, str(vars(module).get("__file__")))
            for module in [*sys.modules.values()]
            if type(module) is ModuleType
        )
        return [
            module for module, file in files if file.startswith(inside) and "site-packages" not in file[len(inside) :]
        ]


def agent_folder(agent: Any) -> Path | None:
    """None when the agent is given as an object."""
    if not isinstance(agent, str | os.PathLike):
        return None
    path = Path(agent)
    return path.parent if path.suffix == ".py" and path.is_file() else path


def files_under(folder: Path) -> Iterator[Path]:
    """In a fixed order, without hidden folders and installed packages."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if "pyvenv.cfg" in files or (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__", "node_modules")))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


async def load_agent(agent: Any) -> LoadedAgent:
    if (folder := agent_folder(agent)) is None:
        return LoadedAgent(_as_app(agent, getattr(agent, "name", "agent")))
    if not folder.is_dir():
        raise SetupError("There is no such folder. Give the folder that holds the agent's agent.py.")
    folder = folder.resolve()
    if not any((folder / name).exists() for name in ("__init__.py", "agent.py", "agent/__init__.py")):
        raise SetupError("This folder holds no agent. Give the one with its agent.py or __init__.py.")
    adopt_surroundings(folder)
    try:
        module = _import(folder)
        found = app if isinstance(app := getattr(module, "app", None), App) else getattr(module, "root_agent", None)
        if found is None and hasattr(module, "get_agent_async"):
            made = await module.get_agent_async()
            found = made[0] if isinstance(made, tuple) else made
    except (Exception, SystemExit) as error:  # the agent's own code
        raise SetupError(f"Loading the agent failed: {describe_crash(error)}") from error
    if found is None:
        raise SetupError("The agent's module has no root_agent, app or get_agent_async. Define one in agent.py.")
    return LoadedAgent(_as_app(found, folder.name), folder, getattr(module, "reset_data", None))


def adopt_surroundings(folder: Path) -> None:
    """The agent's variables and import path, which its custom metrics need too."""
    load_dotenv(folder)
    for entry in (folder.parent, Path.cwd(), folder):
        if str(entry) not in sys.path:
            sys.path.append(str(entry))


def describe_crash(error: BaseException) -> str:
    """One line, pointing at the innermost frame of the user's own code."""
    chain = [error]
    while inner := (chain[-1].exceptions[0] if isinstance(chain[-1], BaseExceptionGroup) else chain[-1].__cause__):
        if inner in chain:
            break
        chain.append(inner)
    libraries = ("<", str(Path(os.__file__).parent), f"{_OWN_PACKAGE}{os.sep}")
    for each in chain:
        frames = traceback.extract_tb(each.__traceback__)
        if own := [f for f in frames if not f.filename.startswith(libraries) and "-packages" not in f.filename]:
            file = Path(own[-1].filename)
            file = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
            return f"{_one_line(each)} ({file}:{own[-1].lineno}, in {own[-1].name})"
    return _one_line(chain[-1])


def _one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {excerpt(error)}".rstrip(": ")


def _as_app(found: Any, name: str) -> App:
    if isinstance(found, App):
        return found
    if not isinstance(found, BaseNode):
        raise SetupError(f"The agent is a {type(found).__name__}. It must be an ADK agent, workflow or App.")
    return App.model_construct(name=name, root_agent=found)  # a folder's name needn't be a valid app name


def load_dotenv(folder: Path) -> None:
    """The nearest `.env` at or above the folder. Variables that are already set win."""
    nearest = next((file for parent in (folder, *folder.parents) if (file := parent / ".env").is_file()), None)
    if not nearest or os.environ.get("ADK_DISABLE_LOAD_DOTENV", "").lower() in ("1", "true"):
        return
    try:
        values = dotenv_values(stream=StringIO(read_text(nearest)))
    except BadSyntax as error:
        raise SetupError(f"{nearest}: {error.problem} {error.fix}") from error
    os.environ.update({name: value for name, value in values.items() if value is not None and name not in os.environ})


def _import(folder: Path) -> ModuleType:
    """As a package of the folder's name, so that relative and absolute imports meet the same modules."""
    name = folder.name if folder.name.isidentifier() and folder.name not in sys.stdlib_module_names else "agent"
    while name in sys.modules and str(folder) not in getattr(sys.modules[name], "__path__", ()):
        name += "_"
    if name not in sys.modules:
        init = folder / "__init__.py"
        spec = (spec_from_file_location(name, init) if init.exists() else None) or ModuleSpec(
            name, None, is_package=True
        )
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)
        try:
            if init.exists() and spec.loader:
                spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    package = sys.modules[name]
    if isinstance(inner := getattr(package, "agent", None), ModuleType):
        return inner
    defines_it = any(hasattr(package, attribute) for attribute in ("root_agent", "app", "get_agent_async"))
    return package if defines_it or not any(folder.glob("agent*")) else importlib.import_module(f"{name}.agent")
