"""On GitHub Actions: a summary on the job's page, and an annotation on each case that isn't green."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from simeval.core.files.documents import read_text
from simeval.core.files.syntax import BadSyntax
from simeval.core.runs import Run
from simeval.reports.causes import cause_of, is_undecided
from simeval.reports.compare.changes import Comparison
from simeval.reports.compare.printing import as_markdown, conclusion_of
from simeval.reports.diagnostics import annotation
from simeval.reports.failures import failure_text
from simeval.reports.markdown_report import summary

MOST_ANNOTATIONS = 10  # of each level; GitHub drops the rest of a step's
_LONGEST_MESSAGE = 4000


def publish(run: Run) -> None:
    failed = [case for case in run.cases if case.status == "failed"]
    undecided = [case for case in run.cases if is_undecided(case, scored=run.header.scored)]
    for level, outcome, cases in (("error", "failed", failed), ("warning", "could not be decided", undecided)):
        for case in cases[:MOST_ANNOTATIONS]:
            entry = run.entries[case.eval_set_id, case.eval_id]
            message = f"{cause_of(case)}\n{failure_text(run, case)}"[:_LONGEST_MESSAGE]
            place = _place_of(Path(entry.file), entry.variant_of or entry.eval_id)
            print(annotation(level, message, **place, title=f"{case.eval_id} {outcome}"))
    _add_to_summary(summary(run))


def publish_comparison(comparison: Comparison) -> None:
    if comparison.significance.conclusion == "regressed":
        print(annotation("error", conclusion_of(comparison), title="simeval compare"))
    _add_to_summary(as_markdown(comparison))


def _add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"\n{markdown}")


def _place_of(evalset: Path, eval_id: str) -> dict[str, Any]:
    """GitHub wants a path from the top of the repository, wherever the step is working."""
    place: dict[str, Any] = {"file": evalset.as_posix()}
    with suppress(ValueError):
        place["file"] = evalset.resolve().relative_to(Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()).as_posix()
    with suppress(OSError, BadSyntax):  # a merged or downloaded run may have no evalset beside it
        text = read_text(evalset) if evalset.is_file() else ""
        if found := re.search(
            rf"""eval(?:_id|Id)["']?\s*:\s*["']?{re.escape(eval_id)}(?:["',}}]|\s*(?:#|\n|$))""", text
        ):
            place["line"] = text.count("\n", 0, found.start()) + 1
    return place
