import subprocess
import sys

import pytest

from tests.support.project import script

BOOKS = {"id": "books", "step": {"tool": "book"}}


@pytest.fixture
def ran(project):
    project.cases(script("books", 'call book {"day": "friday"}'), script("chats", "Nice weather."))
    project.config(checks=[BOOKS])
    return project.run("--num_runs", 2, "--junit", "first.xml").expect(1)


def test_a_stored_run_is_printed_and_reported_as_when_it_ended(project, gemini, ran):
    asked = len(gemini.requests)
    shown = project.simeval("show", "--junit", "again.xml").expect(0)

    assert ran.out.endswith(shown.out[shown.out.index("\nFAIL") :])
    assert (project.folder / "again.xml").read_text() == (project.folder / "first.xml").read_text()
    assert "friday" not in shown.out
    assert "friday" in project.simeval("show", ran.run.id, "--detailed").expect(0).out
    assert len(gemini.requests) == asked


def test_a_case_or_one_trial_of_it_is_printed_in_full(project, ran):
    case = project.simeval("show", "latest", "books").expect(0).out
    trial = project.simeval("show", ran.run.folder, "main:books#2").expect(0).out

    assert (case.count('book(day="friday")'), trial.count('book(day="friday")')) == (2, 1)
    assert "main:books#2" in trial
    assert "weather" not in case


def test_a_wrong_name_gets_the_fix(project, ran):
    assert 'Did you mean "books"?' in project.simeval("show", "latest", "boks").expect(2).err
    assert "has no trial 3" in project.simeval("show", "latest", "books#3").expect(2).err
    assert "is not a stored run" in project.simeval("show", "nothing").expect(2).err


def test_the_stored_runs_are_listed_even_if_one_is_damaged(project, ran):
    project.write(".simeval/runs/0-damaged/run.json", "{")
    _, damaged, listed = project.simeval("show", "--list").expect(0).out.splitlines()

    assert damaged.split() == ["0-damaged", "unreadable"]
    assert listed.split() == [ran.run.id, "desk", "run", "2", "1", "1"]


@pytest.mark.parametrize("arguments", ["show --junit a --csv b --markdown c --json d", "compare latest latest"])
def test_reading_runs_does_not_import_adk(project, ran, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "simeval", *arguments.split()]
    env = project.env | {"GITHUB_ACTIONS": "true"}
    imports = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True, check=True).stderr

    assert "simeval.reports.terminal" in imports
    assert "google.adk" not in imports
    assert "google.genai" not in imports
