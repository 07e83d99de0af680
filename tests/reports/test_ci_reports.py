import csv
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.support.gemini import KEY, error, verdicts
from tests.support.project import FINAL, SPEAKS, judged, script, turn

REPORTS = ("--junit", "out.xml", "--csv", "out.csv", "--markdown", "out.md", "--json", "out.json")
HOSTILE = (
    "=cmd|' /C calc'!A0 \x00\x1b[31m\x9b\uffff <script>alert(1)</script> ]]> [bold]x[/] ![i](http://a.test/i.png)\n"
    "::error::forged\r\n ::stop-commands::x\u2028##[error]forged\n```\n````\n# heading | `cell` \\| @someone"
)


@pytest.fixture
def mixed(project, gemini):
    """One case passes, one fails, and the judge is refused on one."""

    def judge(request):
        return error(400, "No.") if "murky" in request.text else verdicts(request, lambda _: "rude" not in request.text)

    gemini.judge = judge
    project.cases(script("good", "Hello."), script("bad", "Be rude."), script("unclear", "Be murky."))
    project.config(criteria={FINAL: judged("polite")})
    return project


def on_actions(project):
    summary = project.write("summary.md", "An earlier command's.\n")
    project.env |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_WORKSPACE": str(project.folder.parent),
    }
    return summary


def junit(project):
    return ElementTree.parse(project.folder / "out.xml").getroot()


