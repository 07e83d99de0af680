"""Put labelled questions to the judge. The labels come from JSONL files, or from the reviews of stored runs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from simeval.core.config import Config
from simeval.core.config.models import JudgeOptions
from simeval.core.diagnostics import Diagnostic, Place
from simeval.core.labels import Label, read_labels
from simeval.core.reviews import VerdictReview, read_reviews
from simeval.core.runs import Run
from simeval.core.transcript import Transcript
from simeval.core.verdict import Finding, TrialKey, Usage
from simeval.criteria.base import Judged
from simeval.criteria.judge_prompt import Question
from simeval.criteria.rubrics import RubricCriterion
from simeval.criteria.rulings import Ruling, cast_votes
from simeval.engine.judging import JudgingPlan, judged_finding
from simeval.engine.options import RunOptions
from simeval.engine.plan import PlannedCase
from simeval.engine.running import open_door
from simeval.engine.signals import until_signalled
from simeval.models.trial_models import TrialModels

_Conversation = tuple[Callable[[], Transcript], list[Ruling]]


class Calibration:
    def __init__(self, options: RunOptions, num_samples: int | None) -> None:
        self._plan, self._num_samples = JudgingPlan(options), num_samples
        self._conversations: list[_Conversation] = []
        self.usage = Usage()

    @property
    def rulings(self) -> list[Ruling]:
        return [ruling for _, rulings in self._conversations for ruling in rulings]

    @property
    def judges(self) -> list[str]:
        return [*dict.fromkeys(choice.name for choice in self._plan.judges.values())]

    def prepare(self, sources: Sequence[str]) -> list[Diagnostic]:
        """The warnings, or `InvalidInput` with every problem."""
        for source in dict.fromkeys(sources):
            if Path(source).is_file() or Path(source).suffix in (".jsonl", ".json"):
                self._add_file(Path(source))
            else:
                self._add_reviews(Run.open(source), qualified=len(sources) > 1)
        self._plan.diagnostics.raise_errors()
        return self._plan.diagnostics.in_order()

    async def run(self, advance: Callable[[int], None]) -> int | None:
        """The number of the signal that stopped it, if one did."""
        async with open_door(self._plan, [*self._plan.judges.values()]) as door:

            async def judge(conversation: _Conversation) -> None:
                transcript, rulings = conversation
                models = TrialModels(door, rulings[0].conversation)
                try:
                    await cast_votes(transcript(), rulings, models)
                finally:
                    self.usage += models.usage["judge"]
                advance(len(rulings))

            return await until_signalled(self._plan.work_through(self._conversations, judge))

    def _add_file(self, path: Path) -> None:
        plan, given = self._plan, self._plan.options.config
        plan.adopt((given or path).parent)
        rules = plan.planner.rules_at(given) if given else None
        config, criteria = (rules.file.config, [*rules.criteria.values()]) if rules else (Config(), [])
        rubrics = {
            rubric.rubric_id: (rubric.rubric_content.text_property, criterion.judge_model_options)
            for criterion in criteria
            if isinstance(criterion, RubricCriterion)
            for rubric in criterion.rubrics
        }
        # ADK's configs name a judge only under a criterion.
        named = [] if "judge_model_options" in config.model_fields_set else criteria
        usual = next(
            (each.judge_model_options for each in named if isinstance(each, Judged)), config.judge_model_options
        )
        chosen_at = rules.file.place if rules else plan.diagnostics.about("the default judge")

        def ruling(name: str, label: Label, place: Place) -> Ruling:
            wording, options = rubrics.get(label.rubric_id, ("", usual))
            if not (statement := label.statement or wording):
                place.error("This label has no statement.", 'Add "statement", or give a config with this rubric.')
            question = Question(label.rubric_id, statement)
            if label.turn:
                question = Question(label.rubric_id, statement, label.turn, f"About turn {label.turn}")
            return Ruling(name, label.rubric_id, question, self._judge(options, chosen_at), label.holds, label.note)

        for each, place in read_labels(path, plan.diagnostics):
            rulings = [ruling(each.id, label, place.at("labels", index)) for index, label in enumerate(each.labels)]
            self._conversations.append((each.transcript, rulings))

    def _add_reviews(self, run: Run, *, qualified: bool) -> None:
        plan, place = self._plan, self._plan.diagnostics.about(run.folder)
        reviews = [review for review in read_reviews(run) if isinstance(review, VerdictReview)]
        by_trial: dict[TrialKey, list[tuple[VerdictReview, Finding]]] = defaultdict(list)
        for review in reviews:
            if finding := judged_finding(run, review):
                by_trial[review.trial].append((review, finding))
        if not by_trial:
            place.error(
                "No verdict of the judge's has been reviewed in this run.",
                "Agree or disagree with some in `simeval view`, or give a JSONL file of labels.",
            )
            return
        plan.adopt(Path(run.header.agent))
        cases = plan.plan_stored(run, (run.entries[key] for key in dict.fromkeys(key[:2] for key in by_trial)))
        plan.diagnostics.raise_errors()
        used = 0
        for key, reviewed in by_trial.items():
            name, transcript = f"{run.id} {key}" if qualified else str(key), run.transcript(key)
            rulings = [self._reviewed(name, cases[key[:2]], transcript, *each) for each in reviewed]
            if found := [*filter(None, rulings)]:
                self._conversations.append((partial(run.transcript, key), found))
                used += len(found)
        if used < len(reviews):
            problem = f"{len(reviews) - used} of {len(reviews)} reviews are not about a question that this config asks."
            (place.warn if used else place.error)(problem, "Only those about a rubric that it judges can be used.")

    def _reviewed(
        self, name: str, planned: PlannedCase, transcript: Transcript, review: VerdictReview, finding: Finding
    ) -> Ruling | None:
        """The rubric is found by its id, so that new wording can be tried against old labels."""
        criterion = planned.criteria.get(review.criterion)
        if not (criterion and criterion.applies_to(planned.case) and [*criterion.models()]):
            return None
        alike = [
            (question, options)
            for question, options in criterion.planned_questions(planned.case, transcript)
            if (question.id, question.turn) == (finding.subject, finding.turn)
        ]
        if not alike:
            return None
        question, options = min(alike, key=lambda asked: asked[0].statement != finding.statement)
        options = self._judge(options, planned.rules.file.place.at("criteria", review.criterion))
        return Ruling(name, question.id, question, options, bool(review.should_pass), review.note)

    def _judge(self, options: JudgeOptions, place: Place) -> JudgeOptions:
        self._plan.use_judge(options.choice, place)
        return options.model_copy(update={"num_samples": self._num_samples or options.num_samples})
