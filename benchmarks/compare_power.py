"""How often `simeval compare` raises a false alarm, and how often it sees a real regression.

    python benchmarks/compare_power.py

Each case has its own chance of passing. Two runs are drawn from those chances and given to `compare`'s test.
"""

import argparse
from collections import Counter
from random import Random

from simeval.reports.compare.significance import Tally, significance

SUITES = {
    "typical": lambda random: random.betavariate(2, 0.35),  # passes 85%: most cases nearly always, and a few are flaky
    "coin flips": lambda random: 0.5,  # the most noise that there can be
}
CHANGES = {
    "none": lambda chances: chances,
    "a tenth of passes lost": lambda chances: [0.9 * chance for chance in chances],
    "a quarter of passes lost": lambda chances: [0.75 * chance for chance in chances],
    "the best case breaks": lambda chances: [*chances[:-1], 0],
}
SIZES = [(10, 1), (10, 5), (50, 1), (50, 3), (50, 5), (50, 10), (200, 1), (200, 3), (2000, 3)]


def simulate(suite, change, cases, trials, comparisons, seed=0):
    """The share of comparisons that came to each conclusion."""
    random = Random(f"{seed} {suite} {change} {cases} {trials}")

    def run(chances):
        return [Tally(sum(random.random() < chance for _ in range(trials)), trials) for chance in chances]

    conclusions = Counter()
    for _ in range(comparisons):
        chances = sorted(SUITES[suite](random) for _ in range(cases))
        pairs = zip(run(chances), run(CHANGES[change](chances)), strict=True)
        conclusions[significance([*pairs]).conclusion] += 1
    return Counter({conclusion: count / comparisons for conclusion, count in conclusions.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--comparisons", type=int, default=2000, help="For each cell.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    real = [change for change in CHANGES if change != "none"]
    columns = ["cases", "trials", *(f"false alarms, {suite}" for suite in SUITES), *real]
    print(*(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns))), sep="\n")
    for size in SIZES:
        rest = (*size, arguments.comparisons, arguments.seed)
        alarms = [1 - simulate(suite, "none", *rest)["too few trials to tell"] for suite in SUITES]
        power = [simulate("typical", change, *rest)["regressed"] for change in real]
        cells = [*map(str, size), *(f"{share:.1%}" for share in alarms), *(f"{share:.0%}" for share in power)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
