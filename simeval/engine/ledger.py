"""A plan's run folder: a new one, or the one to resume and the trials that it still lacks."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from simeval.core.errors import SetupError
from simeval.core.runs import CaseEntry, CaseKey, ConfigEntry, Run, RunHeader, read_header, stored_runs
from simeval.core.verdict import TrialKey
from simeval.criteria.user_quality import LEFT_ITS_PLAN
from simeval.engine.agent import agent_folder, files_under
from simeval.engine.model_checks import model_of
from simeval.engine.plan import PlannedCase, Rules
from simeval.engine.preflight import Plan
from simeval.engine.scheduler import Job
from simeval.engine.tool_checks import real_tools

# These change how fast a run goes and when it stops, but no result.
_FREE_TO_CHANGE = {"models", "budget", "parallelism"}
_SOURCE = {".py", ".j2", ".jinja", ".prompt"}


def cases_of_shard(plan: Plan) -> list[PlannedCase]:
    index, count = plan.options.shard or (1, 1)
    positions = _positions(plan)
    return [each for each in plan.cases if positions[_origin(each)] % count == index - 1]


def header_for(plan: Plan, cases: list[PlannedCase]) -> RunHeader:
    options, positions = plan.options, _positions(plan)
    all_rules = plan.all_rules
    models = {"agent": dict.fromkeys(model_of(agent).model for agent in plan.inventory.llm_agents)}
    for planned in cases:
        for role, choice, _ in planned.models(scored=options.score):
            models.setdefault(role, {})[plan.providers.chosen(choice).name] = None
    real, simulated = real_tools(cases, plan.inventory)
    return RunHeader(
        started=datetime.now(UTC),
        agent=str(agent_folder(options.agent) or plan.agent.app.name),
        seed=options.seed,
        scored=options.score,
        flags=options.flags_to_repeat,
        shard=options.shard,
        models={role: [*names] for role, names in models.items() if names},
        replay=str(options.replay) if options.replay else None,
        real_tools=real,
        simulated_tools=simulated,
        configs=config_entries(all_rules),
        cases=[
            CaseEntry(
                eval_set_id=each.eval_set_id,
                eval_id=each.case.eval_id,
                file=each.place.file,
                config=all_rules.index(each.rules),
                trials=each.trials,
                position=positions[_origin(each)],
                variant_of=each.drawn_as,
            )
            for each in cases
        ],
    )


def config_entries(all_rules: list[Rules]) -> list[ConfigEntry]:
    return [
        ConfigEntry(
            path=rules.file.path and str(rules.file.path),
            repeats=rules.file.config.multi_run_config.model_dump(exclude_defaults=True),
        )
        for rules in all_rules
    ]


def open_run(plan: Plan, cases: list[PlannedCase]) -> Run:
    header = header_for(plan, cases)
    header.fingerprint = fingerprint(plan)
    if not plan.options.resume:
        return create_run(header, cases)
    if run := run_to_resume(header):
        return run
    if any(read_header(folder).agent == header.agent for folder in stored_runs()):
        raise SetupError(
            "The run can't be resumed: the cases, the config, the flags or the agent's source have changed since. "
            "Undo the change, or leave out --resume."
        )
    raise SetupError(f"There is no run of {header.agent} to resume. Leave out --resume.")


def create_run(header: RunHeader, cases: list[PlannedCase]) -> Run:
    return Run.create(header, map(_spec, cases))


def run_to_resume(header: RunHeader) -> Run | None:
    """The latest run that was asked for the same."""

    def request(each: RunHeader) -> object:
        return each.command, each.agent, each.fingerprint, each.shard, [case.key for case in each.cases]

    alike = (folder for folder in reversed(stored_runs()) if request(read_header(folder)) == request(header))
    return next(map(Run.open, alike), None)


def jobs_for(cases: list[PlannedCase], run: Run) -> Iterator[Job]:
    """Trials that are missing or undecided. A conversation that is stored whole is only judged again."""
    for planned in cases:
        for repeat in range(planned.trials):
            key = TrialKey(*planned.key, repeat)
            stored = run.trials.get(key)
            if not stored or not stored.played_to_the_end or any(v.note == LEFT_ITS_PLAN for v in stored.verdicts):
                yield Job(planned, key)
            elif stored.status == "error" or (stored.status == "unscored" and run.header.scored):
                yield Job(planned, key, played=True)


def fingerprint(plan: Plan) -> str:
    """Of all that bears on results. It is the same in every checkout and every shard."""
    options = plan.options
    configs = [
        {key: value for key, value in (rules.file.data or {}).items() if key not in _FREE_TO_CHANGE}
        for rules in plan.all_rules
    ]
    environments = [each.environment for each in plan.cases]
    mock_data = sorted({text for each in environments for text in (each.environment_data, each.tracing) if text})
    prompts = [agent.instruction for agent in plan.inventory.llm_agents if isinstance(agent.instruction, str)]
    models = [model_of(agent).model for agent in plan.inventory.llm_agents]
    flags = [options.seed, options.num_runs, plan.providers.override, options.score]
    features = [options.enable_features, options.disable_features]
    digest = hashlib.sha256(json.dumps([configs, mock_data, prompts, models, flags, features], default=str).encode())
    files = [path for path in files_under(plan.agent.folder) if path.suffix in _SOURCE] if plan.agent.folder else []

    def by_content(value: object) -> str:
        files.extend([value] if isinstance(value, Path) else [])
        return "" if isinstance(value, Path) else str(value)

    for part in [*(rules.file.config for rules in plan.all_rules), *(each.case for each in plan.cases)]:
        settings = part.model_dump(exclude_unset=True, exclude={*_FREE_TO_CHANGE, "criteria"})
        digest.update(json.dumps(settings, default=by_content).encode())
    for path in dict.fromkeys(files):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


def _spec(planned: PlannedCase) -> dict[str, Any]:
    return planned.case.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _origin(planned: PlannedCase) -> CaseKey:
    return planned.eval_set_id, planned.drawn_as or planned.case.eval_id


def _positions(plan: Plan) -> dict[CaseKey, int]:
    return {key: position for position, key in enumerate(dict.fromkeys(map(_origin, plan.cases)))}
