"""What a run is asked to do, whether by the command line, by `evaluate` or by pytest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class RunOptions:
    agent: Any
    """The agent's folder, or an agent, workflow or `App` itself."""
    evalsets: Sequence[str] = ()
    """Files, folders or eval set ids, each optionally with `:case,case`. Empty: all under the agent's folder."""
    config: Path | None = None
    num_runs: int | None = None
    parallelism: int | None = None
    seed: int = 0
    model: str | None = None
    record: Path | None = None
    replay: Path | None = None
    score: bool = True
    resume: bool = False
    tool_threads: bool = False
    shard: tuple[int, int] | None = None
    workers: int | None = None
    cluster: str | None = None
    twins: bool = False
    eval_storage_uri: str | None = None
    enable_features: Sequence[str] = ()
    disable_features: Sequence[str] = ()
    log_level: str | None = None

    @property
    def flags_to_repeat(self) -> list[str]:
        """The flags with which one of the cases would be played again in the same way."""
        valued = {
            "--config_file_path": self.config,
            "--seed": self.seed,
            "--num_runs": self.num_runs,
            "--model": self.model,
            "--record": self.record,
            "--replay": self.replay,
            "--enable_features": ",".join(self.enable_features),
            "--disable_features": ",".join(self.disable_features),
        }
        switches = {"--no-score": not self.score, "--tool-threads": self.tool_threads, "--twins": self.twins}
        flags = [part for flag, value in valued.items() if value for part in (flag, str(value))]
        return flags + [flag for flag, on in switches.items() if on]
