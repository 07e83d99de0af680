"""Evaluators that were written for ADK: the user's own functions, and ADK's clients of Vertex AI."""

from importlib.util import find_spec

import pytest

from tests.support.project import DEFAULT_AGENT, SPEAKS, scenario, script, turn

METRICS = """
import asyncio, sys
from google.adk.evaluation.eval_case import get_all_tool_calls_with_responses, get_all_usage_metadata
from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult

def result(score, passed, actual):
    status = EvalStatus.PASSED if passed else EvalStatus.FAILED
    turns = [PerInvocationResult(actual_invocation=each, score=score, eval_status=status) for each in actual]
    return EvaluationResult(overall_score=score, overall_eval_status=status, per_invocation_results=turns)

def sees_all(eval_metric, actual, expected, scenario):
    (turn,) = actual
    ((call, answer),) = get_all_tool_calls_with_responses(turn.intermediate_data)
    assert (eval_metric.metric_name, eval_metric.criterion.unit) == ("sees_all", "kg")
    assert (call.name, answer.response, turn.user_content.parts[0].text) == ("search", {"found": ""}, "call search")
    assert turn.final_response.parts[0].text.startswith("Result")
    assert turn.app_details.get_developer_instructions("desk") == "Help the user."
    assert scenario.conversation_plan if scenario else expected.pop().final_response.parts[0].text == "Found."
    return result(3, True, actual)

async def prompt_tokens(eval_metric, actual, expected, scenario):
    await asyncio.sleep(0)
    tokens = sum(usage.prompt_token_count for usage in get_all_usage_metadata(actual[0]))
    return result(tokens, tokens <= eval_metric.criterion.threshold, actual)

def raises(*_): raise KeyError("price")
def exits(*_): sys.exit(0)
def returns_a_number(*_): return 1.0
def evaluates_nothing(*_): return EvaluationResult()
def is_not_a_number(_, actual, *__): return result(float("nan"), True, actual)
async def hangs(*_): await asyncio.Event().wait()
"""
AGENT_WITHOUT_A_MODEL_CALL = """
from google.genai.types import ModelContent
root_agent = LlmAgent(name="desk", model=MODEL, before_agent_callback=lambda callback_context: ModelContent("Hello."))
"""
FAKE_VERTEX = """
from types import SimpleNamespace
from google.adk.evaluation import vertex_ai_eval_facade

def evaluate(dataset, metrics):
    sent = dataset.eval_dataset_df.to_json() if dataset.eval_cases is None else dataset.model_dump_json()
    assert "You said" in sent or "Result" in sent
    score = None if "Blocked" in sent else 5 if "COHERENCE" in metrics[0].name.upper() else 1
    return SimpleNamespace(summary_metrics=[SimpleNamespace(mean_score=score)])

client = SimpleNamespace(evals=SimpleNamespace(evaluate=evaluate))
vertex_ai_eval_facade.agentplatform = SimpleNamespace(Client=lambda **_: client)
"""


def configure(project, criteria, **more):
    project.write("desk/metrics.py", METRICS)
    functions = {name: {"code_config": {"name": f"desk.metrics.{name}"}} for name in criteria}
    project.config(criteria=criteria, custom_metrics=functions, **more)


def test_functions_get_what_adk_gives_them_and_keep_their_own_direction(project):
    project.cases(script("script", turn("call search", "Found.")), scenario("chat", start="call search"))
    configure(project, {"sees_all": {"threshold": 2, "unit": "kg"}, "prompt_tokens": 250})
    for case in project.run("--num_runs", 2).expect(0).run.cases:
        assert [(verdict.score, verdict.lower_is_better) for verdict in case.verdicts[:2]] == [(3, False), (200, True)]


def test_a_function_that_gives_no_verdict_is_an_error_that_says_why(project):
    reasons = {
        "raises": "KeyError('price')",
        "exits": "SystemExit",
        "returns_a_number": "not an EvaluationResult",
        "evaluates_nothing": "did not evaluate",
        "is_not_a_number": "did not evaluate",
        "hangs": "trial_timeout_seconds",
    }
    project.agent(AGENT_WITHOUT_A_MODEL_CALL)
    project.cases(script("case", "Hello."))
    configure(project, dict.fromkeys(reasons, 1), checks=[SPEAKS], trial_timeout_seconds=2)
    result = project.run().expect(3)
    for name, reason in reasons.items():
        assert reason in result.verdict(name).findings[0].reason


@pytest.mark.skipif(not find_spec("vertexai"), reason="needs the vertex extra")
def test_the_vertex_backend_uses_adks_evaluators_and_drops_no_turn(project, gemini):
    names = ["safety_v1", "response_evaluation_score", "multi_turn_task_success_v1"]
    names += ["multi_turn_trajectory_quality_v1", "multi_turn_tool_use_quality_v1"]
    project.agent(FAKE_VERTEX + DEFAULT_AGENT)
    project.cases(script("scored", turn("call search", "1"), turn("Two.", "2")), script("blocked", "One.", "Blocked."))
    project.config(criteria={name: {"threshold": 1, "backend": "vertex"} for name in names})
    scored, blocked = (case.trials[0].verdicts[:5] for case in project.run().expect(3).run.cases)
    assert [verdict.score for verdict in scored] == [1, 5, 1, 1, 1]
    assert {verdict.status for verdict in blocked} == {"error"}
    assert not gemini.of("judge")


@pytest.mark.skipif(bool(find_spec("vertexai")), reason="the vertex extra is installed")
def test_the_vertex_backend_names_its_extra(project):
    project.cases(script("case", "Hello."))
    project.config(criteria={"safety_v1": {"threshold": 1, "backend": "vertex"}})
    assert "needs the vertex extra" in project.run().expect(2).err
