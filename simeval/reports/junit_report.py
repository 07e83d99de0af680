"""`--junit`: a suite for each evalset and a test for each case. A failure is the agent's, and an error is not."""

from collections import defaultdict
from io import BytesIO
from pathlib import Path

from junitparser import Error, Failure, JUnitXml, Properties, Property, Skipped, TestCase, TestSuite

from simeval.core.runs import Run
from simeval.core.verdict import CaseResult
from simeval.core.writing import write_text
from simeval.reports.causes import cause_of, is_undecided
from simeval.reports.failures import failure_text
from simeval.reports.text import printable


def write(run: Run, path: Path) -> None:
    by_evalset = defaultdict(list)
    for case in run.cases:
        by_evalset[case.eval_set_id].append(_test(run, case))
    report = JUnitXml("simeval")
    for eval_set_id, tests in by_evalset.items():
        suite = TestSuite(printable(eval_set_id))
        suite.timestamp = run.header.started.strftime("%Y-%m-%dT%H:%M:%S")
        suite.add_property("run", printable(run.id))
        suite.add_property("seed", str(run.header.seed))
        suite.add_testcases(tests)
        report.append(suite)  # `add_testsuite` compares it with every other
    report.update_statistics()
    report.write(xml := BytesIO())
    write_text(path, xml.getvalue().decode() + "\n")


def _test(run: Run, case: CaseResult) -> TestCase:
    seconds = round(sum(trial.seconds for trial in case.trials), 3)
    test = TestCase(printable(case.eval_id), printable(case.eval_set_id), seconds)
    if scores := {verdict.name: verdict.score for verdict in case.verdicts if verdict.score is not None}:
        test.append(properties := Properties())
        for name, score in scores.items():
            properties.add_property(Property(printable(name), f"{score:g}"))
    if case.status == "failed" or is_undecided(case, scored=run.header.scored):
        result = Failure(cause_of(case), "failed") if case.status == "failed" else Error(cause_of(case), "undecided")
        result.text = failure_text(run, case)
        test.append(result)
    elif case.status == "unscored":
        test.append(Skipped("Played with --no-score."))
    return test
