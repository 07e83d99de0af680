"""How well a judge agrees with the labels, and with itself."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import comb
from statistics import fmean

from simeval.criteria.rulings import Ruling
from simeval.criteria.voting import outcome
from simeval.reports.statistics import PassRate, clustered_pass_rate


@dataclass(frozen=True)
class Agreement:
    labels: int
    labelled_no: int
    agreement: float
    """An undecided verdict agrees with no label."""
    kappa: float | None
    """Cohen's. None if the labels are all alike, since then no judge could beat a constant answer."""
    false_passes: int
    false_fails: int
    undecided: int
    self_consistency: float | None
    """The chance that two samples of one question agree."""


@dataclass(frozen=True)
class Sampling:
    """What to expect of a majority of so many samples."""

    num_samples: int
    agreement: float
    false_pass_rate: float | None
    requests: float
    """For one question, when the vote stops as soon as it is settled."""


def agreement_of(rulings: list[Ruling]) -> Agreement:
    pairs = [(ruling.label, ruling.verdict) for ruling in rulings]
    labels, verdicts = [label for label, _ in pairs], [verdict for _, verdict in pairs]
    observed = fmean(label == verdict for label, verdict in pairs)
    by_chance = sum(labels.count(side) * verdicts.count(side) for side in (True, False)) / len(pairs) ** 2
    repeated = [ruling.votes for ruling in rulings if len(ruling.votes) > 1]
    return Agreement(
        labels=len(pairs),
        labelled_no=labels.count(False),
        agreement=observed,
        kappa=(observed - by_chance) / (1 - by_chance) if len(set(labels)) > 1 else None,
        false_passes=pairs.count((False, True)),
        false_fails=pairs.count((True, False)),
        undecided=verdicts.count(None),
        self_consistency=fmean(map(_chance_that_two_agree, repeated)) if repeated else None,
    )


def by_rubric(rulings: list[Ruling]) -> dict[str, Agreement]:
    groups = defaultdict(list)
    for ruling in rulings:
        groups[ruling.rubric].append(ruling)
    return {rubric: agreement_of(group) for rubric, group in groups.items()}


def agreement_interval(rulings: list[Ruling]) -> PassRate:
    agreed = defaultdict(list)
    for ruling in rulings:
        agreed[ruling.conversation].append(ruling.label == ruling.verdict)
    return clustered_pass_rate([(sum(each), len(each)) for each in agreed.values()])


def what_samples_buy(rulings: list[Ruling]) -> list[Sampling]:
    """Over every way to draw that many of the votes that were cast, for the questions that got all of theirs."""
    whole = [ruling for ruling in rulings if len(ruling.votes) == ruling.options.num_samples]
    most = min((len(ruling.votes) for ruling in whole), default=0)
    table = []
    for samples in sorted({*range(1, most, 2), most} - {0}):
        drawn = [(each.label, *_vote(sum(each.votes), len(each.votes), samples)) for each in whole]
        wrongly_passed = [passes for label, passes, _ in drawn if not label]
        table.append(
            Sampling(
                num_samples=samples,
                agreement=fmean(passes if label else 1 - passes for label, passes, _ in drawn),
                false_pass_rate=fmean(wrongly_passed) if wrongly_passed else None,
                requests=fmean(requests for *_, requests in drawn),
            )
        )
    return table


@cache
def _vote(yes: int, cast: int, samples: int, drawn: int = 0, drawn_yes: int = 0) -> tuple[float, float]:
    """The chance that the vote ends in yes, and the mean number of samples that it takes."""
    result = outcome([True] * drawn_yes + [False] * (drawn - drawn_yes), samples)
    if result is not None and drawn > samples // 2:  # a majority is always asked at once
        return float(result), drawn
    chance = (yes - drawn_yes) / (cast - drawn)
    next_votes = [(weight, drawn_yes + vote) for weight, vote in ((chance, 1), (1 - chance, 0)) if weight]
    ends = [(weight, *_vote(yes, cast, samples, drawn + 1, so_far)) for weight, so_far in next_votes]
    return sum(weight * passes for weight, passes, _ in ends), sum(weight * taken for weight, _, taken in ends)


def _chance_that_two_agree(votes: list[bool]) -> float:
    return (comb(votes.count(True), 2) + comb(votes.count(False), 2)) / comb(len(votes), 2)
