from itertools import combinations, product
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.compare_power import SUITES, simulate
from simeval.reports.compare.significance import Tally, chance_of_fall, significance

tallies = st.integers(1, 3).flatmap(lambda decided: st.builds(Tally, st.integers(0, decided), st.just(decided)))


def dealings(pair):
    """Every way to deal a case's trials to the two runs."""
    base, new = pair
    passed = base.passed + new.passed
    for dealt in combinations(range(base.decided + new.decided), new.decided):
        to_new = sum(trial < passed for trial in dealt)
        yield Tally(passed - to_new, base.decided), Tally(to_new, new.decided)


@given(st.lists(st.tuples(tallies, tallies), min_size=1, max_size=3))
def test_the_chances_are_those_of_dealing_the_trials_in_every_way(pairs):
    def measures(suite):
        return sum(new.passed for _, new in suite), min(map(chance_of_fall, suite))

    passes, lowest = measures(pairs)
    dealt = [measures(suite) for suite in product(*map(dealings, pairs))]
    found = significance(pairs)

    assert found.worse == pytest.approx(sum(each <= passes for each, _ in dealt) / len(dealt))
    assert found.better == pytest.approx(sum(each >= passes for each, _ in dealt) / len(dealt))
    assert found.worst_case == pytest.approx(sum(each <= lowest + 1e-12 for _, each in dealt) / len(dealt))


@pytest.mark.parametrize(("broke", "fixed"), [(9, 2), (640, 565)])
def test_with_one_trial_a_case_it_is_mcnemars_exact_test(broke, fixed):
    passed, failed = Tally(1, 1), Tally(0, 1)
    pairs = [(passed, failed)] * broke + [(failed, passed)] * fixed + [(passed, passed)] * 50
    exact = sum(comb(broke + fixed, count) for count in range(fixed + 1)) / 2 ** (broke + fixed)

    assert significance(pairs).worse == pytest.approx(exact, rel=0.002)


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.parametrize(("cases", "trials"), [(40, 1), (15, 5)])
def test_identical_agents_raise_a_false_alarm_at_most_one_time_in_twenty(suite, cases, trials):
    assert simulate(suite, "none", cases, trials, comparisons=1000)["too few trials to tell"] >= 0.95


@pytest.mark.parametrize(("change", "trials"), [("a quarter of passes lost", 3), ("the best case breaks", 10)])
def test_a_real_regression_is_seen(change, trials):
    assert simulate("typical", change, 50, trials, comparisons=200)["regressed"] >= 0.9
