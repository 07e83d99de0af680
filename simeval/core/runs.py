"""A run's folder: the one record behind every report, and behind resuming, merging and rescoring.

run.json       what was asked for
cases.jsonl    the cases, as they were when the run began
trials.jsonl   appended as trials end; of two lines with one key, the later counts
results.json   each case's status over its trials, written when the run ends
"""

import json
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from simeval.core.errors import SetupError
from simeval.core.secrets import redact
from simeval.core.transcript import Stored, Transcript
from simeval.core.verdict import CaseResult, Trial, TrialKey, Usage
from simeval.core.writing import replacing, write_text

FORMAT_VERSION = 1
RUNS_FOLDER = Path(".simeval/runs")
CaseKey = tuple[str, str]


class ConfigEntry(Stored):
    path: str | None
    """None for ADK's default criteria."""
    repeats: dict[str, Any] = {}


class FaultEntry(Stored):
    """What a sweep did to a case."""

    tool: str
    call: int
    name: str


class CaseEntry(Stored):
    eval_set_id: str
    eval_id: str
    file: str
    config: int
    trials: int
    position: int = 0
    """Among the cases of all shards. Variants have that of their case."""
    variant_of: str | None = None
    """The case of the evalset that this is a twin or a faulted copy of."""
    fault: FaultEntry | None = None

    @property
    def key(self) -> CaseKey:
        return self.eval_set_id, self.eval_id


class RunHeader(Stored):
    format_version: int = FORMAT_VERSION
    started: datetime
    command: str = "run"
    agent: str
    seed: int = 0
    scored: bool = True
    flags: list[str] = []
    """What to add to `simeval run AGENT FILE:CASE` to play a case again in the same way."""
    fingerprint: str = ""
    """Of the files, the agent's source and the flags that bear on results."""
    shard: tuple[int, int] | None = None
    models: dict[str, list[str]] = {}
    """By role."""
    replay: str | None = None
    rescored_from: str | None = None
    real_tools: list[str] = []
    simulated_tools: list[str] = []
    configs: list[ConfigEntry] = []
    cases: list[CaseEntry] = []


class Ending(Stored):
    seconds: float = 0
    stopped_early: str = ""
    cases: list[CaseResult] = []


class _TrialOnly(Stored):
    trial: Trial


class _Line(Stored):
    trial: Trial
    transcript: Transcript


