"""A plan's run folder: a new one, or the one to resume and the trials that it still lacks."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from simeval.core.errors import SetupError
from simeval.core.runs import CaseEntry, ConfigEntry, Run, RunHeader, read_header, stored_runs
from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial, TrialKey
from simeval.criteria.user_quality import LEFT_ITS_PLAN
from simeval.engine.agent import agent_folder, files_under
from simeval.engine.model_checks import model_of
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan
from simeval.engine.scheduler import Job
from simeval.engine.tool_checks import real_tools

# These change how fast a run goes and when it stops, but no result.
_FREE_TO_CHANGE = {"models", "budget", "parallelism"}
_SOURCE_SUFFIXES = {".py", ".j2", ".jinja", ".prompt"}


def cases_of_shard(plan: Plan) -> list[PlannedCase]:
    index, count = plan.options.shard or (1, 1)
    return plan.cases[index - 1 :: count]


def header_for(plan: Plan) -> RunHeader:
    options, cases = plan.options, cases_of_shard(plan)
    all_rules = plan.all_rules
    models = {"agent": dict.fromkeys(model_of(agent).model for agent in plan.inventory.llm_agents)}
    for planned in plan.cases:
        for role, choice, _ in planned.models(scored=options.score):
            models.setdefault(role, {})[plan.providers.chosen(choice).name] = None
    real, simulated = real_tools(plan.cases, plan.inventory)
    return RunHeader(
        started=datetime.now(UTC),
        agent=str(agent_folder(options.agent) or plan.agent.app.name),
        seed=options.seed,
        scored=options.score,
        flags=options.flags_to_repeat,
        shard=options.shard,
        all_cases=[each.key for each in plan.cases] if options.shard else [],
        models={role: [*names] for role, names in models.items() if names},
        replay=str(options.replay) if options.replay else None,
        real_tools=real,
        simulated_tools=simulated,
        configs=[
            ConfigEntry(
                path=rules.file.path and str(rules.file.path),
                repeats=rules.file.config.multi_run_config.model_dump(exclude_defaults=True),
            )
            for rules in all_rules
        ],
        cases=[
            CaseEntry(
                eval_set_id=each.eval_set_id,
                eval_id=each.case.eval_id,
                file=each.place.file,
                config=all_rules.index(each.rules),
                trials=each.trials,
            )
            for each in cases
        ],
    )


def open_run(plan: Plan) -> Run:
    header = header_for(plan)
    specs = {each.key: each.case.model_dump(mode="json", exclude_unset=True, exclude_none=True) for each in plan.cases}
    header.fingerprint = _fingerprint(plan, [*specs.values()])
    if not plan.options.resume:
        return Run.create(header, (specs[case.key] for case in header.cases))

    alike = (
        folder
        for folder in reversed(stored_runs())
        if (old := read_header(folder)).agent == header.agent and old.shard == header.shard
    )
    folders = [*alike]
    if not folders:
        raise SetupError(f"There is no run of {header.agent} to resume. Leave out --resume.")
    if not (folder := next((each for each in folders if read_header(each).fingerprint == header.fingerprint), None)):
        raise SetupError(
            f"Run {folders[0].name} can't be resumed: the cases, the config, the flags or the agent's source "
            "have changed since. Undo the change, or leave out --resume."
        )
    return Run.open(folder)


def jobs_for(plan: Plan, run: Run) -> Iterator[Job]:
    """Trials that are missing or undecided. A conversation that is stored whole is only judged again."""
    for planned in cases_of_shard(plan):
        for repeat in range(planned.trials):
            key = TrialKey(*planned.key, repeat)
            stored = run.trials.get(key)
            if not stored or not stored.played_to_the_end or any(v.note == LEFT_ITS_PLAN for v in stored.verdicts):
                yield Job(planned, key)
            elif stored.status == "error" or (stored.status == "unscored" and plan.options.score):
                yield Job(planned, key, partial(_stored, run, key))


def _stored(run: Run, key: TrialKey) -> tuple[Trial, Transcript]:
    return run.trials[key], run.transcript(key)


def _fingerprint(plan: Plan, specs: list[object]) -> str:
    options = plan.options
    configs = [
        {key: value for key, value in (rules.file.data or {}).items() if key not in _FREE_TO_CHANGE}
        for rules in plan.all_rules
    ]
    mock_data = sorted(
        {text for each in plan.cases for text in (each.environment.environment_data, each.environment.tracing) if text}
    )
    prompts = [agent.instruction for agent in plan.inventory.llm_agents if isinstance(agent.instruction, str)]
    flags = [
        options.seed,
        options.num_runs,
        plan.providers.override,
        options.score,
        options.enable_features,
        options.disable_features,
    ]
    # An artifact's path differs between checkouts, so its content stands in for it.
    cases = [
        {key: value for key, value in spec.items() if key != "artifacts"} for spec in specs if isinstance(spec, dict)
    ]
    digest = hashlib.sha256(json.dumps([cases, configs, mock_data, prompts, flags], default=str).encode())
    sources = (
        [path for path in files_under(plan.agent.folder) if path.suffix in _SOURCE_SUFFIXES]
        if plan.agent.folder
        else []
    )
    for path in [*sources, *dict.fromkeys(file for each in plan.cases for file in each.case.artifacts.values())]:
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()