def csv_rows(project):
    with (project.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return [*csv.DictReader(file)]


def commands(result):
    return [line for line in result.text.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def prose(markdown):
    """What a renderer makes of it, without its code."""
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    return re.sub(r"(?s)<code[^>]*>.*?</code>", "", html)


def test_every_report_keeps_failures_apart_from_errors(mixed):
    mixed.run(*REPORTS).expect(1)

    root = junit(mixed)
    for counted in (root, root.find("testsuite")):
        assert [counted.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    good, bad, unclear = root.iter("testcase")
    assert (good.get("classname"), good.get("name"), [each.tag for each in good]) == ("main", "good", ["properties"])
    assert bad.find("failure").get("message") == f"{FINAL}: polite"
    assert "About polite." in bad.find("failure").text
    assert "simeval run desk desk/main.evalset.json:bad" in bad.find("failure").text
    assert unclear.find("failure") is None
    assert "judge: " in unclear.find("error").get("message")

    rows = [(row["eval_id"], row["status"], row["score"]) for row in csv_rows(mixed) if row["criterion"] == FINAL]
    assert rows == [("good", "passed", "1.0"), ("bad", "failed", "0.0"), ("unclear", "error", "")]

    markdown = (mixed.folder / "out.md").read_text()
    assert markdown.startswith("## simeval: 1 failed, 1 undecided, 1 passed\n")
    assert re.search(r"(?s)### Failed.*`main:bad`.*### Undecided.*`main:unclear`", markdown)


def test_on_github_actions_cases_are_annotated_at_their_lines_and_the_summary_is_added_to(mixed):
    summary = on_actions(mixed)
    failed, undecided = commands(mixed.run().expect(1))

    lines = (mixed.folder / "desk/main.evalset.json").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if '"bad"' in text)
    file = f"{mixed.folder.name}/desk/main.evalset.json"
    assert failed.startswith(f"::error file={file},line={line},title=bad failed::{FINAL}: polite%0A")
    assert re.match(r"::warning file=.*,title=unclear could not be decided::", undecided)
    assert summary.read_text().startswith("An earlier command's.\n\n## simeval: 1 failed")
    assert commands(mixed.simeval("show", "--junit", "later.xml")) == []
    assert summary.read_text().count("## simeval") == 1


def test_elsewhere_there_are_no_annotations(mixed):
    assert commands(mixed.run().expect(1)) == []


def test_a_summary_of_many_failures_stays_within_githubs_limits(project):
    project.cases(*(script(f"case{number}", turn("Hi.", "長" * 5000)) for number in range(40)))
    project.config(criteria={"response_match_score": 1})
    summary = on_actions(project)

    assert len(commands(project.run().expect(1))) == 10
    assert "And 15 more cases." in summary.read_text()
    assert summary.stat().st_size < 65_536


def test_what_users_and_agents_wrote_stays_text(project, gemini):
    gemini.agent = lambda request: f"{HOSTILE} {KEY}"
    gemini.judge = lambda request: {HOSTILE: {"steps": [1, 2], "reason": HOSTILE, "verdict": "no"}}
    project.cases(script(HOSTILE, turn(HOSTILE, "Other words.")), script("-2+3;@SUM(A1)", turn("Hi.", HOSTILE * 3)))
    project.config(criteria={FINAL: judged(HOSTILE), "response_match_score": 1}, checks=[SPEAKS | {"id": "+`|<b>"}])
    summary = on_actions(project)
    result = project.run(*REPORTS, "--detailed").expect(1)

    assert [line.split(" ")[0] for line in commands(result)] == ["::error", "::error"]
    assert all(line.count("::", 2, line.index(" failed::")) == 0 for line in commands(result))
    assert not re.search("[\x00\x1b\x9b\r\u2028]|##\\[", result.text)
    assert "[bold]x[/]" in result.out

    assert "<script>alert(1)</script> ]]>" in next(junit(project).iter("failure")).text

    cells = [part for row in csv_rows(project) for cell in row.values() for part in cell.split(";")]
    assert {"'-2+3", "'@SUM(A1)", "'+`|<b>"} <= {*cells}
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)

    assert not re.search("calc|script|<img|<b>|@someone|heading|cell|forged", prose(summary.read_text()))
    assert not any(KEY in path.read_text() for path in [summary, *project.folder.glob("out.*")])


def test_repeats_have_a_row_each_and_one_for_all(project):
    project.cases(script("only", "Hi."))
    project.config(checks=[SPEAKS])
    project.run("--num_runs", 2, *REPORTS).expect(0)

    assert [row["trial"] for row in csv_rows(project) if row["criterion"] == "speaks"] == ["1", "2", "all"]
    assert junit(project).get("tests") == "1"


def test_a_case_that_was_not_to_be_scored_is_skipped(project):
    project.cases(script("only", "Hi."))
    project.run("--no-score", *REPORTS).expect(0)

    assert [each.tag for each in next(junit(project).iter("testcase"))] == ["skipped"]
    assert [row["status"] for row in csv_rows(project)] == ["unscored"]


def test_cases_that_a_killed_run_never_played_are_errors(mixed):
    folder = mixed.run().run.folder
    (folder / "results.json").unlink()
    played = [line for line in (folder / "trials.jsonl").read_text().splitlines(keepends=True) if '"good"' in line]
    (folder / "trials.jsonl").write_text(played[0])
    mixed.simeval("show", *REPORTS).expect(0)

    causes = [each.get("message") for each in junit(mixed).iter("error")]
    assert causes == ["played, but not scored", "not played", "not played"]
    assert [row["eval_id"] for row in csv_rows(mixed)] == ["good", "bad", "unclear"]


@pytest.mark.parametrize("flags", [("--junit", "desk"), ("--csv", "same", "--junit", "same")])
def test_a_bad_report_path_costs_no_run(mixed, gemini, flags):
    assert flags[-1] in mixed.run(*flags).expect(2).err
    assert not gemini.requests


@pytest.mark.parametrize("name", ["desk/main.evalset.json", "desk/test_config.json", "desk/agent.py", "tape.json"])
def test_a_report_never_takes_the_place_of_an_input(mixed, name):
    mixed.run("--record", "tape.json", "--json", "out.json").expect(1)
    before = (mixed.folder / name).read_bytes()
    assert "would be written over" in mixed.run("--json", name).expect(2).err
    assert (mixed.folder / name).read_bytes() == before
    mixed.simeval("show", "--json", "out.json").expect(0)
