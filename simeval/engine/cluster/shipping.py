"""The agent's files for another machine: its folder and the local modules that it imported, and no key."""

import os
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

from simeval.core.errors import SetupError
from simeval.core.secrets import redact
from simeval.engine.agent import files_under

_MOST_BYTES = 100 * 1024**2
_KEY_FILES = (".env", ".pem", ".key", ".p12", ".pfx")


@dataclass
class Shipment:
    """Paths are from the file system's root, so that the files lie the same way to each other there."""

    working_folder: str
    files: dict[str, bytes] = field(default_factory=dict)
    withheld: list[Path] = field(default_factory=list)


def ship(agent_folder: Path) -> Shipment:
    paths = [path for path in dict.fromkeys([*files_under(agent_folder), *_local_modules()]) if path.is_file()]
    if sum(path.stat().st_size for path in paths) > _MOST_BYTES:
        largest = max(paths, key=lambda path: path.stat().st_size)
        raise SetupError(f"The agent's files are over 100 MB, too much to send. Move out the largest, {largest}.")
    shipment = Shipment(from_root(Path.cwd()))
    for path in paths:
        content = path.read_bytes()
        text = content.replace(b"\0", b"").decode(errors="ignore")  # UTF-16 too
        if path.suffix in _KEY_FILES or path.name.startswith("env.") or "PRIVATE KEY-" in text or redact(text) != text:
            shipment.withheld.append(path)
        else:
            shipment.files[from_root(path)] = content
    return shipment


def from_root(path: Path) -> str:
    return path.relative_to(path.anchor).as_posix()


def is_installed(path: str) -> bool:
    """The workers have their own Python, packages and simeval."""
    own = f"{Path(__file__).parents[2]}{os.sep}"
    return "-packages" in path or path.startswith((sysconfig.get_path("stdlib"), sys.prefix + os.sep + "bin", own))


def _local_modules() -> list[Path]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return [Path(file).resolve() for file in files if isinstance(file, str) and not is_installed(file)]
