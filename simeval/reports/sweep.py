"""A sweep's tool-by-fault grid, and the case behind each bad cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, get_args

import yaml
from rich.text import Text

from simeval.core.runs import CaseEntry, Run
from simeval.core.sweeping import Outcome, outcome_of
from simeval.reports.terminal import table
from simeval.reports.text import printable

_WORST_FIRST: tuple[Outcome, ...] = get_args(Outcome)
_BAD = _WORST_FIRST[:3]


def sweep_lines(run: Run) -> Iterator[Text]:
    cells: dict[tuple[str, str], list[tuple[Outcome, CaseEntry]]] = defaultdict(list)
    for entry, case in zip(run.header.cases, run.cases, strict=True):
        if fault := entry.fault:
            outcomes: list[Outcome] = [*map(outcome_of, case.trials)] or ["undecided"]
            cells[fault.tool, fault.name] += [(outcome, entry) for outcome in outcomes]
    worst = {cell: min(found, key=lambda pair: _WORST_FIRST.index(pair[0])) for cell, found in cells.items()}
    for (tool, name), (outcome, entry) in worst.items():
        if outcome in _BAD:
            yield Text()
            yield Text(printable(f"# {tool}, {name}: {outcome}. To keep it tested, add this to eval_cases:"), "bold")
            yield from map(Text, _as_yaml(run.case_specs[entry.key]).splitlines())
    tools, faults = (dict.fromkeys(cell[axis] for cell in cells) for axis in (0, 1))
    rows = [[tool, *(_label([outcome for outcome, _ in cells[tool, name]]) for name in faults)] for tool in tools]
    for line in table(["tool", *faults], rows):
        line.highlight_words(map(str.upper, _BAD), "bold red")
        line.highlight_words(["undecided", "never fired"], "yellow")
        line.highlight_words(["coped"], "green")
        yield line


def _label(outcomes: list[Outcome]) -> str:
    counts = Counter(outcomes)
    worst = min(counts, key=_WORST_FIRST.index)
    share = f" {counts[worst]}/{len(outcomes)}" if len(counts) > 1 else ""
    return f"{worst.upper() if worst in _BAD else worst}{share}"


class _OneLineStrings(yaml.SafeDumper):
    """Quotes and escapes what a terminal or a CI log would act on."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if printable(data) == data else '"')


_OneLineStrings.add_representer(str, _OneLineStrings.represent_str)


def _as_yaml(spec: dict[str, Any]) -> str:
    text = yaml.dump([spec], Dumper=_OneLineStrings, sort_keys=False, default_flow_style=None, width=2**30)
    return re.sub(r"##(?=\[|vso\[)", r"#\\x23", text)  # always within double quotes
