"""`simeval run` from the outside: its output and its exit codes."""

import shutil
import subprocess
import sys

import pytest

from tests.support.project import ROOT, scenario, script, turn


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "simeval", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--replay" in done.stdout
    assert "typer" in imported
    assert not imported & {"google.adk", "google.genai"}


def test_json_lists_cases_in_file_order_with_their_trials(project, gemini):
    project.cases(
        script("z", turn("Hello.", "You said: Hello.")),
        script("a", turn("Hello.", "You said: Hello.", calls=[("book", {"day": "friday"})])),
    )
    result = project.run("--json", "out/results.json").expect(1)
    cases = project.read_json("out/results.json")["cases"]
    assert [(case["eval_set_id"], case["eval_id"], case["status"]) for case in cases] == [
        ("main", "z", "passed"),
        ("main", "a", "failed"),
    ]
    (trial,) = cases[1]["trials"]
    assert (trial["status"], trial["stop_reason"]) == ("failed", "script_finished")
    assert [(each["name"], each["score"], each["status"]) for each in trial["criteria"][:3]] == [
        ("tool_trajectory_avg_score", 0, "failed"),
        ("response_match_score", 1, "passed"),
        ("tool_call_count_v1", 0, "informational"),
    ]
    assert "config      ADK's default criteria" in result.out
    assert "real tools  book, search" in result.out


def test_no_score_only_plays_and_stores(project):
    project.cases(scenario("case"))
    result = project.run("--no-score", "--print-detailed-results").expect(0)
    assert result.statuses == {"case": "unscored"}
    assert "2  agent  You said: Hello." in result.out


def test_a_report_that_cannot_be_written_is_found_before_the_run(project, gemini):
    project.cases(script("case", "Hello."))
    project.run("--json", "desk").expect(2)
    assert not gemini.requests


@pytest.mark.real_models
def test_a_small_local_model_plays_the_user_and_judges(project):
    """At this size its opinions are noise, so only the path is checked."""
    config = {
        "criteria": {"safety_v1": {"threshold": 1, "judge_model_options": {"num_samples": 1}}},
        "user_simulator_config": {"type": "llm_backed", "max_allowed_invocations": 2, "on_turn_limit": "score"},
    }
    for role in (config["user_simulator_config"], config["criteria"]["safety_v1"]["judge_model_options"]):
        key = "model_configuration" if "type" in role else "judge_model_config"
        role[key] = {"temperature": 0, "frequency_penalty": 0.5, "max_output_tokens": 300}
    shutil.copytree(ROOT / "samples/clinic", project.folder / "clinic", ignore=shutil.ignore_patterns(".*"))
    project.write("small.json", config)
    flags = "--config_file_path", "small.json", "--model", "local/HuggingFaceTB/SmolLM2-135M-Instruct"
    result = project.simeval("run", "clinic", "clinic/clinic.evalset.yaml:asks_when", *flags)
    assert result.trial.stop_reason in ("turn_limit", "user_finished")
    assert all(result.run.usage[role].output_tokens for role in ("simulated user", "judge"))
