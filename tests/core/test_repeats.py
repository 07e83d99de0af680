import itertools
from statistics import fmean

import pytest
from google.adk.evaluation._eval_case_result_multi_run_aggregator import aggregate_eval_case_results
from google.adk.evaluation.eval_config import MultiRunConfig
from google.adk.evaluation.eval_result import EvalCaseResult
from hypothesis import given, settings
from hypothesis import strategies as st

from simeval.core.config.repeats import SCORE_METHODS, Repeats
from simeval.core.repeats import adk_status, combine, turn_scores
from simeval.core.verdict import Finding, Trial, TrialKey, Verdict, meets, overall
from simeval.criteria.user_quality import LEFT_ITS_PLAN
from simeval.reports.statistics import suite_pass_rate
from tests.support.gemini import obedient_agent
from tests.support.project import script, turn

HALF = {"method": "pass_rate", "threshold": 0.5}
CUSTOM = {
    "best": {"code_config": {"name": f"{__name__}.best"}, "uses_scores": True},
    "first": {"code_config": {"name": f"{__name__}.first"}, "uses_scores": False},
}


def best(runs):
    return max((score for run in runs for score in run.invocation_scores), default=None)


def first(runs):
    return next((float(run.status.name == "PASSED") for run in runs if run.status.name != "NOT_EVALUATED"), None)


def scored(name, *scores, lower=False):
    score = sum(scores) / len(scores)
    status = "passed" if meets(score, 0.5, lower) else "failed"
    findings = [Finding(score=each, turn=number) for number, each in enumerate(scores, 1)]
    lower = lower and score != 0.5  # all that a custom metric's verdict can show
    return Verdict(name=name, status=status, score=score, threshold=0.5, findings=findings, lower_is_better=lower)


def ended(stop_reason):
    return trial(status="failed").model_copy(update={"stop_reason": stop_reason})


def undecided(name):
    return Verdict(name=name, status="error", threshold=0.5, findings=[Finding(score=None)])


def trial(*verdicts, status=None):
    status = status or overall(verdict.status for verdict in verdicts)
    return Trial(key=TrialKey("set", "case", 0), status=status, stop_reason="user_finished", verdicts=[*verdicts])


def combined(trials, **rules):
    return combine("set", "case", trials, len(trials), Repeats.model_validate(rules))


def as_adk_result(index, trial):
    def metric(verdict, score):
        status = adk_status(scored("", score, lower=verdict.name == "cost").status)
        return {"metric_name": verdict.name, "threshold": 0.5, "score": score, "eval_status": status}

    turns = zip(*([metric(v, score) for score in turn_scores(v).values()] for v in trial.verdicts), strict=True)
    return EvalCaseResult(
        final_eval_status=adk_status(trial.status if trial.verdicts else "failed"),
        overall_eval_metric_results=[metric(verdict, verdict.score) for verdict in trial.verdicts],
        eval_metric_result_per_invocation=[
            {"actual_invocation": {"user_content": {}}, "eval_metric_results": [*results]} for results in turns
        ],
        session_id="",
        repetition_index=index,
    )


SCORE = st.sampled_from([0, 0.1, 0.25, 0.5, 2 / 3, 0.9, 1])
PLAYED = st.lists(st.tuples(SCORE, SCORE), min_size=1, max_size=3).map(
    lambda turns: trial(scored("quality", *(t[0] for t in turns)), scored("cost", *(t[1] for t in turns), lower=True))
)
COUNT_RULE = st.fixed_dictionaries({"method": st.sampled_from(["pass_rate", "first"]), "threshold": SCORE})
RULE = st.sampled_from([*SCORE_METHODS, "best"]) | COUNT_RULE
K_RULE = st.fixed_dictionaries(
    {"method": st.sampled_from(["pass_at_k", "pass_hat_k"]), "k": st.integers(1, 3)}, optional={"threshold": SCORE}
)
RULES = st.fixed_dictionaries(
    {"custom_methods": st.just(CUSTOM), "cross_run_scoring": RULE, "max_crashed_runs": st.integers(0, 2)},
    optional={
        "cross_run_scoring_by_metric": st.fixed_dictionaries({"cost": RULE}),
        "cross_run_criteria": st.lists(K_RULE | COUNT_RULE, max_size=3),
    },
)


@settings(max_examples=400)
@given(st.lists(PLAYED | PLAYED | st.just(trial(status="error")), min_size=2, max_size=6), RULES)
def test_every_cross_run_figure_is_adks(trials, rules):
    ours = combined(trials, **rules)
    results = [as_adk_result(index, each) for index, each in enumerate(trials)]
    (theirs,) = aggregate_eval_case_results(results, multi_run_config=MultiRunConfig.model_validate(rules))
    figures = [*theirs.metric_methods.values(), *theirs.cross_run_results]
    assert [verdict.score for verdict in ours.verdicts] == pytest.approx([each.value for each in figures], abs=1e-9)
    assert [adk_status(verdict.status) for verdict in ours.verdicts] == [each.status for each in figures]
    if all(verdict.status != "error" for verdict in ours.verdicts):  # ADK passes a case with an undecided figure
        assert (ours.status == "passed") == (theirs.final_eval_status.name == "PASSED")
    else:
        assert ours.status != "passed"


