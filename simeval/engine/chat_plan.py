"""What a chat is played under: its config, its session, and where it will be saved."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from simeval.core.config.tools import Environment
from simeval.core.diagnostics import Diagnostics, suggest
from simeval.core.errors import SetupError
from simeval.core.files.configs import CONFIG_NAMES
from simeval.core.files.documents import Document, read_document
from simeval.core.files.evalsets import load_evalset
from simeval.core.runs import RunHeader
from simeval.engine.agent import agent_folder, files_under
from simeval.engine.chat_options import ChatOptions
from simeval.engine.ledger import header_for
from simeval.engine.model_checks import check_harness_models
from simeval.engine.options import RunOptions
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan, prepare
from simeval.engine.sources import find_sources
from simeval.engine.starter import all_mocked

Data = dict[str, Any]
_EVALSET_NAME = "chats.evalset.yaml"
_SURROUNDINGS = {"session_input", "environment_simulation_config", "artifacts"}
# A scripted case has no turn limit and needs no model for its user. The person's words take the place of these.
_ANY_SCRIPT = [{"user_content": {"parts": [{"text": "..."}]}}]


@dataclass
class ChatPlan:
    plan: Plan
    spec: Data
    """What a saved case needs, to begin as the chat did."""
    evalset: Path

    @property
    def planned(self) -> PlannedCase:
        return self.plan.cases[0]

    @property
    def config(self) -> str | None:
        return next((config.path for config in self.header.configs), None)

    @cached_property
    def header(self) -> RunHeader:
        """Which config, models and real tools are in use, as for a run."""
        header = header_for(self.plan, self.plan.cases)
        header.configs = [config for config in header.configs if config.path]
        return header


@asynccontextmanager
async def prepare_chat(options: ChatOptions) -> AsyncIterator[ChatPlan]:
    """Tools answer as they would in a run. With no config to say that any may be real, none is."""
    run, state = options.run, parsed_state(options.state)
    model_file, model_case = _find_case(run, options.like) if options.like else (None, {})
    evalset = options.evalset or model_file or _default_evalset(run)
    spec = {key: value for key, value in model_case.items() if key in _SURROUNDINGS}
    if state:
        session = spec.setdefault("session_input", {"app_name": _folder(run).resolve().name, "user_id": "user"})
        session["state"] = session.get("state", {}) | state

    script = model_case.get("conversation", _ANY_SCRIPT)  # `fallback: expected` answers from it
    case = spec | {"eval_id": "chat", "conversation": script, "voice_config": {"typed": True}}
    diagnostics = Diagnostics()
    held = Document(model_file or evalset, {"eval_cases": [case]}, diagnostics.about("the chat"))
    config = run.config or _config_for(run, held.path)
    async with prepare(replace(run, config=config, score=False), evalset=held) as plan:
        (planned,) = plan.cases
        if not config:
            mocks = Environment.model_validate(all_mocked(plan.inventory)).overridden_by(planned.environment)
            planned.environment = mocks
            spec["environment_simulation_config"] = mocks.model_dump(mode="json", exclude_unset=True)
            spec["environment_simulation_config"]["hermetic"] = not plan.inventory.out_of_reach  # a run would refuse
            planned.rules.file.place = held.place
            check_harness_models(plan.cases, plan.providers, scored=False, credentials=True)
        diagnostics.raise_errors()
        yield ChatPlan(plan, spec, evalset)


def parsed_state(text: str | None) -> Data:
    try:
        state = json.loads((text or "").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise SetupError(f'The state is not JSON: {error}. Write it like {{"name": "Ada"}}.') from error
    if not isinstance(state, dict):
        raise SetupError('The state must be a JSON object, like {"name": "Ada"}.')
    return state


def _find_case(run: RunOptions, name: str) -> tuple[Path, Data]:
    diagnostics = Diagnostics()
    sources = find_sources(replace(run, evalsets=[name]), diagnostics)
    document = read_document(sources[0].path, diagnostics) if sources else None
    cases = {case.eval_id: case for case, _ in load_evalset(document).cases} if document else {}
    diagnostics.raise_errors()
    wanted = sources[0].selectors[0]
    if wanted not in cases:
        raise SetupError(f"--like {name} names no case. Write it as EVALSET:CASE. {suggest(wanted, cases)}")
    return sources[0].path, cases[wanted].model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _default_evalset(run: RunOptions) -> Path:
    """Beside the config, so that a saved case is run under it too."""
    config = run.config or _config_for(run, _folder(run) / _EVALSET_NAME)
    return (config.parent if config and config.name in CONFIG_NAMES else _folder(run)) / _EVALSET_NAME


def _config_for(run: RunOptions, evalset: Path) -> Path | None:
    """The one beside the evalset, else the one beside the agent, else the only one under it."""
    for folder in (evalset.parent, _folder(run)):
        if found := [path for name in CONFIG_NAMES if (path := folder / name).exists()]:
            break
    else:
        found = [path for path in files_under(_folder(run)) if path.name in CONFIG_NAMES]
    if len(found) > 1:
        raise SetupError(f"{found[0]} and {found[1]} could both apply. Choose one with --config_file_path.")
    return found[0] if found else None


def _folder(run: RunOptions) -> Path:
    folder = agent_folder(run.agent)
    assert folder
    return folder
