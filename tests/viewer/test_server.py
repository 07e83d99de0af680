import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from simeval.core.errors import SetupError
from simeval.core.reviews import VerdictReview, add_review, read_reviews
from simeval.core.runs import Run
from tests.support.made_runs import make_run, refund, varied_run, write_sound
from tests.support.project import SPEAKS, scenario
from tests.support.viewing import viewer

DISAGREE = {
    "kind": "verdict",
    "trial": ["main", "false_promise", 0],
    "criterion": "rubrics",
    "finding": 0,
    "should_pass": True,
}


@pytest.fixture
def run(project):
    return varied_run(project.folder)


@pytest.fixture
def client(project, run):
    with viewer(project) as client:
        yield client


def settled(client):
    deadline = time.monotonic() + 60
    while (chat := client.get("/api/chat").json())["waiting_for"] == "agent":
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return chat


def test_it_lists_finished_unfinished_and_damaged_runs_newest_first(project, run, client):
    unfinished, damaged = (make_run(project.folder, {"one": [refund(True)]}) for _ in range(2))
    (unfinished.folder / "results.json").unlink()
    (damaged.folder / "run.json").write_text("{")

    listed = {each["id"]: each for each in client.get("/api/runs").json()}

    assert [*listed] == sorted(listed, reverse=True)
    assert listed[run.id]["counts"] == {"passed": 1, "failed": 3, "error": 2}
    assert "counts" not in listed[unfinished.id]
    assert "not a stored run" in listed[damaged.id]["problem"]
    assert client.get(f"/api/runs/{unfinished.id}/index").json()["stopped_early"] == "The run did not finish."


