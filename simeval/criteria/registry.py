"""Every criterion by its name in a config."""

from typing import Any

from simeval.core.config import Config
from simeval.core.diagnostics import Place, suggest
from simeval.core.files.validation import validate
from simeval.criteria import general, responses, rubrics, trajectory
from simeval.criteria.base import Criterion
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
    if not (kind := Custom if name in config.custom_metrics else CRITERIA.get(name)):
        known = [*CRITERIA, *config.custom_metrics]
        place.error("Unknown criterion.", suggest(name, [each for each in known if each.startswith(name)] or known))
        return None
    if not (criterion := validate(kind, options if isinstance(options, dict) else {"threshold": options}, place)):
        return None
    criterion.join(name, config)
    criterion.check_setup(config, place)
    return criterion