class Run:
    def __init__(self, folder: Path, header: RunHeader) -> None:
        self.folder, self.header = folder, header
        self.trials: dict[TrialKey, Trial] = {}
        self.ending: Ending | None = None
        self._log = folder / "trials.jsonl"
        self._offsets: dict[TrialKey, int] = {}
        self._end_of_log = 0

    @classmethod
    def create(cls, header: RunHeader, cases: Iterable[dict[str, Any]], parent: Path = RUNS_FOLDER) -> "Run":
        """`cases` are the header's, in its order, as JSON data."""
        now = datetime.now(UTC)
        folder = parent / f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"
        folder.mkdir(parents=True)
        with replacing(folder / "cases.jsonl") as file:
            file.writelines(redact(json.dumps(case, ensure_ascii=False)) + "\n" for case in cases)
        (folder / "trials.jsonl").touch()
        write_text(folder / "run.json", redact(header.model_dump_json(indent=1)))
        return cls(folder, header)

    @classmethod
    def open(cls, name: str | Path | None = None) -> "Run":
        """A run by its folder or its id, or `latest` or `previous`."""
        name = name or "latest"
        if back := {"latest": 1, "previous": 2}.get(str(name)):
            if len(stored := stored_runs()) < back:
                raise SetupError(f"There is no {name} run under {RUNS_FOLDER}. Make one with `simeval run`.")
            name = stored[-back]
        folder = Path(name) if Path(name).is_dir() else RUNS_FOLDER / name
        run = cls(folder, read_header(folder))
        try:
            run._read_trials()
            run.ending = read_ending(folder)
        except (OSError, ValidationError) as error:
            raise SetupError(f"The run in {folder} is damaged: {str(error).splitlines()[0]}") from error
        if run.ending:
            by_case = run._trials_by_case()
            for case in run.ending.cases:
                case.trials = by_case[case.eval_set_id, case.eval_id]
        return run

    @property
    def id(self) -> str:
        return self.folder.resolve().name

    @property
    def cases(self) -> list[CaseResult]:
        """In file order. A run that was killed has no ending, so its results are worked out from its trials."""
        self.ending = self.ending or Ending(stopped_early="The run did not finish.", cases=self._combine())
        return self.ending.cases

    @cached_property
    def entries(self) -> dict[CaseKey, CaseEntry]:
        return {entry.key: entry for entry in self.header.cases}

    @cached_property
    def case_specs(self) -> dict[CaseKey, dict[str, Any]]:
        with (self.folder / "cases.jsonl").open("rb") as file:
            return {entry.key: json.loads(line) for entry, line in zip(self.header.cases, file, strict=True)}

    @property
    def usage(self) -> dict[str, Usage]:
        by_role: dict[str, Usage] = defaultdict(Usage)
        for trial in self.trials.values():
            for role, usage in trial.usage.items():
                by_role[role] += usage
        return dict(by_role)

    @property
    def exit_code(self) -> int:
        statuses = {case.status for case in self.cases}
        unjudged = self.header.scored and "unscored" in statuses
        return 1 if "failed" in statuses else 3 if "error" in statuses or unjudged else 0

    def transcript(self, key: TrialKey) -> Transcript:
        with self._log.open("rb") as file:
            file.seek(self._offsets[key])
            return _Line.model_validate_json(file.readline()).transcript

    def add(self, trial: Trial, transcript: Transcript) -> Trial:
        """Store a trial, and return it as stored: without secrets."""
        entry = _Line(trial=trial, transcript=transcript)
        try:
            text = entry.model_dump_json()
        except PydanticSerializationError:  # half of an emoji, from text that was cut
            text = json.dumps(entry.model_dump(), ensure_ascii=False).encode(errors="replace").decode()
            trial = _TrialOnly.model_validate_json(text).trial
        if (clean := redact(text)) != text:
            trial = _TrialOnly.model_validate_json(clean).trial
        line = clean.encode() + b"\n"
        with self._log.open("r+b") as file:
            file.seek(self._end_of_log)  # over whatever a kill or a full disk cut short
            file.write(line)
            file.truncate()
        self._note(trial, len(line))
        return trial

    def copy_files(self, transcript: Transcript, source: "Run") -> None:
        """Bring a transcript's audio over. A downloaded run may name any path, so none may lead out of a run."""
        for name in transcript.files:
            ends = [(run.folder.resolve(), (run.folder / name).resolve()) for run in (source, self)]
            if all(path.is_relative_to(folder) for folder, path in ends) and ends[0][1].is_file():
                ends[1][1].parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(ends[0][1], ends[1][1])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the run for more trials. The lock goes with its process, however that ends."""
        try:
            with FileLock(self.folder / ".lock", timeout=0):
                self._read_trials()  # another process may have added some since it was opened
                (self.folder / "results.json").unlink(missing_ok=True)
                self.ending = None
                yield
        except Timeout as error:
            raise SetupError(f"Run {self.id} is still going in another process. Wait for it to end.") from error

    def finish(self, seconds: float, stopped_early: str = "", cases: list[CaseResult] | None = None) -> None:
        self.ending = Ending(seconds=seconds, stopped_early=redact(stopped_early), cases=cases or self._combine())
        without_trials = [case.model_copy(update={"trials": []}) for case in self.ending.cases]
        stored = self.ending.model_copy(update={"cases": without_trials})
        write_text(self.folder / "results.json", stored.model_dump_json(exclude_defaults=True))

    def _read_trials(self) -> None:
        with self._log.open("rb") as file:
            file.seek(self._end_of_log)
            for line in file:
                if line.endswith(b"\n"):
                    self._note(_TrialOnly.model_validate_json(line).trial, len(line))

    def _note(self, trial: Trial, length: int) -> None:
        self.trials[trial.key] = trial
        self._offsets[trial.key] = self._end_of_log
        self._end_of_log += length

    def _trials_by_case(self) -> dict[CaseKey, list[Trial]]:
        by_case = defaultdict(list)
        for key in sorted(self.trials):
            by_case[key.eval_set_id, key.eval_id].append(self.trials[key])
        return by_case

    def _combine(self) -> list[CaseResult]:
        # These import ADK, which reading a finished run doesn't need.
        from simeval.core.config.repeats import Repeats
        from simeval.core.repeats import combine

        rules = [Repeats.model_validate(config.repeats) for config in self.header.configs]
        by_case = self._trials_by_case()
        return [combine(*case.key, by_case[case.key], case.trials, rules[case.config]) for case in self.header.cases]


def stored_runs(parent: Path = RUNS_FOLDER) -> list[Path]:
    """Oldest first."""
    return sorted(header.parent for header in parent.glob("*/run.json"))


def read_ending(folder: Path) -> Ending | None:
    """None for a run that is still going, or was killed. Its cases come without their trials."""
    results = folder / "results.json"
    return Ending.model_validate_json(results.read_bytes()) if results.exists() else None


def read_header(folder: Path) -> RunHeader:
    try:
        data = json.loads((folder / "run.json").read_bytes())
        if data["format_version"] > FORMAT_VERSION:
            raise SetupError(f"The run in {folder} was stored by a newer simeval. Upgrade to open it.")
        return RunHeader.model_validate(data)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SetupError(f"{folder} is not a stored run. Give the id or folder of one in {RUNS_FOLDER}.") from error
