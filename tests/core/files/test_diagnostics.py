"""Each mistake gets the same diagnostic from `validate-config` and from `run`, before any model is called."""

import json
import re

import pytest

from tests.support.gemini import Gemini
from tests.support.project import (
    FINAL,
    SPEAKS,
    TOOL_USE,
    Project,
    environment,
    judged,
    rubric,
    scenario,
    script,
    simulate,
    turn,
)

GOOD = {"response_match_score": 0.5}
CASE = script("case", turn("Hello.", "Hello."))
ANSWER = {"injected_response": {}}
USER, TOOLS, REPEATS = "user_simulator_config", "environment_simulation_config", "multi_run_config"
METRIC = {"code_config": {"name": "json.dumps"}}
RANGE = {"metric_name": "mine", "metric_value_info": {"interval": {"min_value": 0, "max_value": 10}}}


def in_config(path, says, *, cases=(CASE,), severity="error", **config):
    return {"criteria": GOOD} | config, [*cases], ("test_config.json", severity, path, says)


def in_case(path, says, *cases, severity="error", **config):
    return {"criteria": GOOD} | config, [*cases], ("set.evalset.json", severity, f"eval_cases{path}", says)


def bad_turn(**keys):
    return script("case", turn("Hello.", "Hello.") | keys)


