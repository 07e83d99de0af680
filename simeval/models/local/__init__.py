"""A language model on this machine, named `local`, `local/<hub repo>` or `local/<GGUF file>`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simeval.core.errors import SetupError, require_extra
from simeval.models.local.process import running_server
from simeval.models.local.weights import gguf_from_hub

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"


def is_local(name: str) -> bool:
    return name == "local" or name.startswith("local/")


def display_name(name: str) -> str:
    """The name for a report: it says which model plain `local` is, and leaves out a file's folders."""
    file = _gguf_file(name)
    return f"local/{file.name if file else _source(name)}"


def check(name: str) -> None:
    """Raise SetupError for whatever can be found wrong without the network."""
    for module in ("xllamacpp", "gguf", "huggingface_hub"):
        require_extra("local", module, f"The model {name}")
    file = _gguf_file(name)
    if file and not file.is_file():
        raise SetupError(f"There is no GGUF file at {file.absolute()}. Correct the path after local/ in {name}.")
    if not file and not _is_repo_name(_source(name)):
        raise SetupError(f"{name} names no model. Use local, local/<owner>/<hub repo> or local/<path>.gguf.")


@contextmanager
def serve(name: str) -> Iterator[str]:
    """Run the model, fetching it if this is its first use, and yield its OpenAI-compatible base URL."""
    check(name)
    with running_server(_gguf_file(name) or gguf_from_hub(_source(name))) as address:
        yield f"{address}/v1"


def _source(name: str) -> str:
    return DEFAULT_REPO if name == "local" else name.removeprefix("local/")


def _gguf_file(name: str) -> Path | None:
    # Case matters: many hub repos have names that end in ".GGUF".
    return Path(_source(name)).expanduser() if name.endswith(".gguf") else None


def _is_repo_name(source: str) -> bool:
    parts = source.split("/")
    return len(parts) <= 2 and all(part[:1].isalnum() for part in parts)
