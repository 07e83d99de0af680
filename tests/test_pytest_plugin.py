import os
import subprocess
import sys
import threading
from multiprocessing import get_context

import pytest
from junitparser import JUnitXml

from tests.support.gemini import error, obedient_agent
from tests.support.project import SPEAKS, script, turn


def pytest_in(folder, environment, arguments):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    pytest.main(arguments)


def run_pytest(project, *arguments, fresh=False):
    """Each test's kind of result and text. Unless `fresh`, pytest's process has imported ADK already."""
    arguments = ["-p", "simeval", "--junitxml=out.xml", *arguments]
    environment = project.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    if fresh:
        subprocess.run([sys.executable, "-m", "pytest", *arguments], cwd=project.folder, env=environment, timeout=200)
    else:
        process = get_context("forkserver").Process(target=pytest_in, args=(project.folder, environment, arguments))
        process.start()
        process.join()
    tests = [test for suite in JUnitXml.fromfile(str(project.folder / "out.xml")) for test in suite]
    return {test.name: next(((type(r).__name__, r.text) for r in test.result), "passed") for test in tests}


def test_selected_cases_are_played_together_and_fail_with_the_command_lines_text(project, gemini):
    together = threading.Barrier(3, timeout=20)

    def agent(request):
        together.wait()
        return error(400, "Bad request.", "INVALID_ARGUMENT") if "Break" in request.text else obedient_agent(request)

    gemini.agent = agent
    project.cases(
        script("passes", turn("Hello.", "You said: Hello.")),
        script("fails, a: b", turn("Hello.", "Something else entirely")),
        script("undecided", "Break."),
        script("left_out", "Never."),
        script("skipped", "Never."),
    )
    project.write(
        "conftest.py",
        """
        def pytest_itemcollected(item):
            if item.name == "skipped":
                item.add_marker("skip")
        """,
    )
    results = run_pytest(project, "desk/main.evalset.json", "-k", "not left_out")
    assert {name: result if result == "passed" else result[0] for name, result in results.items()} == {
        "passes": "passed",
        "fails, a: b": "Failure",
        "undecided": "Error",
        "skipped": "Skipped",
    }
    assert (len(gemini.requests), len(project.runs)) == (3, 1)
    gemini.agent = obedient_agent
    assert results["fails, a: b"][1] in project.run("main:fails, a: b").expect(1).out


def test_xdist_workers_share_one_run_set_up_in_the_ini_file(project, gemini):
    project.write("evals/main.test.json", {"eval_cases": [script(f"case_{n}", "Hello.") for n in range(4)]})
    project.write("config.json", {"checks": [SPEAKS]})
    ini = "[pytest]\nsimeval = true\nsimeval_agent = desk\nsimeval_config = config.json\nsimeval_num_runs = 5"
    project.write("pytest.ini", ini)
    assert [*run_pytest(project, "-p", "xdist", "-n", "2", "--simeval-num-runs=2").values()] == ["passed"] * 4
    assert (len(gemini.requests), len(project.runs)) == (8, 1)


def test_bad_input_is_an_error_with_its_diagnostic_and_costs_nothing(project, gemini):
    project.cases(script("first", "Hello."), script("second", "Hello."))
    project.config(criteria={"response_match": 1})
    project.write("desk/broken.evalset.json", '{"eval_cases": [],}')
    results = run_pytest(project, "--simeval", "--continue-on-collection-errors")
    assert [kind for kind, _ in results.values()] == ["Error"] * 3
    assert "desk/broken.evalset.json:1  error  JSON allows no comma" in results["desk.broken.evalset.json"][1]
    assert "desk/test_config.json:3  error  criteria.response_match: Unknown criterion." in results["first"][1]
    assert not gemini.requests


def test_unless_asked_it_collects_nothing_and_imports_nothing(project):
    project.cases(script("case", "Hello."))
    project.write(
        "test_theirs.py",
        """
        import sys

        def test_imports():
            loaded = {name for name in sys.modules if name.startswith(("simeval", "google.adk", "pydantic"))}
            assert loaded == {"simeval", "simeval.pytest_plugin"}
        """,
    )
    assert run_pytest(project, fresh=True) == {"test_imports": "passed"}
