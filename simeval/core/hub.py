"""Models from the Hugging Face hub, fetched and converted once. After that, using one needs no network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from simeval.core.errors import SetupError


def build_once(repo: str, name: str, build: Callable[[Path], None]) -> Path:
    """The cached file or folder `name` made from `repo`. The first time, `build` writes it at the path it gets."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    folder = cached_assets_path("simeval", namespace=repo)
    built = folder / name
    with FileLock(folder / f"{name}.lock"):  # Workers that start together would each convert gigabytes.
        if not built.exists():
            with TemporaryDirectory(dir=folder) as scratch:  # An interrupted build must not look finished.
                draft = Path(scratch, name)
                build(draft)
                draft.replace(built)
    return built


def download(repo: str, *patterns: str) -> Path:
    """The folder that holds the repo's files that match. A progress bar shows while they arrive."""
    from huggingface_hub import snapshot_download

    with _explaining_failure(repo):
        return Path(snapshot_download(repo, allow_patterns=list(patterns)))


def list_files(repo: str) -> list[str]:
    from huggingface_hub import list_repo_files

    with _explaining_failure(repo):
        return list_repo_files(repo)


@contextmanager
def _explaining_failure(repo: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client passes on the errors of whichever HTTP library its version uses.
        reason = str(error).strip().partition("\n")[0]
        raise SetupError(
            f"Could not fetch {repo} from the Hugging Face hub: {reason}\n"
            "Check the name and your connection. For a gated or private model, run: hf auth login"
        ) from error
