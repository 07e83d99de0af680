"""How sure a suite's pass rate is."""

from math import sqrt
from typing import NamedTuple

from simeval.core.verdict import CaseResult

_Z = 1.959964


class PassRate(NamedTuple):
    rate: float
    low: float
    high: float


def suite_pass_rate(cases: list[CaseResult]) -> PassRate | None:
    tallies = [
        (statuses.count("passed"), decided)
        for case in cases
        if (decided := len(statuses := [trial.status for trial in case.trials if trial.status in ("passed", "failed")]))
    ]
    return clustered_pass_rate(tallies) if tallies else None


def clustered_pass_rate(tallies: list[tuple[int, int]]) -> PassRate:
    """A 95% Wilson interval from (passed, decided) for each case.

    A case's trials tend to agree, so they count as fewer independent ones: as many as would give the variance that is
    seen between the cases, less for how roughly few cases show that variance (Korn and Graubard's adjustment), and
    never fewer than there are cases.
    """
    cases, trials = len(tallies), sum(decided for _, decided in tallies)
    rate = sum(passed for passed, _ in tallies) / trials
    spread = sum((passed - rate * decided) ** 2 for passed, decided in tallies) / trials**2
    if cases == 1 or rate in (0, 1):
        size = float(cases)
    else:
        effective = min(trials, rate * (1 - rate) * (cases - 1) / cases / spread if spread else trials)
        size = max(cases, effective * (_Z / _student_t(cases - 1)) ** 2)
    centre = (rate + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    margin = _Z * sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return PassRate(rate, max(0, centre - margin), min(1, centre + margin))


def _student_t(freedom: int) -> float:
    """Its 97.5th percentile, by Fisher's expansion around the normal's."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
