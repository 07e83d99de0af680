"""Is a change in the passes more than chance?

If the agents are alike, then which of a case's trials fell in which run is chance. So, given how many of them passed in
all, the number that passed in the new run is hypergeometric, and independent from case to case. Both tests are exact
under that, whatever the cases' own pass rates. With one trial a case, the suite's test is McNemar's.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from math import comb, prod
from statistics import NormalDist
from typing import Literal, NamedTuple

Conclusion = Literal["regressed", "improved", "too few trials to tell"]

# The three ways to raise an alarm share a 5% chance of a false one.
SUITE_LEVEL = 0.02
"""For worse, and again for better."""
CASE_LEVEL = 0.01
_MOST_EXACT_SPREAD = 1000  # beyond this the exact sum is slow, and the normal curve matches it


class Tally(NamedTuple):
    passed: int
    decided: int

    @property
    def rate(self) -> float:
        return self.passed / self.decided

    def __str__(self) -> str:
        return f"{self.passed:,}/{self.decided:,}"


Pair = tuple[Tally, Tally]
"""A case in the base run, and in the new one."""


@dataclass(frozen=True)
class Significance:
    """How often chance alone would give a result at least so."""

    worse: float
    better: float
    worst_case: float
    """That any one case falls as far as the one that fell furthest. It shows what many steady cases would hide."""

    @property
    def conclusion(self) -> Conclusion:
        if self.worse <= SUITE_LEVEL or self.worst_case <= CASE_LEVEL:
            return "regressed"
        return "improved" if self.better <= SUITE_LEVEL else "too few trials to tell"


def significance(pairs: list[Pair]) -> Significance:
    telling = Counter(pair for pair in pairs if len(_chances(pair)) > 1)
    lowest = min(map(chance_of_fall, telling), default=1)
    spared = prod((1 - _chance_of_reaching(pair, lowest)) ** count for pair, count in telling.items())
    return Significance(*_tails(telling), worst_case=1 - spared if telling else 1)


def chance_of_fall(pair: Pair) -> float:
    """Fisher's one-sided test of a single case."""
    return [*accumulate(_chances(pair))][_above_fewest(pair)]


def _chance_of_reaching(pair: Pair, level: float) -> float:
    # The margin keeps rounding from parting chances that are equal.
    return min(1, max((each for each in accumulate(_chances(pair)) if each <= level * (1 + 1e-9)), default=0))


def _tails(pairs: Counter[Pair]) -> tuple[float, float]:
    seen = sum(_above_fewest(pair) * count for pair, count in pairs.items())
    if sum((len(_chances(pair)) - 1) * count for pair, count in pairs.items()) > _MOST_EXACT_SPREAD:
        nothing = NormalDist(0, 0)
        curve = sum((_curve(pair, count) for pair, count in pairs.items()), nothing)
        return curve.cdf(seen + 0.5), 1 - curve.cdf(seen - 0.5)
    total = [1.0]
    for pair in pairs.elements():
        total = _convolve(total, _chances(pair))
    return min(1, sum(total[: seen + 1])), min(1, sum(total[seen:]))


def _curve(pair: Pair, count: int) -> NormalDist:
    mean = sum(passes * chance for passes, chance in enumerate(_chances(pair)))
    variance = sum((passes - mean) ** 2 * chance for passes, chance in enumerate(_chances(pair)))
    return NormalDist(count * mean, (count * variance) ** 0.5)


def _convolve(first: list[float], second: tuple[float, ...]) -> list[float]:
    total = [0.0] * (len(first) + len(second) - 1)
    for shift, weight in enumerate(second):
        for index, chance in enumerate(first, shift):
            total[index] += weight * chance
    return total


@cache
def _chances(pair: Pair) -> tuple[float, ...]:
    """Of each number of passes that the new run could have had, from the fewest up."""
    base, new = pair
    passed = base.passed + new.passed
    ways = comb(base.decided + new.decided, passed)
    possible = range(max(0, passed - base.decided), min(passed, new.decided) + 1)
    return tuple(comb(new.decided, passes) * comb(base.decided, passed - passes) / ways for passes in possible)


def _above_fewest(pair: Pair) -> int:
    base, new = pair
    return min(new.passed, base.decided - base.passed)
