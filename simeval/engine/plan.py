"""Cases joined to their configs, with every problem that the files alone reveal."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from simeval.core.case import Case
from simeval.core.config import Config
from simeval.core.config.base import ModelChoice
from simeval.core.config.checks import CheckRule
from simeval.core.config.tools import Environment
from simeval.core.config.user import placeholders
from simeval.core.config.voice import VoiceSettings
from simeval.core.diagnostics import Diagnostics, Place
from simeval.core.files.configs import CONFIG_NAMES, ConfigFile, default_config, load_config
from simeval.core.files.documents import Document, read_document
from simeval.core.files.evalsets import EvalSet, is_evalset
from simeval.core.runs import CaseKey
from simeval.core.transcript import TEXT_TWIN
from simeval.criteria.base import Criterion
from simeval.criteria.checks import Check, FinalState
from simeval.criteria.efficiency import EFFICIENCY
from simeval.criteria.registry import build_criterion
from simeval.criteria.voice import VOICE
from simeval.engine.case_rubrics import assign_rubrics
from simeval.engine.voice_checks import can_check_voice, check_voice
from simeval.models.matching import models_of
from simeval.simulators.user import User


@dataclass(eq=False)
class Rules:
    """A config, with its criteria and checks built."""

    file: ConfigFile
    criteria: dict[str, Criterion]
    applied: set[str] = field(default_factory=set)
    has_cases: bool = False


@dataclass
class PlannedCase:
    eval_set_id: str
    case: Case
    place: Place
    rules: Rules
    config: Config
    criteria: dict[str, Criterion]
    environment: Environment
    trials: int
    drawn_as: str | None = None
    """The case whose random draws it shares, if it is a variant of one."""
    person: User | None = None
    """Someone who takes the user's part, in a chat."""

    @property
    def key(self) -> CaseKey:
        return self.eval_set_id, self.case.eval_id

    def models(self, *, scored: bool) -> Iterator[tuple[str, ModelChoice, Place]]:
        """The harness's models that it needs: each with its role, and where it was chosen."""
        config = self.rules.file.place
        if self.case.conversation_scenario:
            yield (
                "simulated user",
                self.config.user_simulator_config.choice,
                config.at("user_simulator_config", "model"),
            )
        if self.config.speaks:
            yield "speech", self.config.speaker, config.at("user_simulator_config", "audio_model")
        if (self.config.speaks or self.config.live_model_config) and (ears := self.config.voice_config.transcriber):
            yield "speech", ears, config.at("voice_config", "speech_to_text")
        for tool in self.environment.tool_simulation_configs:
            choices = [choice for injection in tool.injection_configs for choice in models_of(injection.args_matcher)]
            for choice in [*choices, self.environment.choice] if tool.mocked else choices:
                yield "tool simulator", choice, config.at("environment_simulation_config", "simulation_model")
        for name, criterion in self.criteria.items() if scored else ():
            if (choices := [*criterion.models()]) and criterion.applies_to(self.case):
                keys = ("criteria", name) if name in self.config.criteria else ()
                yield from (("judge", each, config.at(*keys, "judge_model_options", "judge_model")) for each in choices)


