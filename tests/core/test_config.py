"""Every field of ADK's config models is one of ours, with ADK's default. These break when ADK adds a field."""

from enum import Enum
from typing import get_args

import pytest
from google.adk.evaluation import eval_metrics as adk
from google.adk.evaluation.conversation_scenarios import ConversationGenerationConfig
from google.adk.evaluation.eval_config import EvalConfig
from google.adk.tools.environment_simulation.environment_simulation_config import EnvironmentSimulationConfig
from google.genai.types import GenerateContentConfig
from pydantic import BaseModel

from simeval.core.config import Config
from simeval.core.config.tools import Environment
from simeval.criteria.registry import CRITERIA
from simeval.engine.scenarios import Generation
from tests.core.files.test_evalsets import rules_of

OPTIONS_IN_ADK = {
    "tool_trajectory_avg_score": adk.ToolTrajectoryCriterion,
    "tool_parameter_match": adk.ToolParameterMatchCriterion,
    "final_response_match_v2": adk.LlmAsAJudgeCriterion,
    "hallucinations_v1": adk.HallucinationsCriterion,
    "per_turn_user_simulator_quality_v1": adk.LlmBackedUserSimulatorCriterion,
} | {name: adk.RubricsBasedCriterion for name in CRITERIA if name.startswith("rubric_based")}
ROOTS = {
    "config": (EvalConfig, Config),
    "environment": (EnvironmentSimulationConfig, Environment),
    "generation": (ConversationGenerationConfig, Generation),
} | {
    each.value: (OPTIONS_IN_ADK.get(each.value, adk.BaseCriterion), CRITERIA.get(each.value))
    for each in adk.PrebuiltMetrics
}
CHECKED_BY_EACH_CRITERION = {"criteria", "metric_info"}
OTHER_DEFAULTS = {"num_runs": 1, "parallelism_limit": None, "type": "llm_backed"}


def models_in(annotation):
    own = [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []
    return own + [model for argument in get_args(annotation) for model in models_in(argument)]


def fields_side_by_side(theirs, ours):
    for name, field in theirs.model_fields.items():
        assert name in ours.model_fields, f"{theirs.__name__}.{name} is unknown to {ours.__name__}"
        yield name, field, ours.model_fields[name]
        for inner in models_in(field.annotation) if name not in CHECKED_BY_EACH_CRITERION else ():
            (counterpart,) = models_in(ours.model_fields[name].annotation)
            if inner not in (counterpart, GenerateContentConfig):
                yield from fields_side_by_side(inner, counterpart)


@pytest.mark.parametrize("root", ROOTS)
def test_every_field_of_adks_is_known_and_has_adks_default(root):
    for name, theirs, ours in fields_side_by_side(*ROOTS[root]):
        default = theirs.default.name if isinstance(theirs.default, Enum) else theirs.default
        if isinstance(default, str | int | float) or name in OTHER_DEFAULTS:
            sees_every_reply = (root, name) == ("safety_v1", "include_intermediate_responses_in_final")
            assert ours.default in (default, OTHER_DEFAULTS.get(name, default)) or sees_every_reply, name


def test_no_class_of_criterion_options_is_left_out():
    classes = {each for each in vars(adk).values() if isinstance(each, type) and issubclass(each, adk.BaseCriterion)}
    assert classes == {*OPTIONS_IN_ADK.values(), adk.BaseCriterion}


@pytest.mark.parametrize("by_alias", [False, True])
@pytest.mark.parametrize("user", ["llm_backed", "llm_audio"])
def test_a_config_that_adk_wrote_in_full_loads_without_a_word(user, by_alias):
    rubrics = {"rubrics": [{"rubric_id": "a", "rubric_content": {"text_property": "It is."}}]}
    criteria = {name: kind(threshold=1, **rubrics if "rubric" in name else {}) for name, kind in OPTIONS_IN_ADK.items()}
    info = {"metric_name": "mine", "metric_value_info": {"interval": {"min_value": 0, "max_value": 5}}}
    written = EvalConfig(
        criteria=criteria | {"mine": 3.0},
        custom_metrics={"mine": {"code_config": {"name": "a.b"}, "metric_info": info}},
        user_simulator_config={"type": user},
        live_model_config={},
        multi_run_config={"cross_run_criteria": [{"method": "pass_at_k", "k": 1}]},
    ).model_dump(mode="json", by_alias=by_alias)
    tools = [{"tool_name": "book", "injection_configs": [{"injected_response": {}}], "mock_strategy_type": 1}]
    simulation = EnvironmentSimulationConfig(tool_simulation_configs=tools).model_dump(mode="json", by_alias=by_alias)
    rules = rules_of(written | {"environment_simulation_config": simulation})
    assert rules.file.place.diagnostics.in_order() == []
    assert [*rules.criteria] == [*criteria, "mine"]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({}, ("house", "http://127.0.0.1:9", 3)),
        ({"num_samples": 1}, ("house", "http://127.0.0.1:9", 1)),
        ({"judge_model": "gemini-2.5-pro"}, ("gemini-2.5-pro", None, 3)),
    ],
)
def test_a_criterion_takes_from_the_shared_judge_what_it_leaves_open(own, expected):
    shared = {"judge_model": "house", "base_url": "http://127.0.0.1:9", "num_samples": 3}
    config = {"judge_model_options": shared, "criteria": {"safety_v1": {"threshold": 1, "judge_model_options": own}}}
    options = rules_of(config).criteria["safety_v1"].judge_model_options
    assert (options.judge_model, options.base_url, options.num_samples) == expected