MISTAKES = {
    "unknown key": in_config("paralelism", 'Did you mean "parallelism"?', paralelism=2),
    "unknown criterion beside a good one": in_config(
        "criteria.tool_trajectory_avg", '"tool_trajectory_avg_score"?', criteria=GOOD | {"tool_trajectory_avg": 1}
    ),
    "unknown option, in camelCase": in_config(
        f"criteria.{FINAL}.judgeModelOptions.numSample",
        '"num_samples"?',
        criteria={FINAL: {"threshold": 1, "rubrics": [rubric("a")], "judgeModelOptions": {"numSample": 1}}},
    ),
    "unknown key in a model's config": in_config(
        f"{USER}.model_configuration.temprature",
        '"temperature"?',
        user_simulator_config={"type": "llm_backed", "model_configuration": {"temprature": 0}},
    ),
    "key in two spellings": in_config(
        "trial_timeout_seconds", "two spellings", trialTimeoutSeconds=1, trial_timeout_seconds=2
    ),
    "threshold too high": in_config(
        "criteria.response_match_score.threshold", "Use 1 or less.", criteria={"response_match_score": 80}
    ),
    "threshold below its own range": in_config(
        "criteria.response_evaluation_score.threshold", "Use 1 or more.", criteria={"response_evaluation_score": 0.7}
    ),
    "threshold outside a custom metric's range": in_config(
        "criteria.mine.threshold",
        "from 0 to 10",
        criteria={"mine": 11},
        custom_metrics={"mine": METRIC | {"metric_info": RANGE}},
    ),
    "threshold that is true": in_config(
        "criteria.response_match_score.threshold", "number", criteria={"response_match_score": True}
    ),
    "threshold on a measure": in_config("criteria.token_usage_v1", '{"max"', criteria=GOOD | {"token_usage_v1": 900}),
    "unknown match type": in_config(
        "criteria.tool_trajectory_avg_score.match_type",
        '"IN_ORDER"?',
        criteria={"tool_trajectory_avg_score": {"threshold": 1, "match_type": "INORDER"}},
    ),
    "no criteria": in_config("criteria", "--no-score", criteria={}),
    "criterion for no case": in_config(
        "criteria.tool_parameter_match",
        "no selected case",
        criteria=GOOD | {"tool_parameter_match": 1},
        severity="warning",
    ),
    "no rubrics": in_config(f"criteria.{FINAL}", "has no rubrics", criteria=GOOD | {FINAL: judged()}),
    "repeated rubric": in_config(
        f"criteria.{FINAL}.rubrics[1].rubric_id", "listed twice", criteria={FINAL: judged("a", "a")}
    ),
    "unused custom metric": in_config(
        "custom_metrics.mine", "never used", custom_metrics={"mine": METRIC}, severity="warning"
    ),
    "missing custom function": in_config(
        "custom_metrics.mine.code_config.name",
        "Can't import",
        criteria={"mine": 1},
        custom_metrics={"mine": {"code_config": {"name": "nowhere.score"}}},
    ),
    "audio without a type": in_config(
        f"{USER}.audio_model", 'Add "type": "llm_audio".', user_simulator_config={"audio_model": "cloud_tts"}
    ),
    "audio under llm_backed": in_config(
        f"{USER}.audioModel",
        'Add "type": "llm_audio".',
        user_simulator_config={"type": "llm_backed", "audioModel": "cloud_tts"},
    ),
    "no type": in_config(USER, '"llm_backed"', user_simulator_config={"model": "gemini-2.5-pro"}, severity="warning"),
    "unknown type": in_config(f"{USER}.type", '"llm_backed"?', user_simulator_config={"type": "llm-backed"}),
    "no turn limit": in_config(
        f"{USER}.max_allowed_invocations",
        "trial_timeout_seconds",
        user_simulator_config={"type": "llm_backed", "max_allowed_invocations": -1},
        severity="warning",
    ),
    "use_live": in_config("use_live", '"live_model_config": {}', use_live=True),
    "unknown judge": in_config(
        f"criteria.{FINAL}.judge_model_options.judge_model",
        "No installed provider",
        criteria={FINAL: judged("a", judge_model="gemeni-pro")},
    ),
    "misspelled tool": in_config(
        f"{TOOLS}.tool_simulation_configs[0].tool_name",
        '"book"?',
        environment_simulation_config=environment(simulate("bok", ANSWER)),
    ),
    "tool that may go unanswered": in_config(
        f"{TOOLS}.tool_simulation_configs[0]",
        "fallback",
        environment_simulation_config=environment(simulate("book", ANSWER | {"match_args": {"day": "x"}})),
        severity="warning",
    ),
    "count rule without a threshold": in_config(
        f"{REPEATS}.cross_run_scoring", "threshold", multi_run_config={"cross_run_scoring": "pass_rate"}
    ),
    "typo in a count rule": in_config(
        f"{REPEATS}.cross_run_scoring.tresh",
        "Unknown key",
        multi_run_config={"cross_run_scoring": {"method": "pass_rate", "threshold": 1, "tresh": 1}},
    ),
    "k over the number of runs": in_config(
        f"{REPEATS}.cross_run_criteria[0].k",
        "raise num_runs",
        multi_run_config={"num_runs": 2, "cross_run_criteria": [{"method": "pass_at_k", "k": 3}]},
    ),
    "rule for no criterion": in_config(
        f"{REPEATS}.cross_run_scoring_by_metric.response_match",
        '"response_match_score"?',
        multi_run_config={"cross_run_scoring_by_metric": {"response_match": "min_over_runs"}},
    ),
    "no cases": ({"criteria": GOOD}, [], ("set.evalset.json", "error", "", "no cases")),
    "repeated case": in_case("[1].eval_id", "already called", CASE, CASE),
    "case_id for eval_id": in_case("[0].case_id", '"eval_id"', {"case_id": "a", "conversation": CASE["conversation"]}),
    "id that is a number": in_case("[0].eval_id", "Put it in quotes.", CASE | {"eval_id": 7}),
    "near miss of a case's key": in_case(
        "[0].final_sesion_state", '"final_session_state"?', CASE | {"final_sesion_state": {}}
    ),
    "near miss in a session": in_case(
        "[0].session_input.stat", '"state"?', CASE | {"session_input": {"app_name": "a", "user_id": "u", "stat": {}}}
    ),
    "config's key on a case": in_case("[0].criteria", "Move it to the config.", CASE | {"criteria": {}}),
    "unknown key in a turn": in_case(
        "[0].conversation[0].final_responce", '"final_response"?', bad_turn(final_responce={})
    ),
    "strings in tool_uses": in_case(
        "[0].conversation[0].intermediate_data.tool_uses[0]",
        "name",
        bad_turn(intermediate_data={"tool_uses": ["book"]}),
    ),
    "script and scenario": in_case("[0]", "exactly one", CASE | scenario("case")),
    "unknown persona": in_case("[0].conversation_scenario.user_persona", '"NOVICE"?', scenario("a", persona="novice")),
    "case that nothing checks": in_case("[1]", "would check b", CASE, scenario("b")),
    "rubric with only an id": in_case(
        "[0].rubrics[0].rubric_content", "required", CASE | {"rubrics": [{"rubric_id": "a"}]}
    ),
    "untyped rubric, no criterion": in_case("[0].rubrics[0]", "no rubric criterion", CASE | {"rubrics": [rubric("a")]}),
    "untyped turn rubric, two criteria": in_case(
        "[0].conversation[0].rubrics[0]",
        'Set "type"',
        bad_turn(rubrics=[rubric("c")]),
        criteria={FINAL: judged("a"), TOOL_USE: judged("b")},
    ),
    "unknown rubric type": in_case(
        "[0].rubrics[0].type", '"TOOL_USE_QUALITY"?', CASE | {"rubrics": [rubric("a", type="TOOL_USE")]}
    ),
    "typed rubric, no criterion": in_case(
        "[0].rubrics[0].type", TOOL_USE, CASE | {"rubrics": [rubric("a", type="TOOL_USE_QUALITY")]}, severity="warning"
    ),
    "case rubric with a config rubric's id": in_case(
        "[0].rubrics[0].rubric_id", "its own id", CASE | {"rubrics": [rubric("a")]}, criteria={FINAL: judged("a")}
    ),
}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """What both commands say about a project that has every mistake, each in a folder of its own."""
    gemini = Gemini()
    project = Project(tmp_path_factory.mktemp("mistakes"), gemini)
    configs, evalsets = [], []
    for index, (config, cases, _) in enumerate(MISTAKES.values()):
        project.write(f"m{index}/test_config.json", config)
        project.write(f"m{index}/set.evalset.json", {"eval_set_id": f"m{index}", "eval_cases": cases})
        configs.append(f"m{index}/test_config.json")
        evalsets.append(f"m{index}/set.evalset.json")
    validated = project.simeval("validate-config", *evalsets, *configs, "--agent", "desk", "--format", "json").expect(2)
    ran = project.run(*evalsets).expect(2)
    gemini.close()
    assert not gemini.requests
    assert not project.runs
    return project, json.loads(validated.out)["diagnostics"], " ".join(ran.err.split())


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_reported_with_its_line_path_and_fix(reported, mistake):
    project, diagnostics, from_run = reported
    folder = f"m{[*MISTAKES].index(mistake)}/"
    file, severity, path, says = MISTAKES[mistake][2]
    found, *others = sorted(
        (each for each in diagnostics if each["file"].startswith(folder)),
        key=lambda each: each["file"] != folder + file,
    )
    assert (found["file"], found["severity"], found["path"]) == (folder + file, severity, path)
    assert says in f"{found['problem']} {found['fix']}"
    assert found["fix"]
    assert not others or mistake == "no criteria"
    line = (project.folder / found["file"]).read_text().splitlines()[found["line"] - 1]
    if (key := re.search(r"\w+$", path.removesuffix(".threshold"))) and "required" not in found["problem"]:
        assert f'"{key[0]}":' in line
    assert (
        f"{found['file']}:{found['line']} {severity} {path}{': ' * bool(path)}{found['problem']} {found['fix']}"
        in from_run
    )