class Planner:
    def __init__(self, diagnostics: Diagnostics, *, scored: bool = True, num_runs: int | None = None) -> None:
        self._diagnostics, self._scored, self._num_runs = diagnostics, scored, num_runs
        self._rules: dict[Path | None, Rules] = {}
        self._informational = {name: kind() for name, kind in EFFICIENCY.items()}

    @property
    def all_rules(self) -> list[Rules]:
        return [*self._rules.values()]

    def rules_at(self, path: Path, document: Document | None = None) -> Rules:
        if (key := path.resolve()) not in self._rules:
            document = document or read_document(path, self._diagnostics)
            if document and is_evalset(document.data):
                document.place.error("This is an evalset, not a config.", "Give it as an argument instead.")
                document = None
            unreadable = ConfigFile(Config(), self._diagnostics.about(path), path, sound=False)
            self._rules[key] = self._build(load_config(document) if document else unreadable)
        return self._rules[key]

    def rules_beside(self, evalset: Path) -> Rules:
        found = [path for name in CONFIG_NAMES if (path := evalset.with_name(name)).exists()]
        for extra in found[1:]:
            self._diagnostics.about(extra).error(f"{found[0].name} is in the same folder.", "Keep one of the two.")
        if found:
            return self.rules_at(found[0])
        if None not in self._rules:
            self._rules[None] = self._build(default_config(self._diagnostics))
        return self._rules[None]

    def plan(self, evalset: EvalSet, rules: Rules, *, config_expected: bool = True) -> list[PlannedCase]:
        """`config_expected` is false when a config may yet be given, as it can't be when a run is about to start."""
        rules.has_cases |= bool(evalset.cases)
        return [self._plan_case(evalset.id, case, place, rules, config_expected) for case, place in evalset.cases]

    def with_text_twins(self, cases: list[PlannedCase]) -> list[PlannedCase]:
        """Each spoken case, followed by a copy in which the user types and all else is the same."""
        if cases and not any(each.config.speaks for each in cases):
            fix = 'Add "type": "llm_audio" to user_simulator_config.'
            self._diagnostics.about("--twins").error("No case is spoken, so there is nothing to compare.", fix)
        taken = {each.key for each in cases}
        twinned = []
        for each in cases:
            twinned.append(each)
            if each.config.speaks:
                voice = VoiceSettings().overridden_by(each.case.voice_config).model_copy(update={"typed": True})
                case = each.case.model_copy(update={"eval_id": each.case.eval_id + TEXT_TWIN, "voice_config": voice})
                twin = self._plan_case(each.eval_set_id, case, each.place, each.rules, config_expected=True)
                twinned.append(replace(twin, drawn_as=each.case.eval_id))
                if twin.key in taken:
                    each.place.error(
                        f'Its twin would be "{case.eval_id}", which another case is called.', "Rename one."
                    )
        return twinned

    def finish(self) -> None:
        """Report what can be seen only once all cases are in."""
        for rules in self._rules.values():
            place, config = rules.file.place, rules.file.config
            if can_check_voice(rules.file) and not rules.has_cases:
                check_voice(config, place)
            if not (self._scored and rules.file.path):
                continue
            if not rules.criteria and rules.file.sound and not rules.applied:
                place.at("criteria").error(
                    "There are no criteria or checks, so nothing would be checked.", "Add one, or use --no-score."
                )
            for name in config.criteria.keys() & rules.criteria.keys() - rules.applied:
                criterion, where = rules.criteria[name], place.at("criteria", name)
                if criterion.needs == "rubrics":
                    report = where.error if rules.has_cases else where.warn
                    if not getattr(criterion, "rubrics", None):
                        report("This criterion has no rubrics.", 'Add "rubrics" here, or to the cases.')
                elif rules.has_cases and criterion.gates:
                    where.warn(
                        f"This applies to no selected case: it needs {criterion.needs}.",
                        "Remove it, or add such a case.",
                    )

    def _build(self, file: ConfigFile) -> Rules:
        config, criteria = file.config, {}
        if file.path and (config.custom_metrics or config.multi_run_config.custom_methods):
            sys.path.extend({str(file.path.resolve().parent), str(Path.cwd())}.difference(sys.path))
        for name, options in config.criteria.items():
            if criterion := build_criterion(name, options, config, file.place.at("criteria", name)):
                criteria[name] = criterion
            else:
                file.sound = False
        trials = self._num_runs or config.multi_run_config.num_runs
        for index, rule in enumerate(config.multi_run_config.cross_run_criteria):
            if rule.k and rule.k > trials:
                where = file.place.at("multi_run_config", "cross_run_criteria", index, "k")
                where.error(f"k is {rule.k}, but each case has {trials} trials.", "Lower k, or raise num_runs.")
        return Rules(file, _with_checks(criteria, config.checks, config, file.place))

    def _plan_case(
        self, eval_set_id: str, case: Case, place: Place, rules: Rules, config_expected: bool
    ) -> PlannedCase:
        config = rules.file.config.with_voice(case.voice_config)
        conclusive = self._scored and rules.file.sound and (config_expected or rules.file.path is not None)
        assign_rubrics(case, place, rules.criteria, conclusive=conclusive)
        criteria = _with_checks(rules.criteria, case.checks, config, place)
        if case.final_session_state:
            criteria["final_session_state"] = FinalState()
        applying = {name for name, criterion in criteria.items() if criterion.gates and criterion.applies_to(case)}
        rules.applied |= applying
        if not applying - {"per_turn_user_simulator_quality_v1"} and self._scored and rules.file.sound:
            _report_nothing_applies(case, place, rules, conclusive)
        criteria |= {name: measure for name, measure in self._informational.items() if name not in criteria}
        if config.speaks:
            measures = {name: kind().under(config) for name, kind in VOICE.items() if name not in criteria}
            criteria |= {name: measure for name, measure in measures.items() if measure.applies_to(case)}
        if can_check_voice(rules.file) and (config_expected or rules.file.path):
            check_voice(config, rules.file.place, case, place)

        template = config.user_simulator_config.custom_instructions
        if (
            template
            and case.conversation_scenario
            and case.conversation_scenario.user_persona
            and "persona" not in placeholders(template)
        ):
            where = rules.file.place.at("user_simulator_config", "custom_instructions")
            where.error("A scenario has a persona, which this template would leave out.", "Add {{ persona }}.")
        environment = config.environment_simulation_config.overridden_by(case.environment_simulation_config)
        trials = self._num_runs or config.multi_run_config.num_runs
        return PlannedCase(eval_set_id, case, place, rules, config, criteria, environment, trials)


def _with_checks(
    criteria: dict[str, Criterion], checks: list[CheckRule], config: Config, place: Place
) -> dict[str, Criterion]:
    combined = dict(criteria)
    for index, rule in enumerate(checks):
        if rule.id in combined or rule.id in EFFICIENCY or rule.id == "final_session_state":
            place.at("checks", index, "id").error(
                f'Another check or criterion is called "{rule.id}".', "Rename this one."
            )
        combined[rule.id] = Check(rule=rule, judge_model_options=config.judge_model_options)
    return combined


def _report_nothing_applies(case: Case, place: Place, rules: Rules, conclusive: bool) -> None:
    if rules.file.path is None:
        problem = f"The default criteria can't score the scenario {case.eval_id}: they need a scripted conversation."
        fix = "Give a config with checks or rubrics: test_config.json beside the evalset, or --config_file_path."
    else:
        needs = [f"{name} needs {criterion.needs}" for name, criterion in rules.criteria.items() if criterion.needs]
        problem = f"Nothing in {rules.file.path} would check {case.eval_id}{': ' if needs else ''}{'; '.join(needs)}."
        fix = "Add a check or a criterion that applies."
    (place.error if conclusive else place.warn)(problem, fix)
