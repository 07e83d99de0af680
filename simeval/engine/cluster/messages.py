"""What passes between the crew and a player. Hosts only carry it, as bytes."""

import copyreg
import hashlib
import io
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.genai.types import HttpOptions

from simeval.core.config import Config
from simeval.core.config.base import ModelChoice
from simeval.core.config.models import ModelLimits
from simeval.core.diagnostics import Diagnostics, Place
from simeval.core.errors import SetupError
from simeval.core.files.configs import ConfigFile
from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial
from simeval.engine.options import RunOptions
from simeval.models.recording import Exchange


@dataclass
class Opening:
    options: RunOptions
    """Without its paths, which mean nothing there."""
    agent: str
    import_paths: list[str]
    choices: list[ModelChoice]
    limits: dict[str, ModelLimits]
    """This player's share."""
    budget: float | None
    records: bool
    replay: str | None


@dataclass
class Outcome:
    trial: Trial
    transcript: Transcript | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    """By their paths in the run folder."""
    exchanges: list[Exchange] = field(default_factory=list)
    log: str = ""
    halted: str = ""


def pack(message: object, *, leaves_this_machine: bool) -> bytes:
    """Cases travel already checked, without the documents that they came from."""
    pickler = pickle.Pickler(buffer := io.BytesIO())
    reducers: dict[type, Any] = {
        Place: lambda place: (_place, (place.file,)),
        ConfigFile: lambda file: (_config_file, (file.config, file.place)),
    }
    if leaves_this_machine:
        reducers |= {type(Path()): _with_its_content, HttpOptions: _without_headers}
    pickler.dispatch_table = copyreg.dispatch_table | reducers
    pickler.dump(message)
    return buffer.getvalue()


def _place(file: str) -> Place:
    return Diagnostics().about(file)


def _config_file(config: Config, place: Place) -> ConfigFile:
    return ConfigFile(config, place)


def _with_its_content(path: Path) -> tuple[Any, ...]:
    return _unpacked_file, (path.name, path.read_bytes())


def _unpacked_file(name: str, content: bytes) -> Path:
    path = Path(".simeval-files", hashlib.sha256(content).hexdigest(), name).resolve()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def _without_headers(options: HttpOptions) -> Any:
    if options.headers:
        raise SetupError("The config has http_options.headers, which may hold a key. Remove them to use --cluster.")
    return options.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
