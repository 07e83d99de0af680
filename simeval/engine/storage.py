"""Where an agent's evalsets are kept, by their ids."""

from pathlib import Path


def evalset_by_id(agent_folder: Path, eval_set_id: str, storage_uri: str | None) -> Path:
    """Where ADK would keep it. It may not exist."""
    return agent_folder / f"{eval_set_id}.evalset.json"