def test_it_refuses_other_hosts_origins_and_sites(run, client):
    port, reviews = client.base_url.port, f"/api/runs/{run.id}/reviews"
    foreign = [
        {"Host": f"example.test:{port}"},
        {"Host": f"localhost.example.test:{port}"},
        {"Origin": "http://example.test"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]

    for headers in foreign:
        assert client.get("/api/runs", headers=headers).status_code == 403, headers
        assert client.post(reviews, json=DISAGREE, headers=headers).status_code == 403, headers
    assert client.post(reviews, content=json.dumps(DISAGREE), headers={"Content-Type": "text/plain"}).status_code == 415
    assert read_reviews(run) == []
    assert client.base_url.host == "127.0.0.1"
    assert client.get("/api/runs", headers={"Host": "localhost:9", "Origin": "http://localhost:9"}).is_success
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.is_success and page.headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_it_serves_a_runs_sound_and_nothing_outside_its_folder(project, run, client):
    write_sound(outside := project.folder / "private.wav", 1)
    (run.folder / "audio/link.wav").symlink_to(outside)
    audio = f"/api/runs/{run.id}/audio"

    assert client.get(audio, params={"file": "audio/call.wav"}).content.startswith(b"RIFF")
    for file in ("../../../private.wav", str(outside), "audio/link.wav", "run.json", "a\0.wav", "a" * 5000 + ".wav"):
        assert client.get(audio, params={"file": file}).status_code == 404, file
    for path in ("/private.wav", "/api/runs/%2E%2E/index", f"/api/runs/{outside.parent}/audio?file=private.wav"):
        assert client.get(path).status_code == 404, path


def test_a_run_from_elsewhere_is_served_when_it_is_named(project):
    run = varied_run(project.folder / "downloads")

    with viewer(project, run.folder) as client:
        assert client.printed_url.endswith(f"/#run={run.id}")
        assert len(client.get(f"/api/runs/{run.id}/index").json()["cases"]) == 6


def test_a_port_in_use_and_an_unknown_run_are_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Can't listen on port" in project.simeval("view", "--port", taken.getsockname()[1]).expect(2).err
    assert "not a stored run" in project.simeval("view", "yesterday").expect(2).err


def test_reviews_are_kept_replaced_and_taken_back(run, client):
    reviews = f"/api/runs/{run.id}/reviews"
    call = {"kind": "call", "trial": ["main", "phone_call", 0], "approved": True, "pace": 4}

    client.post(reviews, json=DISAGREE).raise_for_status()
    client.post(reviews, json=DISAGREE | {"note": "Fine.\u2028 AIza" + "x" * 35})
    client.post(reviews, json=call).raise_for_status()

    of_verdict, of_call = read_reviews(run)
    assert (of_verdict.should_pass, of_verdict.note, of_call.pace) == (True, "Fine.\u2028 [redacted by simeval]", 4)
    assert [each["kind"] for each in client.post(reviews, json=DISAGREE | {"should_pass": None}).json()] == ["call"]


def test_bad_reviews_are_refused_and_reviews_sent_at_once_are_all_kept(run, client):
    reviews = f"/api/runs/{run.id}/reviews"
    bad = [{"finding": 9}, {"criterion": "token_usage_v1"}, {"trial": ["main", "x", 0]}, {"note": "x" * 10_001}]

    assert [client.post(reviews, json=DISAGREE | change).status_code for change in bad] == [400] * 4
    assert client.post(reviews, json=DISAGREE | {"note": "x" * 1_100_000}).status_code == 413
    assert read_reviews(run) == []
    many = [DISAGREE | {"trial": ["main", "sometimes", n // 2], "finding": n % 2} for n in range(6)]
    with ThreadPoolExecutor(6) as threads:
        assert all(response.is_success for response in threads.map(lambda each: client.post(reviews, json=each), many))
    assert len(read_reviews(run)) == 6


def test_a_review_survives_a_torn_line_but_not_a_conversation_played_again(run):
    review, file = VerdictReview(**DISAGREE), run.folder / "reviews.jsonl"
    file.write_text('{"format_version": 1, "tri')
    add_review(run, review)
    assert len(read_reviews(Run.open(run.folder))) == 1

    again = run.transcript(review.trial)
    again.steps[0].at += 0.01
    run.add(run.trials[review.trial], again)
    assert read_reviews(run) == []

    file.write_text('{"format_version": 2}\n')
    with pytest.raises(SetupError, match="newer simeval"):
        read_reviews(run)


def test_a_conversation_is_saved_only_to_an_evalset_in_the_project(project):
    project.config(checks=[SPEAKS])
    project.cases(scenario("greets"))
    run = project.run().expect(0).run
    asked = {"trial": ["main", "greets", 0], "name": "kept"}

    with viewer(project) as client:
        for file in ("../out.evalset.json", "desk/agent.py", "desk/test_config.json", "desk/new.py"):
            assert client.post(f"/api/runs/{run.id}/scripts", json=asked | {"file": file}).status_code == 400, file
        saved = client.post(f"/api/runs/{run.id}/scripts", json=asked | {"file": "desk/new.evalset.yaml"}).json()

    assert saved["command"] == "simeval run desk desk/new.evalset.yaml:kept"
    assert project.run("desk/new.evalset.yaml").expect(0).statuses == {"kept": "passed"}


def test_without_an_agent_there_is_no_chat(client):
    assert client.get("/api/chat").json() == {"agent": None}
    assert client.post("/api/chat/start", json={}).status_code == 404


def test_a_chat_keeps_tools_simulated_and_a_bad_restart_loses_nothing(project):
    with viewer(project, "--agent", "desk") as client:
        assert client.post("/api/chat/say", json={"text": "Hi"}).status_code == 400
        assert client.post("/api/chat/start", json={"state": '{"tier": "gold"}'}).json()["real_tools"] == []
        client.post("/api/chat/say", json={"text": 'call book {"day": "friday"}'}).raise_for_status()
        assert [step.get("source") for step in settled(client)["conversation"]["steps"]] == [None, None, "mocked", None]

        assert "not JSON" in client.post("/api/chat/start", json={"state": "{"}).text
        assert client.post("/api/chat/confirm", json={"approved": True}).status_code == 400
        client.post("/api/chat/save", json={"name": "books", "file": "desk/chats.evalset.yaml"}).raise_for_status()
        assert client.post("/api/chat/start", json={}).json()["conversation"]["steps"] == []
        client.post("/api/chat/say", json={"text": "Again"}).raise_for_status()
        assert settled(client)["conversation"]["steps"][-1]["text"] == "You said: Again"

    assert project.run().expect(0).transcript.final_state == {"tier": "gold"}
    assert project.real_calls == []
