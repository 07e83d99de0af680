"""Shards merge into the run that one process would have made, or not at all."""

import shutil

import pytest

from simeval.core.reviews import CallReview, add_review, read_reviews
from simeval.core.runs import Run
from tests.support.project import script, turn


@pytest.fixture
def shards(project):
    project.cases(*(script(f"case_{n}", turn("Hi.", "Bye." if n == 3 else "You said: Hi.")) for n in range(5)))
    return [project.run("--shard", f"{n}/3").run.folder for n in (1, 2, 3)]


def test_merged_shards_equal_a_single_run(project, shards):
    for number, folder in enumerate(reversed(shards)):
        shutil.copytree(folder, project.folder / f"artifacts/{number}/{folder.name}")
    merged = project.simeval("merge", "artifacts").expect(1)
    statuses, steps = [*merged.statuses.items()], len(merged.run.transcript(("main", "case_4", 0)).steps)
    assert "simeval run desk desk/main.evalset.json:case_3\n" in merged.out
    assert (statuses, steps) == ([*project.run().statuses.items()], 2)


def test_reviews_of_a_shard_are_merged_too(project, shards):
    add_review(Run.open(shards[0]), CallReview(trial=("main", "case_0", 0), approved=True))
    (review,) = read_reviews(project.simeval("merge", *shards).run)
    assert review.approved


def test_a_missing_repeated_or_foreign_shard_is_refused(project, shards):
    foreign, whole = project.run("--shard", "3/3", "--seed", 1).run.folder, project.run().run.folder
    for given, problem in [
        (shards[:2], "Shard 3/3 is missing"),
        ([*shards, shards[1]], "Shard 2/3 is given more than once"),
        ([*shards[:2], foreign], "not shards of one run"),
        ([whole], "is not a shard"),
    ]:
        assert problem in project.simeval("merge", *given).expect(2).err


def test_a_shard_that_was_killed_merges_as_undecided(project, shards):
    (shards[1] / "results.json").unlink()
    (shards[1] / "trials.jsonl").write_text("")
    assert project.simeval("merge", *shards).statuses["case_1"] == "error"


def test_more_shards_than_cases_is_fine(project):
    project.cases(script("only", turn("Hi.", "You said: Hi.")))
    shards = [project.run("--shard", f"{n}/2").expect(0).run.folder for n in (1, 2)]
    assert project.simeval("merge", *shards).expect(0).statuses == {"only": "passed"}
