"""Plan to judge conversations that are already there, with no agent. `rescore` and `calibrate` both start here."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from simeval.core.case import Case
from simeval.core.config.base import Endpoint, ModelChoice
from simeval.core.diagnostics import Diagnostics, Place
from simeval.core.files.evalsets import EvalSet
from simeval.core.files.validation import validate
from simeval.core.reviews import VerdictReview
from simeval.core.runs import CaseEntry, CaseKey, Run
from simeval.core.secrets import learn_secrets
from simeval.core.verdict import Finding
from simeval.engine.agent import adopt_surroundings
from simeval.engine.options import RunOptions
from simeval.engine.plan import PlannedCase, Planner, Rules
from simeval.engine.preflight import open_recording
from simeval.engine.reporting import reported_at
from simeval.models.providers import Providers, check_choice

Job = TypeVar("Job")
_AT_ONCE = 192
# They name files that a stored run may no longer be near, and they bear on no score.
_ONLY_FOR_PLAYING = {"artifacts", "environment_simulation_config"}


@dataclass
class JudgingPlan:
    """What `open_door` needs of a plan. `cases` stays empty, since their users and tools need no models now."""

    options: RunOptions
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    cases: list[PlannedCase] = field(default_factory=list)
    judges: dict[Endpoint, ModelChoice] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.planner = Planner(self.diagnostics)
        self.recording = open_recording(self.options, self.diagnostics)
        recorded = self.recording.model_flag if self.recording and self.recording.replay else None
        self.providers = Providers(self.options.model or recorded)

    @property
    def all_rules(self) -> list[Rules]:
        return self.planner.all_rules

    def adopt(self, folder: Path) -> None:
        """Take the keys in the `.env` there, and let custom metrics be imported from it."""
        with reported_at(self.diagnostics.about(folder)):
            adopt_surroundings(folder.resolve())
        learn_secrets()

    def plan_stored(self, run: Run, entries: Iterable[CaseEntry]) -> dict[CaseKey, PlannedCase]:
        """The cases as they were stored, under the config that is given, or else the run's own as it is now."""
        file = run.folder / "cases.jsonl"
        lines = {entry.key: line for line, entry in enumerate(run.header.cases, 1)}
        rules: dict[int, Rules] = {}
        planned = {}
        for entry in entries:
            rules[entry.config] = rules.get(entry.config) or self._rules_for(run, entry)
            place = self.diagnostics.about(file).on_line(lines[entry.key])
            spec = {key: value for key, value in run.case_specs[entry.key].items() if key not in _ONLY_FOR_PLAYING}
            if case := validate(Case, spec, place):
                evalset = EvalSet(entry.eval_set_id, file, place, [(case, place)])
                (planned[entry.key],) = self.planner.plan(evalset, rules[entry.config])
        return planned

    def use_judge(self, choice: ModelChoice, place: Place) -> None:
        choice = self.providers.chosen(choice)
        if choice.endpoint not in self.judges:
            self.judges[choice.endpoint] = choice
            learn_secrets(filter(None, [choice.api_key_env]))
            if not self.options.replay:
                with reported_at(self.diagnostics.about("--model") if self.providers.override else place):
                    check_choice(choice, credentials=True)

    async def work_through(self, jobs: Iterable[Job], work: Callable[[Job], Awaitable[None]]) -> None:
        """A bounded number at once, so that only so many transcripts are in memory."""
        waiting = iter(jobs)

        async def worker() -> None:
            for job in waiting:
                await work(job)
                await asyncio.sleep(0)  # work that calls no model would otherwise be deaf to Ctrl-C

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self.options.parallelism or _AT_ONCE):
                    group.create_task(worker())
        except* Exception as errors:  # such as a full disk; whatever came after the first followed from it
            raise errors.exceptions[0] from None

    def _rules_for(self, run: Run, entry: CaseEntry) -> Rules:
        own = run.header.configs[entry.config].path
        if self.options.config or (own and Path(own).exists()):
            return self.planner.rules_at(self.options.config or Path(own or ""))
        if own:
            self.diagnostics.about(own).error("The run's config isn't there.", "Give one with --config_file_path.")
            self.diagnostics.raise_errors()
        return self.planner.rules_beside(Path(entry.file))


def judged_finding(run: Run, review: VerdictReview) -> Finding | None:
    """What the review is about, if that is one question that was put to the judge."""
    for verdict in run.trials[review.trial].verdicts:
        if verdict.name == review.criterion and review.finding in range(len(verdict.findings)):
            finding = verdict.findings[review.finding or 0]
            return finding if finding.statement else None
    return None
