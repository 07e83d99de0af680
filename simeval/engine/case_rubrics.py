"""Find the criterion for each rubric on a case or a turn. None is dropped in silence."""

from google.adk.evaluation.eval_rubrics import Rubric

from simeval.core.case import Case
from simeval.core.diagnostics import Place, suggest
from simeval.criteria.base import Criterion
from simeval.criteria.registry import CRITERIA
from simeval.criteria.rubrics import RubricCriterion

_CRITERION_FOR = {kind.rubric_type: name for name, kind in CRITERIA.items() if issubclass(kind, RubricCriterion)}
Taken = set[tuple[str | None, str]]


def assign_rubrics(case: Case, place: Place, criteria: dict[str, Criterion], *, conclusive: bool) -> None:
    """Gives untyped rubrics their type. Unless `conclusive`, nothing is said about criteria that the config lacks."""
    if not (case.rubrics or any(turn.rubrics for turn in case.script)):
        return
    in_config = {each.rubric_type: each for each in criteria.values() if isinstance(each, RubricCriterion)}

    def assign(rubrics: list[Rubric] | None, where: Place, outer: Taken) -> Taken:
        taken = set(outer)
        for index, rubric in enumerate(rubrics or []):
            _assign(rubric, where.at("rubrics", index), [*in_config], conclusive)
            if (rubric.type, rubric.rubric_id) in taken:
                problem = f'Another rubric that applies here is called "{rubric.rubric_id}".'
                where.at("rubrics", index, "rubric_id").error(problem, "Give each its own id.")
            taken.add((rubric.type, rubric.rubric_id))
        return taken

    taken = assign(case.rubrics, place, {(kind, r.rubric_id) for kind, each in in_config.items() for r in each.rubrics})
    for number, turn in enumerate(case.script):
        assign(turn.rubrics, place.at("conversation", number), taken)


def _assign(rubric: Rubric, place: Place, available: list[str], conclusive: bool) -> None:
    if not (rubric.rubric_content.text_property or "").strip():
        place.at("rubric_content").error("This rubric says nothing.", 'Put the statement to judge in "text_property".')
    if not rubric.type and len(available) == 1:
        rubric.type = available[0]
    elif not rubric.type and available:
        place.error(
            "This rubric has no type, and the config has several rubric criteria.",
            f'Set "type" to one of: {", ".join(available)}.',
        )
    elif not rubric.type and conclusive:
        place.error(
            "The config has no rubric criterion to judge this rubric.",
            f"Add one, such as {_CRITERION_FOR['FINAL_RESPONSE_QUALITY']}.",
        )
    elif rubric.type and rubric.type not in _CRITERION_FOR:
        place.at("type").error(
            f'No criterion takes rubrics of type "{rubric.type}".', suggest(rubric.type, _CRITERION_FOR)
        )
    elif rubric.type and rubric.type not in available and conclusive:
        place.at("type").warn(
            "This rubric won't be judged under this config.", f"Add {_CRITERION_FOR[rubric.type]} to it."
        )
