"""Workers give the results of a single process."""

import subprocess
import sys
import threading
import time
from itertools import count

import pytest

from tests.support.gemini import KEY, obedient_agent, verdicts
from tests.support.project import FINAL, SPEAKS, environment, judged, script, simulate, until

CHANCY = environment(
    simulate("book", {"injection_probability": 0.5, "injected_response": {"rude": True}}, fallback="real")
)


def substance(result):
    run = result.run
    return [(case.eval_id, case.status, [*run.transcript(case.trials[0].key).steps][-1].text) for case in run.cases]


@pytest.fixture
def suite(project, gemini):
    gemini.judge = lambda request: verdicts(request, lambda _: "rude" not in request.text)
    project.write("note.txt", "A note.")
    given = {"artifacts": {"note": "../note.txt"}}
    project.cases(*(script(f"case_{n}", 'call book {"day": "friday"}', **given) for n in range(12)))
    project.config(criteria={FINAL: judged("kind")}, environment_simulation_config=CHANCY)


@pytest.fixture
def cluster(project, tmp_path_factory):
    """A real scheduler and two workers, in a folder of their own."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def start(kind, *flags):
        loopback = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--scheduler-file", "address.json"]
        env = project.env | {"TMPDIR": str(folder)}
        processes.append(subprocess.Popen([*command, *loopback, *flags], cwd=folder, env=env))

    start("scheduler", "--port", "0")
    for _ in range(2):
        start("worker", "--no-nanny", "--nthreads", "1")
    try:
        until(lambda: (folder / "address.json").exists() and (folder / "address.json").read_text().endswith("}"))
        yield project.read_json(folder / "address.json")["address"], processes[1:], folder
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_local_workers_share_the_caps_and_their_recording_replays(project, gemini, suite):
    in_flight, peaks, lock = [0], [], threading.Lock()

    def agent(request):
        with lock:
            in_flight[0] += 1
            peaks.append(in_flight[0])
        time.sleep(0.05)
        with lock:
            in_flight[0] -= 1
        return obedient_agent(request)

    gemini.agent = agent
    project.config(
        criteria={FINAL: judged("kind")}, environment_simulation_config=CHANCY, models={"*": {"max_concurrency": 3}}
    )
    spread = substance(project.run("--workers", 2, "--record", "tape.json").expect(1))
    assert max(peaks) <= 3
    assert spread == substance(project.run("--replay", "tape.json").expect(1))


def test_killing_a_worker_changes_no_result_and_no_key_is_sent(project, gemini, suite, cluster):
    address, workers, folder = cluster
    alone = substance(project.run().expect(1))
    project.write("desk/.env", "SHOP_TOKEN=shop-token-0123456789")
    project.write("desk/settings.json", {"token": "shop-token-0123456789"})
    numbers, arrived = count(1), []

    def agent(request):
        if next(numbers) == 12:  # every trial is under way, on one worker or the other
            arrived.extend(path.name for path in folder.rglob("desk/*"))
            workers[0].kill()
        return obedient_agent(request)

    gemini.agent = agent
    del project.env["GOOGLE_API_KEY"]
    result = project.run("--cluster", address, "--workers", 2).expect(1)
    assert substance(result) == alone
    assert "was lost" in (result.run.folder / "log.txt").read_text()
    assert (arrived.count("agent.py"), {".env", "settings.json"} & {*arrived}) == (2, set())


def test_a_tool_that_kills_its_process_ends_the_run_undecided(project):
    project.agent("""
        import os
        def die() -> dict:
            os._exit(1)
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[die])
    """)
    project.cases(script("case", "call die"))
    project.config(checks=[SPEAKS])
    assert "Every worker was lost" in project.run("--workers", 1).expect(3).out


def test_headers_in_a_config_are_never_sent_to_a_cluster(project, gemini):
    project.cases(script("case", "Hello."))
    project.config(criteria={FINAL: judged("kind", judge_model_config={"http_options": {"headers": {"x-key": KEY}}})})
    assert "may hold a key" in project.run("--cluster", gemini.url.replace("http", "tcp")).expect(2).err