def test_all_of_a_files_problems_are_reported_at_once(project):
    project.write(
        "config.yaml",
        """\
        criteria:
          response_match_scor: 0.8
          tool_trajectory_avg_score: {threshold: 2, ignore_arg: true}
        userSimulatorConfig:
          audio_model: cloud_tts
        parallelism: 4
        parallelism: 0
        """,
    )
    assert " ".join(project.simeval("validate-config", "config.yaml").expect(2).out.split()) == (
        'config.yaml:2 error criteria.response_match_scor: Unknown criterion. Did you mean "response_match_score"? '
        "config.yaml:3 error criteria.tool_trajectory_avg_score.threshold: "
        "Input should be less than or equal to 1, not 2. Use 1 or less. "
        'config.yaml:3 error criteria.tool_trajectory_avg_score.ignore_arg: Unknown key. Did you mean "ignore_args"? '
        "config.yaml:5 error user_simulator_config.audio_model: "
        'This is set but there is no type, so the user would not speak. Add "type": "llm_audio". '
        "config.yaml:7 error parallelism: This key is also written on line 6, and only one value can count. "
        "Remove one of them. "
        "config.yaml:7 error parallelism: Input should be greater than 0, not 0. Use more than 0. "
        "6 errors, 0 warnings"
    )


def test_a_scenario_with_no_config_is_a_warning_until_it_is_strict_or_run(project):
    project.cases(scenario("chat"))
    assert "0 errors, 1 warning" in project.simeval("validate-config", "desk/main.evalset.json").expect(0).out
    strict = project.simeval("validate-config", "--strict", "--format", "github", "desk/main.evalset.json").expect(2)
    assert strict.out.startswith("::warning file=desk/main.evalset.json,line=4::eval_cases[0]: The default criteria")
    assert "error  eval_cases[0]: The default criteria can't score" in project.run().expect(2).err


