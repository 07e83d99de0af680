"""Score a stored run's conversations again, into a new run."""

import hashlib
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

from simeval.core.diagnostics import Diagnostic
from simeval.core.errors import SetupError
from simeval.core.reviews import Review, VerdictReview, add_review, read_reviews
from simeval.core.runs import Run, RunHeader
from simeval.core.verdict import Trial
from simeval.engine.judging import JudgingPlan, judged_finding
from simeval.engine.ledger import config_entries
from simeval.engine.logs import logging_to
from simeval.engine.model_checks import check_criteria_credentials, check_functions
from simeval.engine.options import RunOptions
from simeval.engine.performer import judged
from simeval.engine.preflight import inspected
from simeval.engine.running import Interrupted, Progress, open_door
from simeval.engine.signals import until_signalled
from simeval.engine.stored_names import check_names
from simeval.engine.tool_checks import check_tools

_QUESTION = {"subject", "turn", "statement", "expected"}


class Rescoring:
    """`options.agent` is None unless the agent is to be imported, for its tools' names and its argument matchers."""

    def __init__(self, source: Run, options: RunOptions) -> None:
        self._source, self._plan = source, JudgingPlan(options)

    async def prepare(self) -> list[Diagnostic]:
        """The warnings, or `InvalidInput` with every problem."""
        source, plan = self._source, self._plan
        if source.header.command == "sweep":
            raise SetupError(f"Run {source.id} is a sweep, which no config scores. Run `simeval sweep` again instead.")
        if not source.trials:
            raise SetupError(f"Run {source.id} holds no conversations. Give one that does.")
        self._reviews = read_reviews(source)
        plan.adopt(Path(plan.options.agent or source.header.agent))
        async with inspected(plan.options.agent, plan.diagnostics) as (_, inventory, _):
            self._cases = plan.plan_stored(source, source.header.cases)
            plan.planner.finish()
            if inventory:
                check_tools(plan.all_rules, [], inventory)
            else:
                check_names(source, self._cases.values())
        check_functions(plan.all_rules)
        for role, choice, place in (used for each in self._cases.values() for used in each.models(scored=True)):
            if role == "judge":
                plan.use_judge(choice, place)
        if not plan.options.replay:
            check_criteria_credentials(plan.all_rules)
        plan.diagnostics.raise_errors()
        return plan.diagnostics.in_order()

    async def run(self, progress: Progress) -> Run:
        source, plan, began = self._source, self._plan, monotonic()
        async with open_door(plan, [*plan.judges.values()]) as door:
            run = Run.create(self._header(), (source.case_specs[entry.key] for entry in source.header.cases))

            async def rescore(old: Trial) -> None:
                transcript = source.transcript(old.key)
                run.copy_files(transcript, source)
                played = old.model_copy(update={"usage": {r: used for r, used in old.usage.items() if r != "judge"}})
                planned = self._cases[old.key.eval_set_id, old.key.eval_id]
                progress.finished(run.add(await judged(door, planned, played, transcript, scored=True), transcript))

            with run.writing(), logging_to(run.folder / "log.txt", plan.options.log_level):
                progress.started(run, len(source.trials))
                if (log := source.folder / "log.txt").is_file() and not log.is_symlink():
                    shutil.copyfile(log, run.folder / log.name)  # it has the agent's tracebacks
                received = await until_signalled(plan.work_through(source.trials.values(), rescore))
                halted = door.halted and any(trial.status == "error" for trial in run.trials.values())
                why = "It was interrupted." if received else str(door.halted) if halted else ""
                run.finish(monotonic() - began, why.removesuffix(" --resume goes on."))
        for review in self._reviews:
            if review.trial in run.trials and (kept := _carried_over(review, source, run)):
                add_review(run, kept)
        if received:
            raise Interrupted(run, received)
        return run

    def _header(self) -> RunHeader:
        old, plan = self._source.header, self._plan
        all_rules = plan.all_rules
        judges = [*dict.fromkeys(choice.name for choice in plan.judges.values())]
        scoring = json.dumps([old.fingerprint, [rules.file.data for rules in all_rules], judges], default=str)
        changes = {
            "started": datetime.now(UTC),
            "rescored_from": self._source.id,
            "scored": True,
            "flags": _flags(old.flags, plan.options),
            "fingerprint": hashlib.sha256(scoring.encode()).hexdigest(),
            "models": {role: names for role, names in (old.models | {"judge": judges}).items() if names},
            "replay": str(plan.options.replay) if plan.options.replay else old.replay,
            "configs": config_entries(all_rules),
            "cases": [
                each.model_copy(update={"config": all_rules.index(self._cases[each.key].rules)}) for each in old.cases
            ],
        }
        return old.model_copy(update=changes)


def _flags(old: list[str], options: RunOptions) -> list[str]:
    """Those that would play a case again, and score it in the new way."""
    flags = [flag for flag in old if flag != "--no-score"]
    for flag, value in (("--config_file_path", options.config), ("--model", options.model)):
        if value:
            at = flags.index(flag) if flag in flags else len(flags)
            flags[at : at + 2] = flag, str(value)
    return flags


def _carried_over(review: Review, source: Run, run: Run) -> Review | None:
    """A person's answer still holds where the judge was asked the very same thing."""
    if not isinstance(review, VerdictReview):
        return review
    if not (asked := judged_finding(source, review)):
        return None
    question = asked.model_dump(include=_QUESTION)
    for verdict in run.trials[review.trial].verdicts:
        for index, finding in enumerate(verdict.findings if verdict.name == review.criterion else []):
            if finding.score is not None and finding.model_dump(include=_QUESTION) == question:
                return review.model_copy(update={"finding": index})
    return None
