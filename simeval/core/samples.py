"""The sample agents that come with simeval."""

import shutil
from pathlib import Path

from simeval.core.diagnostics import suggest
from simeval.core.errors import SetupError

_PACKAGE = Path(__file__).parents[1]


def samples() -> dict[str, Path]:
    """A wheel holds them inside the package, and a checkout beside it."""
    folder = _PACKAGE / "samples" if (_PACKAGE / "samples").is_dir() else _PACKAGE.parent / "samples"
    return {agent.parent.name: agent.parent for agent in sorted(folder.glob("*/agent.py"))}


def copy_sample(name: str, target: Path) -> None:
    if name not in (known := samples()):
        raise SetupError(f'There is no sample called "{name}". {suggest(name, known)}')
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise SetupError(f"{target} already exists, and was left as it is. Give a new or empty folder.")
    try:
        # Not their modes, since an installed package may be read-only.
        ignored = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(known[name], target, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)
    except OSError as error:
        raise SetupError(f"Can't copy the sample to {target}: {error}. Give another folder.") from error
