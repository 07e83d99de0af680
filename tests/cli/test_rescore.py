import shutil
import signal
import time

import pytest

from simeval.core.reviews import CallReview, VerdictReview, add_review, read_reviews
from simeval.core.transcript import Speech
from tests.support.gemini import KEY, error, verdicts
from tests.support.project import FINAL, SPEAKS, judged, rubric, scenario, script

BOOKING = script("booking", 'call book {"day": "friday"}')


def rescore(project, *flags, **config):
    project.write("new.json", config)
    return project.simeval("rescore", "--config_file_path", "new.json", *flags)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def played(project):
    project.cases(BOOKING)
    project.config(criteria={FINAL: judged("polite")})
    return project.run().expect(0).run


def test_stored_conversations_are_scored_anew_without_the_agent_or_its_files(project, gemini, played):
    before = contents(played.folder)
    shutil.rmtree(project.folder / "desk")
    gemini.requests.clear()
    gemini.judge = lambda request: verdicts(request, lambda rubric: rubric == "polite")
    result = rescore(project, criteria={FINAL: judged("polite", "brief")}).expect(1)

    assert [request.role for request in gemini.requests] == ["judge"]
    assert result.verdict(FINAL).score == 0.5
    assert result.transcript == played.transcript(result.trial.key)
    assert result.run.header.rescored_from == played.id
    assert {role: used.requests for role, used in result.trial.usage.items()} == {"agent": 2, "judge": 1}
    assert "desk/main.evalset.json:booking --config_file_path new.json" in result.out
    assert contents(played.folder) == before


def test_under_the_same_config_the_judge_is_asked_what_the_run_asked(project):
    own = {"rubrics": [rubric("own")], "checks": [SPEAKS], "artifacts": {"note": "note.txt"}}
    note = project.write("desk/note.txt", "A note.")
    project.cases(BOOKING | own, scenario("talk"))
    project.config(criteria={FINAL: judged("polite", samples=3), "hallucinations_v1": 1})
    first = project.run("--num_runs", 2, "--record", "tape.json").expect(0).run
    note.unlink()
    del project.env["GOOGLE_API_KEY"]
    again = project.simeval("rescore", "--replay", "tape.json").expect(0).run

    assert again.id != first.id
    assert {key: t.verdicts for key, t in again.trials.items()} == {key: t.verdicts for key, t in first.trials.items()}
    assert again.case_specs == first.case_specs


def test_a_run_that_was_only_played_is_scored_with_the_keys_and_metrics_beside_its_agent(project):
    project.cases(BOOKING)
    project.run("--no-score").expect(0)
    project.write("desk/.env", f"GOOGLE_API_KEY={project.env.pop('GOOGLE_API_KEY')}")
    project.agent("raise RuntimeError('imported')")
    project.config(criteria={FINAL: judged("polite")})
    result = project.simeval("rescore").expect(0)

    assert result.statuses == {"booking": "passed"}
    assert KEY not in result.text


def test_a_conversation_that_broke_off_stays_undecided(project, gemini):
    gemini.agent = lambda request: error(400)
    project.cases(BOOKING)
    project.run("--no-score").expect(3)

    assert rescore(project, checks=[SPEAKS | {"times": 0}]).expect(3).trial.stop_reason == "harness_error"


@pytest.mark.parametrize("flags", [(), ("--agent", "desk")])
def test_mistakes_are_reported_together_and_leave_no_run(project, gemini, played, flags):
    steps = [{"tool": "bok"}, {"tool": "book", "args": {"dai": 1}}, {"says": ".", "by": "dsk"}, {"tool": "search"}]
    checks = [{"id": f"never{index}", "step": step, "times": 0} for index, step in enumerate(steps)]
    gemini.requests.clear()
    del project.env["GOOGLE_API_KEY"]
    err = rescore(project, *flags, criteria={FINAL: judged("polite")}, checks=checks).expect(2).err

    assert all(fix in err for fix in ('mean "book"?', 'mean "day"?', 'mean "desk"?', "GOOGLE_API_KEY"))
    assert "checks[3]" not in err
    assert (len(project.runs), gemini.requests) == (1, [])


def test_a_config_that_has_gone_is_not_replaced_by_the_defaults(project, played):
    (project.folder / "desk/test_config.json").unlink()

    assert "--config_file_path" in project.simeval("rescore").expect(2).err


def test_audio_comes_along_but_no_file_from_outside_the_run(project, played):
    ((key, trial),) = played.trials.items()
    transcript = played.transcript(key)
    transcript.call_audio = "audio/call.wav"
    transcript.steps[0].speech = Speech(audio="audio/link.wav")
    transcript.steps[-1].speech = Speech(audio="../../../private.txt")
    played.add(trial, transcript)
    project.write(played.folder / "audio/call.wav", b"RIFF")
    (played.folder / "audio/link.wav").symlink_to(project.write("private.txt", "Private."))
    folder = project.simeval("rescore").expect(0).run.folder
    shutil.rmtree(played.folder)

    assert contents(folder / "audio") == {folder / "audio/call.wav": b"RIFF"}


def test_reviews_come_along_where_they_still_hold(project):
    project.cases(BOOKING)
    project.config(criteria={FINAL: judged("dropped", "kept")})
    run = project.run().run
    (key,) = run.trials
    add_review(run, CallReview(trial=key, approved=True))
    for index in (0, 1):
        add_review(run, VerdictReview(trial=key, criterion=FINAL, finding=index, should_pass=False, note=str(index)))
    call, verdict = read_reviews(rescore(project, criteria={FINAL: judged("kept")}).run)

    assert (call.approved, verdict.finding, verdict.note) == (True, 0, "1")


def test_an_interrupted_rescore_is_no_pass(project, gemini, played):
    gemini.requests.clear()
    gemini.judge = gemini.hang
    process = project.start("rescore")
    while process.is_alive() and not gemini.requests:
        time.sleep(0.02)
    process.terminate()

    assert project.finish(process).expect(128 + signal.SIGTERM).statuses == {"booking": "error"}


def test_a_sweep_is_refused_since_a_config_would_misjudge_its_faults(project, played):
    project.simeval("sweep", "desk", "--fault", "500", "--no-score")

    assert "is a sweep" in project.simeval("rescore").expect(2).err
