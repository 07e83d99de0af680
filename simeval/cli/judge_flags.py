"""The flags that choose a judge, shared by `rescore` and `calibrate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from simeval.cli.app import option
from simeval.cli.run_flags import LogLevelFlag
from simeval.engine.options import RunOptions


@dataclass
class JudgeFlags:
    config: Annotated[Path | None, option("config_file_path", "The config. Default: a run's own, as it is now.")] = None
    model: Annotated[str | None, option("model", "The judge's model. `local` runs one here.")] = None
    record: Annotated[Path | None, option("record", "Keep the judge's answers here, reusing what it holds.")] = None
    replay: Annotated[Path | None, option("replay", "Take the judge's answers from this file.")] = None
    parallelism: Annotated[int | None, option("parallelism", "Most conversations judged at once.", min=1)] = None
    log_level: LogLevelFlag = None

    def options(self, agent: Path | None = None) -> RunOptions:
        return RunOptions(agent, **vars(self))
