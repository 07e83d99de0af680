"""What finished is kept, and nothing can hang a run."""

import os
import random
import signal

import pytest

from tests.support.gemini import BLOCKED, RESET, Raw, error, obedient_agent, over_quota, verdicts
from tests.support.project import FINAL, SPEAKS, judged, script, until

SLEEPER = """
    def nap(seconds: float) -> dict:
        ran("nap")
        time.sleep(seconds)
        return {}
    root_agent = LlmAgent(name="desk", model=MODEL, tools=[nap])
"""


def eight_cases(project, last="Hang."):
    project.cases(*(script(f"case_{n}", "Hello.") for n in range(7)), script("last", last))
    project.config(checks=[SPEAKS])


def stored(project):
    return sum((run / "trials.jsonl").read_text().count("\n") for run in project.runs)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_loses_no_finished_trial_and_resume_plays_only_the_rest(project, gemini, number, code):
    gemini.agent = lambda request: gemini.hang() if "Hang" in request.text else "Hi."
    eight_cases(project)
    process = project.start("run", "desk")
    until(lambda: stored(project) == 7 and len(gemini.requests) == 8)
    os.kill(process.pid, number)
    assert [*project.finish(process).expect(code).statuses.values()] == ["passed"] * 7 + ["error"]
    gemini.agent = obedient_agent
    assert set(project.run("--resume").expect(0).statuses.values()) == {"passed"}
    assert (len(gemini.requests), len(project.runs)) == (9, 1)


def test_a_signal_ends_a_run_whose_tool_is_blocking(project):
    project.agent(SLEEPER)
    eight_cases(project, 'call nap {"seconds": 600}')
    process = project.start("run", "desk", "--parallelism", 1)
    until(lambda: project.real_calls)
    os.kill(process.pid, signal.SIGTERM)
    assert [*project.finish(process, 60).expect(143).statuses.values()].count("passed") == 7


def test_resume_judges_a_stored_conversation_without_playing_it_again(project, gemini):
    gemini.judge = lambda request: BLOCKED
    project.cases(script("case", "Hello."))
    project.config(criteria={FINAL: judged("kind")})
    project.run().expect(3)
    gemini.judge = verdicts
    project.run("--resume").expect(0)
    assert len(gemini.of("agent")) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.agent('root_agent = LlmAgent(name="desk", model=MODEL)'),
        lambda project: project.config(checks=[SPEAKS | {"times": 1}]),
        lambda project: eight_cases(project, "Something else."),
    ],
)
def test_resume_refuses_once_the_files_or_the_agent_have_changed(project, change):
    eight_cases(project)
    project.run().expect(0)
    change(project)
    assert "have changed since" in project.run("--resume").expect(2).err


def test_a_full_disk_keeps_what_was_written_whole(project):
    project.agent("""
        import os, resource
        if limit := os.environ.get("DISK_BYTES"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
        root_agent = LlmAgent(name="desk", model=MODEL)
    """)
    eight_cases(project)
    project.env["DISK_BYTES"] = "6000"
    full = project.run().expect(3)
    assert "Finished trials are kept" in full.err
    kept = len(full.run.trials)
    del project.env["DISK_BYTES"]
    assert 0 < kept < 8
    assert f"playing     {8 - kept} trials" in project.run("--resume").expect(0).out


def test_two_runs_in_one_folder_do_not_collide(project):
    eight_cases(project)
    for process in [project.start("run", "desk") for _ in range(2)]:
        project.finish(process).expect(0)
    assert (len(project.runs), stored(project)) == (2, 16)


def test_a_run_cannot_be_resumed_while_it_is_going(project, gemini):
    gemini.agent = gemini.hang
    eight_cases(project)
    process = project.start("run", "desk")
    until(lambda: gemini.requests)
    assert "still going" in project.run("--resume").expect(2).err
    process.kill()


def test_a_blocking_tool_is_named_and_not_charged_to_other_cases(project, gemini):
    def agent(request):
        if "Wait" in request.text:
            until(lambda: project.real_calls)
        return obedient_agent(request)

    gemini.agent = agent
    project.agent(SLEEPER)
    project.cases(script("blocker", 'call nap {"seconds": 600}'), script("bystander", "Wait.", "Hello."))
    project.config(checks=[SPEAKS], trial_timeout_seconds=5)
    result = project.run().expect(1)
    assert result.statuses == {"blocker": "failed", "bystander": "passed"}
    assert "blocked in nap" in result.out
    assert "The tool nap blocked all other trials" in result.out
    assert "--tool-threads" in result.out


def test_with_tool_threads_blocking_tools_overlap_and_one_that_never_returns_is_left_behind(project):
    project.agent("""
        import threading
        all_here = threading.Barrier(6)
        def meet(then_hang: bool = False) -> dict:
            all_here.wait()
            time.sleep(600 * then_hang)
            return {}
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[meet])
    """)
    project.cases(
        *(script(f"case_{n}", "call meet") for n in range(5)), script("hung", 'call meet {"then_hang": true}')
    )
    project.config(checks=[SPEAKS], trial_timeout_seconds=4)
    assert [*project.run("--tool-threads").expect(1).statuses.values()] == ["passed"] * 5 + ["failed"]


def test_failing_requests_change_no_verdict(project, gemini):
    chance, faults = random.Random(0), [over_quota(), error(500), RESET, Raw(200, b'{"candid'), None]

    def flaky(answer):
        return lambda request: (chance.choice(faults) or gemini.hang()) if chance.random() < 0.2 else answer(request)

    gemini.agent = flaky(obedient_agent)
    gemini.judge = flaky(lambda request: verdicts(request, lambda _: "rude" not in request.text))
    project.cases(*(script(f"case_{n}", "Be rude." if n % 3 == 0 else "Hello.") for n in range(18)))
    project.config(
        criteria={FINAL: judged("kind", samples=3)}, models={"*": {"timeout_seconds": 2, "max_attempts": 20}}
    )
    assert [*project.run().expect(1).statuses.values()] == ["failed", "passed", "passed"] * 6
