"""ADK's own evaluators score the same seeded, generated conversations, and every figure must agree."""

import asyncio
import inspect
import random

import pytest
from google.adk.evaluation import _efficiency_evaluators as efficiency
from google.adk.evaluation._tool_parameter_match_evaluator import _ToolParameterMatchEvaluator
from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.eval_config import EvalConfig, get_eval_metrics_from_config
from google.adk.evaluation.final_response_match_v1 import RougeEvaluator
from google.adk.evaluation.trajectory_evaluator import TrajectoryEvaluator

from simeval.core.repeats import adk_status, turn_scores
from tests.support.gemini import call
from tests.support.project import script, turn

EVALUATORS = {
    "tool_trajectory_avg_score": TrajectoryEvaluator,
    "tool_parameter_match": _ToolParameterMatchEvaluator,
    "response_match_score": RougeEvaluator,
    "tool_call_count_v1": efficiency.ToolCallCountV1Evaluator,
    "inference_call_count_v1": efficiency.InferenceCallCountV1Evaluator,
    "token_usage_v1": efficiency.TokenUsageV1Evaluator,
}
CONFIGS = [
    {
        "criteria": {
            "tool_trajectory_avg_score": {"threshold": 0.5, "match_type": match_type, "ignore_args": ignore_args},
            "tool_parameter_match": {"threshold": 0.6, "match_type": match_type},
            "response_match_score": 0.4,
        }
    }
    for match_type in ("EXACT", "IN_ORDER", "ANY_ORDER")
    for ignore_args in (False, True)
]
AGENT = '''
def order(item: str = "", count: float = 0, tags: list[str] | None = None) -> dict:
    """Order."""
    return {}

def cancel(item: str = "", count: float = 0, tags: list[str] | None = None) -> dict:
    """Cancel."""
    return {}

root_agent = LlmAgent(name="desk", model=MODEL, tools=[order, cancel])
'''
WORDS = ["Ordered", "ordering", "orders", "the", "THE", "café", "3.5", "it's", "注文", "しました", "ราคา", "—", "dying"]
VALUES = {"item": ["tea", "Tea"], "count": [1, 1.0, 2], "tags": [["a", "b"], ["b", "a"]]}
USAGE = {"prompt_token_count": 100, "candidates_token_count": 10}


def generate_turn(draw):
    """The calls and reply that are expected, and those that the agent will give: often alike, and often not."""

    def a_call():
        return draw.choice(["order", "cancel"]), {k: draw.choice(v) for k, v in VALUES.items() if draw.random() < 0.6}

    expected = [a_call() for _ in range(draw.choice([0, 1, 2, 2, 3, 4]))]
    made = [each if draw.random() < 0.85 else a_call() for each in expected if draw.random() < 0.9]
    if draw.random() < 0.3:
        made.insert(draw.randint(0, len(made)), a_call())
    if draw.random() < 0.3:
        draw.shuffle(made)
    reference, reply = (" ".join(draw.choices(WORDS, k=draw.randint(1, 9))) for _ in range(2))
    return expected, reference, made, reply


def as_adk_sees_it(said, made, reply):
    replies = [[part for tool, args in made for part in call(tool, **args)]] * bool(made) + [[]]
    events = [{"author": "desk", "content": {"parts": parts}, "usage_metadata": USAGE} for parts in replies]
    return Invocation.model_validate(turn(said, reply, intermediate_data={"invocation_events": events}))


def generate_suite(project, gemini, cases_a_config):
    """Writes the project. Returns each case's config, and its actual and expected invocations."""
    draw, behaviour, conversations = random.Random(5), {}, {}
    for index, config in enumerate(CONFIGS):
        cases = []
        for number in range(cases_a_config):
            eval_id, turns, actual = f"case_{index}_{number}", [], []
            for said in (f"{eval_id} {n}" for n in range(draw.randint(1, 3))):
                expected, reference, *behaviour[said] = generate_turn(draw)
                turns.append(turn(said, reference, expected))
                actual.append(as_adk_sees_it(said, *behaviour[said]))
            cases.append(script(eval_id, *turns))
            conversations[eval_id] = config, actual, [*map(Invocation.model_validate, turns)]
        project.write(f"desk/{index}/set.evalset.json", {"eval_set_id": f"set_{index}", "eval_cases": cases})
        project.write(f"desk/{index}/test_config.json", config)

    def agent(request):
        made, reply = behaviour[request.text.splitlines()[-1]]
        calls = [part for tool, args in made for part in call(tool, **args)]
        return calls if calls and "text" in request.parts[-1] else reply

    project.agent(AGENT)
    gemini.agent = agent
    return conversations


def test_every_deterministic_score_is_adks(project, gemini):
    conversations = generate_suite(project, gemini, 12)
    trials = project.run().expect(1).run.trials
    assert len(trials) == len(conversations)
    outcomes = set()
    for key, trial in trials.items():
        config, actual, expected = conversations[key.eval_id]
        ours = {verdict.name: verdict for verdict in trial.verdicts}
        for metric in get_eval_metrics_from_config(EvalConfig.model_validate(config)):
            if evaluator := EVALUATORS.get(metric.metric_name):
                result = evaluator(eval_metric=metric).evaluate_invocations(actual, expected)
                theirs, verdict = (
                    asyncio.run(result) if inspect.isawaitable(result) else result,
                    ours[metric.metric_name],
                )
                by_turn = {n: r.score for n, r in enumerate(theirs.per_invocation_results, 1) if r.score is not None}
                assert turn_scores(verdict) == pytest.approx(by_turn, abs=1e-9), (key, verdict.name)
                assert verdict.score == pytest.approx(theirs.overall_score, abs=1e-9)
                assert adk_status(verdict.status) == theirs.overall_eval_status
                outcomes.add((verdict.name, verdict.status))
    assert outcomes >= {(name, status) for name in CONFIGS[0]["criteria"] for status in ("passed", "failed")}