def test_files_are_told_apart_by_content_and_checked_together_with_no_key(project):
    del project.env["GOOGLE_API_KEY"]
    project.write("a.json", {"evalCases": [scenario("chat")], "notes": "kept"})
    project.write("b.json", {"$schema": "s.json", "_why": "", "criteria": {"_off": 0, FINAL: judged("a") | {"_": 1}}})
    project.simeval("validate-config", "--strict", "--agent", "desk", "a.json", "b.json").expect(0)


def test_names_on_the_command_line_are_checked_too(project, gemini):
    project.cases(script("refund", "Hello."), script("b", "Hello."))
    err = (
        project.run(
            "desk/main.evalset.json:b,refnd", "mian", "--config_file_path", "none.json", "--enable_features", "NOPE"
        )
        .expect(2)
        .err
    )
    for words in (
        'Did you mean "refund"?',
        'Did you mean "main"?',
        "none.json  error  Can't read",
        'no feature "NOPE"',
    ):
        assert words in err
    assert not gemini.requests


def test_missing_credentials_and_a_live_model_without_its_config_are_reported_together(project):
    del project.env["GOOGLE_API_KEY"]
    project.agent('root_agent = LlmAgent(name="desk", model="gemini-live-2.5-flash-native-audio")')
    project.cases(script("case", "Hello."))
    project.config(checks=[SPEAKS], criteria={FINAL: judged("a")})
    err = project.run().expect(2).err
    assert 'Add "live_model_config": {}' in err
    assert "gemini-2.5-flash needs credentials" in err


def test_each_evalset_takes_the_config_beside_it(project):
    for name in ("a", "b"):
        project.write(f"desk/{name}.test.json", {"eval_cases": [script(name, turn("Hello.", "Unlike the reply"))]})
    project.config(checks=[SPEAKS])
    project.write("desk/other/c.evalset.yaml", json.dumps({"eval_cases": [script("c", "Hello.")]}))
    project.write("desk/other/test_config.yaml", "checks: [{id: silent, step: {says: .}, times: 0}]")
    result = project.run("desk/a.test.json", "desk/b.test.json", "c").expect(1)
    assert result.statuses == {"a": "passed", "b": "passed", "c": "failed"}
    assert "desk/test_config.json, desk/other/test_config.yaml" in result.out


def test_an_untyped_rubric_joins_the_only_rubric_criterion(project, gemini):
    project.cases(script("case", turn("One."), turn("Two.", rubrics=[rubric("second")]), rubrics=[rubric("every")]))
    project.config(criteria={FINAL: judged()})
    findings = project.run().expect(0).verdict(FINAL).findings
    assert [(each.turn, each.subject) for each in findings] == [(1, "every"), (2, "every"), (2, "second")]
