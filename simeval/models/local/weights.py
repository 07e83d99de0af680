"""Get a GGUF file for a hub repo: the repo's own, or one converted from its safetensors."""

from functools import partial
from pathlib import Path

from simeval.core import hub
from simeval.core.errors import SetupError

_QUANTISATIONS_BEST_FIRST = ("q4_k_m", "q4_0", "q8_0")  # for a CPU


def gguf_from_hub(repo: str) -> Path:
    # The conversion is baked into the file, so a change to it needs a new name here.
    return hub.build_once(repo, "model-1.gguf", partial(_build, repo))


def choose_gguf(files: list[str]) -> str | None:
    """The best of a repo's files that is a whole language model, rather than a shard or an image encoder."""
    whole = [file for file in files if file.endswith(".gguf") and "-of-0" not in file and "mmproj" not in file]
    preferred = [file for kind in _QUANTISATIONS_BEST_FIRST for file in whole if kind in file.lower()]
    return next(iter(preferred or whole), None)


def _build(repo: str, target: Path) -> None:
    from simeval.models.local.convert import Checkpoint

    files = hub.list_files(repo)
    if ready_made := choose_gguf(files):
        target.symlink_to((hub.download(repo, ready_made) / ready_made).absolute())
        return
    if not {"config.json", "tokenizer.json"} <= set(files) or not any(file.endswith(".safetensors") for file in files):
        raise SetupError(
            f"{repo} has neither a single-file GGUF nor safetensors with a tokenizer.json. "
            "Name a repo that has, or a file of your own as local/<path>.gguf."
        )
    # An unsupported model is refused here, before its gigabytes are fetched.
    checkpoint = Checkpoint(repo, hub.download(repo, "config.json", "tokenizer*.json"))
    checkpoint.write_gguf(hub.download(repo, "model*.safetensors"), target)