def test_tau_benchs_published_figures():
    """Its GPT-4o airline run: of 50 tasks, 14, 12, 10, 4 and 10 passed 0, 1, 2, 3 and 4 of their 4 trials."""
    rules = [{"method": "pass_hat_k", "k": k} for k in (1, 2, 3, 4)]
    cases = [
        combined([trial(scored("reward", float(n < passes))) for n in range(4)], cross_run_criteria=rules)
        for passes, tasks in enumerate([14, 12, 10, 4, 10])
        for _ in range(tasks)
    ]
    assert [round(fmean(case.verdicts[k].score for case in cases), 3) for k in (1, 2, 3, 4)] == [0.42, 0.273, 0.22, 0.2]
    assert sum(case.flaky for case in cases) == 26
    assert suite_pass_rate(cases).rate == 0.42


def test_an_undecided_criterion_is_not_hidden_by_a_failure_that_is_allowed_for():
    trials = [trial(scored("a", 0), undecided("b")), trial(scored("a", 1), scored("b", 1))]
    assert combined(trials, cross_run_scoring=HALF).status == "error"
    assert combined(trials, cross_run_scoring=HALF, max_crashed_runs=1).status == "passed"


def test_a_user_that_left_its_plan_never_fails_the_agent():
    strayed = trial(scored("user", 0, 0, 0).model_copy(update={"status": "error", "note": LEFT_ITS_PLAN}))
    trials = [strayed, trial(scored("user", 1), scored("a", 1))]
    assert combined(trials).status == "error"
    assert combined(trials, max_crashed_runs=1).status == "passed"
    assert combined([strayed, strayed], max_crashed_runs=2).status == "error"


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ({}, "failed"),
        ({"max_crashed_runs": 1}, "passed"),
        ({"cross_run_scoring": HALF}, "passed"),
        ({"cross_run_scoring": HALF | {"threshold": 0.7}, "max_crashed_runs": 1}, "failed"),
    ],
)
def test_a_trial_that_the_agent_broke_counts_against_it(rules, status):
    assert combined([ended("agent_error"), *[trial(scored("a", 1))] * 2], **rules).status == status


@pytest.mark.parametrize("reason", ["turn_limit", "agent_timeout"])
def test_allowing_for_crashes_excuses_no_other_failure(reason):
    assert combined([ended(reason), trial(scored("a", 1))], max_crashed_runs=1).status == "failed"


def test_a_trial_that_was_never_judged_keeps_its_case_from_passing():
    assert combined([trial(scored("a", 1)), trial(status="unscored")]).status == "error"


def test_a_criterion_that_failed_in_every_trial_fails_whatever_its_turns_scored():
    worst_turn = scored("a", 0, 1, 1).model_copy(update={"score": 0, "status": "failed"})
    assert combined([trial(worst_turn)] * 2).status == "failed"


def test_a_worst_case_is_not_diluted_by_the_turns_of_other_trials():
    def longest(*seconds):
        verdict = scored("dead air", *seconds, lower=True)
        status = "passed" if max(seconds) <= 0.5 else "failed"
        return trial(verdict.model_copy(update={"score": max(seconds), "status": status, "is_mean": False}))

    (verdict,) = combined([longest(0, 0, 2), longest(0, 0, 0.25)]).verdicts
    assert (verdict.score, verdict.status) == (1.125, "failed")


def test_repeats_on_the_command_line_mark_a_flaky_case(project, gemini):
    count = itertools.count()
    gemini.agent = lambda request: "Pardon?" if "Flaky" in request.text and next(count) < 1 else obedient_agent(request)
    project.cases(*(script(word.lower(), turn(word, f"You said: {word}")) for word in ("Flaky", "Steady")))
    project.write("desk/methods.py", "def broken(runs): return 'high'")
    repeats = {"num_runs": 2, "cross_run_scoring": HALF, "cross_run_criteria": [{"method": "pass_hat_k", "k": 2}]}
    project.config(criteria={"response_match_score": 1}, multi_run_config=repeats)
    result = project.run("--num_runs", 4).expect(0)
    assert [(case.flaky, case.verdicts[0].score, case.verdicts[-1].score) for case in result.run.cases] == [
        (True, 0.75, 0.5),
        (False, 1, 1),
    ]
    assert "88% of decided trials passed (95% interval" in result.out

    methods = {"mine": {"code_config": {"name": "methods.broken"}, "uses_scores": True}}
    project.config(
        criteria={"response_match_score": 1}, multi_run_config={"cross_run_scoring": "mine", "custom_methods": methods}
    )
    assert "returned 'high', not a number" in project.run("--num_runs", 2).expect(3).out
