"""A calibration for a person, and for a program."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.text import Text

from simeval.core.runs import FORMAT_VERSION
from simeval.core.secrets import redact
from simeval.core.verdict import Usage
from simeval.criteria.rulings import Ruling
from simeval.reports.calibrate.figures import Agreement, agreement_interval, agreement_of, by_rubric, what_samples_buy
from simeval.reports.failures import labelled
from simeval.reports.terminal import table
from simeval.reports.text import counted, figure, percent, printable

_MOST_SHOWN = 10
_LONGEST = 400
_COLUMNS = ["rubric", "labels", "agreement", "kappa", "false passes", "false fails", "undecided", "self-consistency"]


def calibration_lines(rulings: list[Ruling], usage: Usage, *, detailed: bool) -> Iterator[Text]:
    wrong = sorted((each for each in rulings if each.verdict not in (None, each.label)), key=lambda each: each.label)
    for ruling in wrong if detailed else wrong[:_MOST_SHOWN]:
        yield from _disagreement(ruling)
    if not detailed and len(wrong) > _MOST_SHOWN:
        yield Text(f"\n{len(wrong) - _MOST_SHOWN:,} more disagreements are not shown. --detailed has them all.")
    failures = Counter(each.failure for each in rulings if each.verdict is None)
    for failure, count in failures.most_common(None if detailed else _MOST_SHOWN):
        yield Text.assemble("\n", ("UNDECIDED", "bold yellow"), f"  {counted(count, 'label')}")
        yield from labelled("why", failure, _LONGEST)

    overall, rubrics = agreement_of(rulings), by_rubric(rulings)
    rows = [*rubrics.items(), *([("all", overall)] if len(rubrics) > 1 else [])]
    yield from table(_COLUMNS, [_row(name, figures) for name, figures in rows])
    if len(sampling := what_samples_buy(rulings)) > 1:
        cells = [
            [str(each.num_samples), percent(each.agreement), percent(each.false_pass_rate), figure(each.requests)]
            for each in sampling
        ]
        yield from table(["num_samples", "agreement", "false passes", "requests a question"], cells)

    interval, share_of_no = agreement_interval(rulings), overall.labelled_no / overall.labels
    constant, its_agreement = ("no", share_of_no) if share_of_no > 0.5 else ("yes", 1 - share_of_no)
    yield Text(
        f"\nThe judge agrees with {percent(overall.agreement)} of {counted(overall.labels, 'label')} "
        f"(95% interval {percent(interval.low)} to {percent(interval.high)}). "
        f"Always answering {constant} would agree with {percent(its_agreement)}."
    )
    spent = [counted(usage.requests, "request"), f"{usage.input_tokens:,} tokens in", f"{usage.output_tokens:,} out"]
    spent += [f"{usage.replayed:,} answers from the recording"] if usage.replayed else []
    spent += [] if usage.cost is None else [f"cost {usage.cost:.4f}"]
    yield Text(", ".join(spent), "dim")


def as_json(rulings: list[Ruling], usage: Usage, judges: list[str]) -> str:
    report = {
        "format_version": FORMAT_VERSION,
        "judges": judges,
        "overall": asdict(agreement_of(rulings)),
        "rubrics": {name: asdict(figures) for name, figures in by_rubric(rulings).items()},
        "num_samples": [asdict(each) for each in what_samples_buy(rulings)],
        "usage": usage.model_dump(),
        "labels": [*map(_ruling_data, rulings)],
    }
    return redact(json.dumps(report, ensure_ascii=False)) + "\n"


def _disagreement(ruling: Ruling) -> Iterator[Text]:
    answer, turn = ruling.deciding_answer, ruling.question.turn
    assert answer
    kind = ("FALSE PASS", "bold red") if answer.yes else ("FALSE FAIL", "yellow")
    votes = f"{f'turn {turn}, ' if turn else ''}{ruling.votes.count(answer.yes)} of {len(ruling.votes)} votes"
    yield Text.assemble("\n", kind, f"  {printable(ruling.conversation)}  {printable(ruling.rubric)}  ({votes})")
    yield from labelled("rubric", ruling.question.statement, _LONGEST)
    cited = f" (steps {', '.join(map(str, answer.steps))})" if answer.steps else ""
    yield from labelled("judge", answer.reason + cited, _LONGEST)
    yield from labelled("label", ruling.note, _LONGEST)


def _row(name: str, figures: Agreement) -> list[str]:
    return [
        name,
        f"{figures.labels:,}",
        percent(figures.agreement),
        figure(figures.kappa),
        f"{figures.false_passes:,} of {figures.labelled_no:,}",
        f"{figures.false_fails:,} of {figures.labels - figures.labelled_no:,}",
        f"{figures.undecided:,}",
        percent(figures.self_consistency),
    ]


def _ruling_data(ruling: Ruling) -> dict[str, Any]:
    return {
        "conversation": ruling.conversation,
        "rubric_id": ruling.rubric,
        "statement": ruling.question.statement,
        "turn": ruling.question.turn,
        "label": ruling.label,
        "verdict": ruling.verdict,
        "answers": [asdict(answer) for answer in ruling.answers],
        "failure": ruling.failure if ruling.verdict is None else None,
    }
