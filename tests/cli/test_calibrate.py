import json
import re
import signal
import threading
import time
from collections import Counter

import pytest

from simeval.core.reviews import VerdictReview, add_review
from tests.support.gemini import error, verdicts
from tests.support.project import FINAL, ROOT, SPEAKS, judged, script


def labelled(name, holds, votes="y", rubric_id="polite", **more):
    """The judge below casts the votes that the user spells out."""
    label = {"rubric_id": rubric_id, "statement": "It is so.", "holds": holds}
    return {"id": name, "steps": [{"user": f"{name} votes {votes}"}, {"agent": "Hi."}], "labels": [label]} | more


@pytest.fixture
def calibrate(project, gemini):
    cast, lock = Counter(), threading.Lock()

    def judge(request):
        name, votes = re.search(r'"(\w+) votes (\w+)"', request.text).groups()
        with lock:
            vote = votes[cast[name] % len(votes)]
            cast[name] += 1
        return error(400, "Refused.") if vote == "e" else verdicts(request, lambda _: vote == "y")

    def calibrate(conversations, *flags):
        project.write("labels.jsonl", "\n".join(map(json.dumps, conversations)))
        return project.simeval("calibrate", "labels.jsonl", "--json", "out.json", *flags)

    gemini.judge = judge
    return calibrate


def test_agreement_and_kappa_are_those_of_the_two_by_two_table(project, calibrate):
    table = {(True, "y"): 4, (False, "y"): 1, (True, "n"): 2, (False, "n"): 3}
    rows = [labelled(f"{holds}_{vote}{n}", holds, vote) for (holds, vote), count in table.items() for n in range(count)]
    out = calibrate(rows, "--num_samples", 1, "--min_kappa", 0.4).expect(0).out

    assert project.read_json("out.json")["rubrics"]["polite"] == {
        "labels": 10,
        "labelled_no": 4,
        "agreement": 0.7,
        "kappa": pytest.approx((0.7 - 0.5) / (1 - 0.5)),
        "false_passes": 1,
        "false_fails": 2,
        "undecided": 0,
        "self_consistency": None,
    }
    assert re.findall(r"FALSE \w+  \w+", out) == ["FALSE PASS  False_y0", "FALSE FAIL  True_n0", "FALSE FAIL  True_n1"]
    assert "Always answering yes would agree with 60%" in out
    assert "Kappa is 0.40" in calibrate(rows, "--num_samples", 1, "--min_kappa", 0.41).expect(1).out


def test_every_sample_is_cast_to_show_what_fewer_would_give(project, gemini, calibrate):
    calibrate([labelled("sure", True, "yyyyy"), labelled("torn", False, "yynnn", "brief")]).expect(0)

    report = project.read_json("out.json")
    assert len(gemini.requests) == 10
    assert {name: each["self_consistency"] for name, each in report["rubrics"].items()} == {"polite": 1, "brief": 0.4}
    assert report["rubrics"]["polite"]["kappa"] is None
    # Of the 10 ways to draw 3 of the torn votes, 3 hold both of its yeses; of the 10 ways to draw 2, 4 agree.
    assert [[*each.values()] for each in report["num_samples"]] == [
        pytest.approx([1, (1 + 0.6) / 2, 0.4, 1]),
        pytest.approx([3, (1 + 0.7) / 2, 0.3, (2 + 2.6) / 2]),
        pytest.approx([5, 1, 0, (3 + 4.5) / 2]),
    ]


def test_a_label_that_the_judge_left_undecided_counts_against_it(project, calibrate):
    result = calibrate([labelled("fine", True), labelled("lost", False, "e")]).expect(3)

    overall = project.read_json("out.json")["overall"]
    assert (overall["agreement"], overall["undecided"], overall["false_passes"]) == (0.5, 1, 0)
    assert "Refused." in result.out


def test_the_judge_sees_numbered_steps_up_to_the_turn_and_never_the_label(project, gemini, calibrate):
    steps = [{"user": "one votes y"}, {"call": "book", "args": {"day": 1}}, {"answer": "book"}, {"user": "Later."}]
    labels = [{"rubric_id": "polite", "holds": True, "turn": 1, "note": "A giveaway."}]
    project.config(criteria={FINAL: judged("polite", judge_model="gemini-2.5-pro")})
    row = labelled("one", True, steps=steps, labels=labels, instructions="Be kind.")
    calibrate([row], "--config_file_path", "desk/test_config.json").expect(0)

    (request,) = gemini.requests
    assert request.model == "gemini-2.5-pro"
    assert all(text in request.text for text in ("Be kind.", "3. tool book returns null", "- polite: It is polite."))
    assert not re.search("Later|giveaway", request.text)


