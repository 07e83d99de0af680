"""What changed from one run to another."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

from simeval.core.errors import SetupError
from simeval.core.runs import CaseKey, Run
from simeval.core.verdict import CaseResult, Trial
from simeval.reports.compare.parting import Parting, parting
from simeval.reports.compare.significance import Pair, Tally, chance_of_fall, significance

Change = Literal["broke", "fixed", "flaky", "undecided", "unchanged"]
_CLEAR_OF_NOISE = 0.05 + 1e-9  # from 3 of 3 to 0 of 3 is exactly 5%


@dataclass
class CaseChange:
    base: CaseResult
    new: CaseResult

    @property
    def key(self) -> CaseKey:
        return self.new.eval_set_id, self.new.eval_id

    @cached_property
    def pair(self) -> Pair:
        return _tally(self.base), _tally(self.new)

    @cached_property
    def change(self) -> Change:
        base, new = self.pair
        if self.new.status not in ("passed", "failed") or not new.decided:
            return "undecided"
        if not base.decided:  # only a pass is sure to be no worse than that
            return "unchanged" if new.passed == new.decided else "undecided"
        if not (self.base.flaky or self.new.flaky):
            return "unchanged" if base.rate == new.rate else "broke" if new.rate < base.rate else "fixed"
        if chance_of_fall((base, new)) <= _CLEAR_OF_NOISE:
            return "broke"
        return "fixed" if chance_of_fall((new, base)) <= _CLEAR_OF_NOISE else "flaky"

    @property
    def contrast(self) -> tuple[Trial, Trial] | None:
        """A trial of each run that ended differently, in the direction in which the case moved."""
        base, new = self.pair
        if not (base.decided and new.decided):
            return None
        statuses = ("failed", "passed") if new.rate > base.rate else ("passed", "failed")
        old, fresh = (
            next((trial for trial in case.trials if trial.status == status), None)
            for case, status in zip((self.base, self.new), statuses, strict=True)
        )
        return (old, fresh) if old and fresh else None


@dataclass(frozen=True)
class FigureChange:
    name: str
    base: float
    new: float
    cases: int


class Comparison:
    def __init__(self, base: Run, new: Run) -> None:
        for run in (base, new):
            if not run.header.scored:
                raise SetupError(f"Run {run.id} has no scores. Score it first, with `simeval rescore {run.id}`.")
        self.base, self.new = base, new
        before, after = ({(case.eval_set_id, case.eval_id): case for case in run.cases} for run in (base, new))
        self.cases = [CaseChange(before[key], case) for key, case in after.items() if key in before]
        self.added = [case for key, case in after.items() if key not in before]
        self.removed = [case for key, case in before.items() if key not in after]
        if not self.cases:
            raise SetupError(f"Runs {base.id} and {new.id} have no case in common. Give two runs of the same evalsets.")
        self.pairs = [case.pair for case in self.cases if all(tally.decided for tally in case.pair)]
        self.significance = significance(self.pairs)

    def those(self, change: Change) -> list[CaseChange]:
        return [case for case in self.cases if case.change == change]

    @property
    def exit_code(self) -> int:
        return 1 if self.significance.conclusion == "regressed" else 3 if self.those("undecided") else 0

    @property
    def pass_rates(self) -> tuple[float, float] | None:
        """Each case counts once, however many trials it has."""
        if not self.pairs:
            return None
        return fmean(base.rate for base, _ in self.pairs), fmean(new.rate for _, new in self.pairs)

    @cached_property
    def figures(self) -> list[FigureChange]:
        """Means over the cases that have the figure in both runs, so that like is compared with like."""
        paired = defaultdict(list)
        for case in self.cases:
            before = _figures(case.base)
            for name, value in _figures(case.new).items():
                if name in before:
                    paired[name].append((before[name], value))
        return [
            FigureChange(name, fmean(base for base, _ in pairs), fmean(new for _, new in pairs), len(pairs))
            for name, pairs in paired.items()
        ]

    @cached_property
    def edited(self) -> list[CaseKey]:
        return [case.key for case in self.cases if self.base.case_specs[case.key] != self.new.case_specs[case.key]]

    @cached_property
    def changed_criteria(self) -> list[str]:
        """Those that one run lacks or has another threshold for. A change may be theirs rather than the agent's."""
        changed: set[tuple[str, float | None]] = set()
        for case in self.cases:
            if case.base.verdicts and case.new.verdicts:
                changed |= _gates(case.base) ^ _gates(case.new)
        return sorted({name for name, _ in changed})

    def parting(self, base: Trial, new: Trial) -> Parting | None:
        return parting(self.base.transcript(base.key), self.new.transcript(new.key))


def _tally(case: CaseResult) -> Tally:
    statuses = [trial.status for trial in case.trials]
    return Tally(statuses.count("passed"), statuses.count("passed") + statuses.count("failed"))


def _gates(case: CaseResult) -> set[tuple[str, float | None]]:
    return {(verdict.name, verdict.threshold) for verdict in case.verdicts if verdict.threshold is not None}


def _figures(case: CaseResult) -> dict[str, float]:
    figures = {verdict.name: verdict.score for verdict in case.verdicts if verdict.score is not None}
    used = [trial.usage["agent"] for trial in case.trials if "agent" in trial.usage and trial.played_to_the_end]
    if used and not any(usage.replayed for usage in used):  # a replayed answer costs nothing
        figures["agent's tokens a trial"] = fmean(usage.input_tokens + usage.output_tokens for usage in used)
        if all(usage.cost is not None for usage in used):
            figures["agent's cost of 1,000 trials"] = 1000 * fmean(usage.cost or 0 for usage in used)
    return figures
