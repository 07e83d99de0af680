"""Every criterion by its name in a config."""

from typing import Any

from simeval.core.config import Config
from simeval.core.diagnostics import Place, suggest
from simeval.core.files.validation import validate
from simeval.criteria import general, responses, rubrics, trajectory
from simeval.criteria.base import Criterion, Judged
from simeval.criteria.custom import Custom
from simeval.criteria.efficiency import EFFICIENCY
from simeval.criteria.hallucinations import Hallucinations
from simeval.criteria.user_quality import UserSimulatorQuality
from simeval.criteria.voice import VOICE

CRITERIA: dict[str, type[Criterion]] = {
    "tool_trajectory_avg_score": trajectory.ToolTrajectory,
    "tool_trajectory_f1": trajectory.ToolTrajectoryF1,
    "tool_parameter_match": trajectory.ToolParameterMatch,
    "response_match_score": responses.ResponseMatch,
    "final_response_match_v2": responses.JudgedResponseMatch,
    "rubric_based_final_response_quality_v1": rubrics.FinalResponseQuality,
    "rubric_based_tool_use_quality_v1": rubrics.ToolUseQuality,
    "rubric_based_multi_turn_trajectory_quality_v1": rubrics.TrajectoryQuality,
    "hallucinations_v1": Hallucinations,
    "per_turn_user_simulator_quality_v1": UserSimulatorQuality,
    "safety_v1": general.Safety,
    "response_evaluation_score": general.Coherence,
    "multi_turn_task_success_v1": general.TaskSuccess,
    "multi_turn_trajectory_quality_v1": general.GeneralTrajectory,
    "multi_turn_tool_use_quality_v1": general.GeneralToolUse,
    **EFFICIENCY,
    **VOICE,
}


def build_criterion(name: str, options: Any, config: Config, place: Place) -> Criterion | None:
    """None after reporting what is wrong with it."""
    custom = config.custom_metrics.get(name)
    if not (kind := Custom if custom else CRITERIA.get(name)):
        place.error("Unknown criterion.", suggest(name, [*CRITERIA, *config.custom_metrics]))
        return None
    if not isinstance(options, dict):
        options = {"threshold": options}
    if issubclass(kind, Judged) and not (options.get("judge_model_options") or options.get("judgeModelOptions")):
        options = {key: value for key, value in options.items() if key != "judgeModelOptions"}
        options["judge_model_options"] = config.judge_model_options
    criterion = validate(kind, options, place)
    if criterion:
        criterion.check_setup(config, place)
    return criterion.bound_to(name, custom.code_config.name) if custom and isinstance(criterion, Custom) else criterion
