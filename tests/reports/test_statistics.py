import random

import pytest

from simeval.reports.statistics import clustered_pass_rate


def test_with_one_trial_a_case_it_is_wilsons_interval():
    assert clustered_pass_rate([(1, 1)] * 8 + [(0, 1)] * 2) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


def test_repeats_that_always_agree_add_no_certainty():
    assert clustered_pass_rate([(10, 10)] * 8 + [(0, 10)] * 2) == clustered_pass_rate([(1, 1)] * 8 + [(0, 1)] * 2)


@pytest.mark.parametrize(("cases", "trials", "shape"), [(5, 10, (1, 1)), (10, 5, (0.4, 0.1)), (50, 4, (2, 3))])
def test_the_interval_holds_the_true_rate_when_cases_differ_in_difficulty(cases, trials, shape):
    draw, covered = random.Random(0), 0
    for _ in range(2000):
        chances = [draw.betavariate(*shape) for _ in range(cases)]
        found = clustered_pass_rate([(sum(draw.random() < each for _ in range(trials)), trials) for each in chances])
        covered += found.low <= shape[0] / sum(shape) <= found.high
    assert 0.935 <= covered / 2000 <= 0.995
