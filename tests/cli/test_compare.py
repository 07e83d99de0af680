from collections import Counter

import pytest

from tests.support.gemini import call, error
from tests.support.project import script

FRIDAY = {"id": "books_friday", "step": {"tool": "book", "args": {"day": "friday"}}}


@pytest.fixture
def play(project, gemini):
    """Each case gets a letter for each trial: it books the (r)ight day or the (w)rong one, or gets an (e)rror."""
    project.config(checks=[FRIDAY])

    def play(**trials):
        played = Counter()

        def agent(request):
            name = request.parts[0]["text"]
            if "functionResponse" in request.parts[-1]:
                return "Booked."
            letter = trials[name][played[name]]
            played[name] += 1
            return error(400) if letter == "e" else call("book", day="friday" if letter == "r" else "monday")

        gemini.agent = agent
        project.cases(*(script(name, name) for name in trials))
        project.run("--parallelism", 1, "--num_runs", len(next(iter(trials.values()))))

    return play


def cases(count, trials):
    return {f"case{number}": trials for number in range(count)}


def compare(project, *flags):
    return project.simeval("compare", "previous", "latest", "--json", "out.json", *flags)


def test_cases_are_sorted_by_what_became_of_them_with_the_step_where_they_part(project, play):
    play(breaks="rrr", mends="www", wobbles="rrr", holds="rrr", dropped="rrr")
    play(breaks="www", mends="rrr", wobbles="rwr", holds="rrr", fresh="www")
    out = compare(project).expect(0).out

    report = project.read_json("out.json")
    changes = {case["eval_id"]: case["change"] for case in report["cases"]}
    assert changes == {"breaks": "broke", "mends": "fixed", "wobbles": "flaky", "holds": "unchanged"}
    assert (report["added"], report["removed"]) == ([["main", "fresh"]], [["main", "dropped"]])
    assert report["conclusion"] == "too few trials to tell"
    figures = {each["name"]: (each["base"], each["new"]) for each in report["figures"]}
    assert figures["books_friday"] == pytest.approx((3 / 4, 2 / 3))
    assert figures["token_usage_v1"] == figures["agent's tokens a trial"] == (220, 220)
    assert "invocation_duration_v1" in figures
    assert (
        "FLAKY  main:wobbles  3/3 -> 2/3 passed\n"
        '  new   books_friday: {"tool": "book", "args": {"day": "friday"}} happened 0 times; expected at least once.\n'
        "  Trials 1 and 2 part at step 2.\n"
        '  base     2  tool   book(day="friday")\n'
        '  new      2  tool   book(day="monday")\n'
    ) in out


def test_a_regression_fails_the_command_and_an_improvement_does_not(project, play):
    play(**cases(6, "r"))
    play(**cases(6, "w"))
    summary = project.folder / "summary.md"
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}

    assert "::error title=simeval compare::Regressed" in compare(project).expect(1).out
    assert project.read_json("out.json")["p"]["worse"] == 1 / 2**6
    assert "## simeval compare: regressed" in summary.read_text()
    assert "Improved" in project.simeval("compare", "latest", "previous").expect(0).out


def test_one_case_that_collapses_is_not_hidden_by_another_that_mends(project, play):
    play(breaks="rrrrr", mends="wwwww")
    play(breaks="wwwww", mends="rrrrr")

    assert "Regressed: one case fell" in compare(project).expect(1).out


def test_undecided_trials_are_neither_a_regression_nor_a_pass(project, play):
    play(**cases(8, "r"))
    play(**cases(8, "e"))

    assert "8 undecided" in compare(project).expect(3).out
    assert "no case was decided in both" in compare(project).out
    project.simeval("compare", "latest", "previous").expect(0)


def test_a_change_that_is_not_the_agents_is_pointed_out(project, play):
    play(only="r")
    project.config(checks=[FRIDAY, {"id": "searches", "step": {"tool": "search"}}])
    project.simeval("rescore").expect(1)
    out = compare(project).expect(0).out

    assert "took the same steps, and were scored differently" in out
    assert "Not gated alike in both runs: searches" in out


def test_a_difference_in_what_was_done_comes_before_one_in_wording(project, gemini):
    project.config(checks=[FRIDAY])
    for greeting, day in (("Hello.", "friday"), ("Hi.", "monday")):
        project.cases(script("only", greeting, f'call book {{"day": "{day}"}}'))
        project.run()
    out = compare(project).expect(0).out

    assert "They part at step 4. Their words differ from step 1." in out
    assert "Edited between the runs: main:only" in out


def test_runs_that_cannot_be_compared_are_refused(project, play):
    play(one="r")
    play(other="r")
    assert "no case in common" in compare(project).expect(2).err
    project.run("--no-score")
    assert "simeval rescore" in compare(project).expect(2).err
