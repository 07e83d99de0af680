"""All that can be known before the first model call. `run` and `validate-config` make the same checks here."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.adk.features import FeatureName, override_feature_enabled

from simeval.core.diagnostics import Diagnostic, Diagnostics, Place, suggest
from simeval.core.files.documents import Document, read_document
from simeval.core.files.evalsets import EVALSET_SUFFIX, EvalSet, is_evalset, load_evalset
from simeval.core.runs import CaseKey
from simeval.core.secrets import learn_secrets
from simeval.engine.adk_hooks import override_feature
from simeval.engine.agent import LoadedAgent, agent_folder, load_agent
from simeval.engine.inventory import Inventory, take_inventory
from simeval.engine.model_checks import check_agent_models, check_functions, check_harness_models
from simeval.engine.options import RunOptions
from simeval.engine.plan import PlannedCase, Planner, Rules
from simeval.engine.reporting import reported_at
from simeval.engine.sources import Source, evalsets_under, find_sources
from simeval.engine.tool_checks import check_tools
from simeval.models.providers import Providers
from simeval.models.recording import Recording


@dataclass
class Plan:
    options: RunOptions
    agent: LoadedAgent
    inventory: Inventory
    cases: list[PlannedCase]
    providers: Providers
    recording: Recording | None
    warnings: list[Diagnostic]

    @property
    def all_rules(self) -> list[Rules]:
        return [*dict.fromkeys(each.rules for each in self.cases)]


@asynccontextmanager
async def prepare(
    options: RunOptions, *, credentials: bool = True, evalset: Document | None = None
) -> AsyncIterator[Plan]:
    """A run that is ready to play, or `InvalidInput` with every problem. The agent's toolsets close on the way out.

    An `evalset` that is held in memory is planned instead of those that the options name.
    """
    diagnostics, features = Diagnostics(), AsyncExitStack()
    for feature, on in _features(options, diagnostics):  # a test's features must not outlive its run
        features.enter_context(override_feature(feature, on))
    recording = open_recording(options, diagnostics)
    replaying = bool(options.replay)
    providers = Providers(options.model or (recording.model_flag if recording and replaying else None))
    # The agent comes first: it may register argument matchers that the config names, and its `.env` holds the keys.
    async with features, inspected(options.agent, diagnostics) as (agent, inventory, agent_place):
        planner = Planner(diagnostics, scored=options.score, num_runs=options.num_runs)
        cases = _plan_run(options, planner, diagnostics, evalset)
        if options.twins:
            cases = planner.with_text_twins(cases)
        _check(planner, cases, inventory, agent_place, credentials=credentials and not replaying)
        if not replaying:
            check_harness_models(cases, providers, scored=options.score, credentials=credentials)
        learn_secrets(filter(None, {c.api_key_env for each in cases for _, c, _ in each.models(scored=options.score)}))
        diagnostics.raise_errors()
        assert agent and inventory
        yield Plan(options, agent, inventory, cases, providers, recording, diagnostics.in_order())


async def check_files(paths: Sequence[Path], agent: Path | None = None) -> list[Diagnostic]:
    """Configs and evalsets in any order. Needs no credentials."""
    diagnostics = Diagnostics()
    async with inspected(agent, diagnostics) as (_, inventory, agent_place):
        planner = Planner(diagnostics)
        evalsets, configs = [], []
        files = [found for given in paths for found in (given.is_dir() and evalsets_under(given)) or [given]]
        for path in dict.fromkeys(files):
            if document := read_document(path, diagnostics):
                if is_evalset(document.data) or EVALSET_SUFFIX.search(path.name):
                    evalsets.append(load_evalset(document))
                else:
                    configs.append(planner.rules_at(path, document))
        cases = []
        for evalset in evalsets:
            beside = [rules for rules in configs if rules.file.path and rules.file.path.parent == evalset.path.parent]
            for rules in beside or configs or [planner.rules_beside(evalset.path)]:
                cases += planner.plan(evalset, rules, config_expected=False)
        _check(planner, cases, inventory, agent_place, credentials=False)
        if agent:
            check_harness_models(cases, Providers(), scored=True, credentials=False)
    return diagnostics.in_order()


@asynccontextmanager
async def inspected(
    given: Any, diagnostics: Diagnostics
) -> AsyncIterator[tuple[LoadedAgent | None, Inventory | None, Place]]:
    agent = inventory = None
    place = diagnostics.about(agent_folder(given) or "the agent")
    if given is not None:
        with reported_at(place):
            agent = await load_agent(given)
            inventory = await take_inventory(agent)
            for problem in inventory.problems:
                place.error(problem, "ADK would run the agent without those tools.")
    learn_secrets()
    try:
        yield agent, inventory, place
    finally:
        if inventory:
            await inventory.close()


def _check(
    planner: Planner, cases: list[PlannedCase], inventory: Inventory | None, agent: Place, *, credentials: bool
) -> None:
    planner.finish()
    check_tools(planner.all_rules, cases, inventory)
    if inventory:
        check_agent_models(inventory, planner.all_rules, agent, credentials=credentials)
        check_functions(planner.all_rules)


def _plan_run(
    options: RunOptions, planner: Planner, diagnostics: Diagnostics, held: Document | None
) -> list[PlannedCase]:
    given = planner.rules_at(options.config) if options.config else None
    cases: dict[CaseKey, PlannedCase] = {}
    for source in [Source(held.path, [""])] if held else find_sources(options, diagnostics):
        if not (document := held or read_document(source.path, diagnostics)):
            continue
        if isinstance(document.data, dict) and "criteria" in document.data and not is_evalset(document.data):
            document.place.error("This is a config, not an evalset.", "Give it with --config_file_path.")
            continue
        evalset = _selected(load_evalset(document), source)
        if any((evalset.id, case.eval_id) in cases for case, _ in evalset.cases):
            evalset.id = f"{evalset.id} ({source.path})"  # files made from one template often share their ids
        cases |= {each.key: each for each in planner.plan(evalset, given or planner.rules_beside(source.path))}
    return [*cases.values()]


def _selected(evalset: EvalSet, source: Source) -> EvalSet:
    if (wanted := source.wanted(evalset.ids)) is not None:
        for name in {*wanted} - evalset.ids:
            evalset.place.error(f'There is no case "{name}" in this evalset.', suggest(name, evalset.ids))
        chosen = set(wanted)
        evalset.cases = [(case, place) for case, place in evalset.cases if case.eval_id in chosen]
    return evalset


def open_recording(options: RunOptions, diagnostics: Diagnostics) -> Recording | None:
    if options.record and options.replay:
        diagnostics.about("--record").error(
            "A run can't both record and replay.", "--record alone reuses what is there."
        )
    elif path := options.record or options.replay:
        with reported_at(diagnostics.about("--replay" if options.replay else "--record")):
            return Recording(path, replay=bool(options.replay))
    return None


def apply_features(options: RunOptions, diagnostics: Diagnostics) -> None:
    """For as long as this process lives."""
    for feature, on in _features(options, diagnostics):
        override_feature_enabled(feature, on)


def _features(options: RunOptions, diagnostics: Diagnostics) -> Iterator[tuple[FeatureName, bool]]:
    known = {feature.value: feature for feature in FeatureName}
    for flag, lists, on in (
        ("--enable_features", options.enable_features, True),
        ("--disable_features", options.disable_features, False),
    ):
        for name in filter(None, (name.strip() for names in lists for name in names.split(","))):
            if name in known:
                yield known[name], on
            else:
                diagnostics.about(flag).error(f'ADK has no feature "{name}".', suggest(name, known))