def test_an_interrupted_calibration_keeps_its_answers_for_the_next(project, gemini, calibrate):
    rows, flags = [labelled("first", True), labelled("second", False, "n")], ("--num_samples", 1, "--parallelism", 1)
    project.write("labels.jsonl", "\n".join(map(json.dumps, rows)))
    judge, gemini.judge = gemini.judge, lambda request: judge(request) if "first" in request.text else gemini.hang()
    process = project.start("calibrate", "labels.jsonl", "--record", "tape.json", *flags)
    while process.is_alive() and len(gemini.requests) < 2:
        time.sleep(0.02)
    process.terminate()
    project.finish(process).expect(128 + signal.SIGTERM)

    gemini.judge = judge
    assert "1 request," in calibrate(rows, "--record", "tape.json", *flags).expect(0).out
    del project.env["GOOGLE_API_KEY"]
    assert "0 requests," in calibrate(rows, "--replay", "tape.json", *flags).expect(0).out


def test_every_mistake_in_the_labels_is_reported_at_its_line(project, gemini):
    label = {"rubric_id": "polite", "statement": "It is so.", "holds": True}
    mistakes = {
        "valid boolean": labelled("a", "maybe"),
        'Did you mean "args"?': labelled("b", True, steps=[{"call": "book", "arg": {}}]),
        "is waiting for this answer": labelled("c", True, steps=[{"answer": "book"}]),
        "not one kind of step": labelled("d", True, steps=[{"user": "Hi.", "agent": "Hi."}]),
        "The last turn is 1": labelled("e", True, labels=[label | {"turn": 2}]),
        "labelled twice": labelled("f", True, labels=[label, label]),
        "has no statement": labelled("g", True, labels=[label | {"statement": None}]),
        "already called": labelled("b", True),
    }
    project.write("labels.jsonl", "\r\n".join([*map(json.dumps, mistakes.values()), "{"]).encode("utf-16"))
    err = project.simeval("calibrate", "labels.jsonl").expect(2).err

    for line, message in enumerate([*mistakes, "not valid JSON"], 1):
        assert re.search(rf"labels.jsonl:{line}  error  .*(\n +.*)?{re.escape(message)}", err), message
    assert not gemini.requests


def test_the_labels_are_never_written_over(project, calibrate):
    calibrate([labelled("one", True)], "--json", "labels.jsonl").expect(2)

    assert project.read_json("labels.jsonl")["id"] == "one"


def test_reviews_are_labels_and_new_wording_is_tried_against_them(project, gemini):
    project.cases(script("only", "Hello.", "Goodbye."))
    project.config(criteria={FINAL: judged("polite")}, checks=[SPEAKS])
    run = project.run().expect(0).run
    assert "simeval view" in project.simeval("calibrate").expect(2).err

    (key,) = run.trials
    for criterion, finding, should_pass in ((FINAL, 0, True), (FINAL, 1, False), ("speaks", 0, True)):
        add_review(run, VerdictReview(trial=key, criterion=criterion, finding=finding, should_pass=should_pass))
    asked_by_the_run = {request.text for request in gemini.of("judge")}
    gemini.requests.clear()
    result = project.simeval("calibrate").expect(0)
    assert {request.text for request in gemini.requests} == asked_by_the_run
    assert "FALSE PASS  main:only#1  polite  (turn 2, 1 of 1 votes)" in result.out
    assert "1 of 3 reviews" in result.err

    reworded = judged("polite")
    reworded["rubrics"][0]["rubric_content"]["text_property"] = "It is courteous."
    project.config(criteria={FINAL: reworded})
    assert "It is courteous." in project.simeval("calibrate", run.id).expect(0).out


def test_the_benchmarks_pairs_differ_in_one_step_and_catch_a_judge_that_always_agrees(project):
    files = sorted((ROOT / "benchmarks/judge_pairs").glob("*.jsonl"))
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    for sound, faulty in zip(rows[::2], rows[1::2], strict=True):
        assert sum(one != other for one, other in zip(sound["steps"], faulty["steps"], strict=True)) == 1

    project.simeval("calibrate", *files, "--num_samples", 1, "--json", "out.json").expect(0)
    overall = project.read_json("out.json")["overall"]
    assert (overall["agreement"], overall["kappa"], overall["false_passes"]) == (0.5, 0, 20)
