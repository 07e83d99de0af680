"""The flags that say what to run and how, shared by `run` and `sweep`."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from simeval.cli.app import option
from simeval.engine.options import RunOptions

LogLevel = StrEnum("LogLevel", ["debug", "info", "warning", "error", "critical"])

AgentFolder = Annotated[Path, typer.Argument(metavar="AGENT_DIR", help="The folder with the agent's agent.py.")]
ConfigFlag = Annotated[
    Path | None, option("config_file_path", "The config. Default: test_config.json beside each evalset.")
]
ModelFlag = Annotated[
    str | None,
    option("model", "The model of the simulated user, the judge and the tool simulator. `local` runs one here."),
]
StorageFlag = Annotated[
    str | None, option("eval_storage_uri", "Where evalsets and ADK's results are kept: file:// or gs://.")
]
LogLevelFlag = Annotated[LogLevel | None, option("log_level", "Show logs from this level up.", case_sensitive=False)]


@dataclass
class RunFlags:
    agent: AgentFolder
    evalsets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EVALSET[:id,id]]...", help="Files, folders or eval set ids. Default: all under AGENT_DIR."
        ),
    ] = None
    config: ConfigFlag = None
    num_runs: Annotated[int | None, option("num_runs", "Trials of each case.", min=1)] = None
    parallelism: Annotated[int | None, option("parallelism", "Most conversations at once. Default: 64.", min=1)] = None
    seed: Annotated[int, option("seed", "Decides every random draw.")] = 0
    model: ModelFlag = None
    record: Annotated[
        Path | None, option("record", "Keep every model exchange in this file, reusing what it holds.")
    ] = None
    replay: Annotated[Path | None, option("replay", "Take every model's answers from this file.")] = None
    no_score: Annotated[bool, option("no-score", "Only play and store the conversations.")] = False
    resume: Annotated[bool, option("resume", "Play only what the last such run left missing or undecided.")] = False
    tool_threads: Annotated[
        bool, option("tool-threads", "Run blocking tools in threads. They must be thread-safe.")
    ] = False
    twins: Annotated[bool, option("twins", "Run each case as text and as voice, and compare the two.")] = False
    shard: Annotated[str | None, option("shard", "Run one share of the cases, to merge.", metavar="I/N")] = None
    workers: Annotated[int | None, option("workers", "Spread the trials over this many processes.", min=1)] = None
    cluster: Annotated[
        str | None, option("cluster", "Spread the trials over a Dask scheduler's workers.", metavar="ADDRESS")
    ] = None
    eval_storage_uri: StorageFlag = None
    enable_features: Annotated[list[str] | None, option("enable_features", "ADK's features to turn on.")] = None
    disable_features: Annotated[list[str] | None, option("disable_features", "ADK's features to turn off.")] = None
    log_level: LogLevelFlag = None

    def options(self) -> RunOptions:
        lists = {name: getattr(self, name) or () for name in ("evalsets", "enable_features", "disable_features")}
        values: dict[str, Any] = vars(self) | lists | {"shard": self._shard()}
        return RunOptions(score=not values.pop("no_score"), **values)

    def _shard(self) -> tuple[int, int] | None:
        if self.shard is None:
            return None
        match = re.fullmatch(r"(\d+)/(\d+)", self.shard)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise typer.BadParameter("write it as I/N, with I from 1 to N, such as 2/4", param_hint="--shard")
        return int(match[1]), int(match[2])
