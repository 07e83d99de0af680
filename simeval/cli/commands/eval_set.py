"""`simeval eval_set`: ADK's commands for making evalsets, with its flags and its ids."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from simeval.cli.app import UNDECIDED, app, option, wait_for
from simeval.cli.run_flags import AgentFolder, LogLevelFlag, StorageFlag
from simeval.core.errors import SetupError, Undecided

if TYPE_CHECKING:
    from simeval.engine.scenarios import Generation
    from simeval.engine.storage import Storage

group = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Create evalsets, and add or generate scenarios.")
app.add_typer(group, name="eval_set")
app.add_typer(group, name="eval-set", hidden=True)

EvalSetId = Annotated[str, typer.Argument(metavar="EVAL_SET_ID", help="Its file is EVAL_SET_ID.evalset.json.")]
_USER_ID = "test_user_id"


@group.command("create")
def create(
    agent: AgentFolder, eval_set_id: EvalSetId, storage_uri: StorageFlag = None, log_level: LogLevelFlag = None
) -> None:
    """Create an empty evalset."""
    from simeval.core.files.editing import create_evalset

    storage = _storage(agent, eval_set_id, storage_uri)
    with storage.editing(eval_set_id) as path:
        create_evalset(path)
    print(f"Created {storage.address(eval_set_id)}")


@group.command("add-eval-case", hidden=True)
@group.command("add_eval_case")
def add_eval_case(
    agent: AgentFolder,
    eval_set_id: EvalSetId,
    scenarios_file: Annotated[Path, option("scenarios_file", 'A file with a list of "scenarios".')],
    session_file: Annotated[
        Path | None, option("session_input_file", "The session that each begins with. Default: an empty one.")
    ] = None,
    storage_uri: StorageFlag = None,
    log_level: LogLevelFlag = None,
) -> None:
    """Add a case for each scenario in a file, unless the evalset has it already."""
    from google.adk.evaluation.eval_case import SessionInput

    from simeval.core.diagnostics import Diagnostics
    from simeval.engine.scenarios import ScenariosFile, as_case, read_as

    storage, diagnostics = _storage(agent, eval_set_id, storage_uri), Diagnostics()
    if not storage.evalset(eval_set_id).exists():
        diagnostics.about(eval_set_id).error("There is no such eval set.", "Make it with `simeval eval_set create`.")
    listed = read_as(ScenariosFile, scenarios_file, diagnostics)
    empty = SessionInput(app_name=storage.app_name, user_id=_USER_ID)
    session = read_as(SessionInput, session_file, diagnostics) if session_file else empty
    diagnostics.raise_errors()
    assert listed and session
    _add(storage, eval_set_id, [as_case(scenario, session) for scenario in listed.scenarios])


@group.command("generate-eval-cases", hidden=True)
@group.command("generate_eval_cases")
def generate_eval_cases(
    agent: AgentFolder,
    eval_set_id: EvalSetId,
    settings_file: Annotated[
        Path | None,
        option("user_simulation_config_file", "With count, model_name, generation_instruction, environment_context."),
    ] = None,
    count: Annotated[int | None, option("count", "How many to write. Default: 5.", min=1, max=1000)] = None,
    model: Annotated[str | None, option("model", "The model that writes them. `local` runs one here.")] = None,
    storage_uri: StorageFlag = None,
    log_level: LogLevelFlag = None,
) -> None:
    """Have a model write scenarios from the agent's instructions and tools. The evalset is created if need be."""
    from simeval.core.diagnostics import Diagnostics
    from simeval.engine.scenarios import Generation, read_as
    from simeval.reports.text import printable

    storage, diagnostics = _storage(agent, eval_set_id, storage_uri), Diagnostics()
    settings = read_as(Generation, settings_file, diagnostics) if settings_file else Generation()
    diagnostics.raise_errors()
    assert settings
    settings.count, settings.model_name = count or settings.count, model or settings.model_name
    try:
        wait_for(_generate(agent, storage, eval_set_id, settings), log_level)
    except Undecided as error:
        typer.echo(printable(f"error: {error.message} The cases listed above are kept."), err=True)
        raise typer.Exit(UNDECIDED) from error
    print("A model wrote these, so read them. To score them, give the config checks or multi_turn_task_success_v1.")


async def _generate(folder: Path, storage: "Storage", eval_set_id: str, settings: "Generation") -> None:
    from contextlib import AsyncExitStack

    from google.adk.cli.utils.state import create_empty_state
    from google.adk.evaluation.eval_case import SessionInput

    from simeval.core.files.editing import cases_in
    from simeval.core.secrets import learn_secrets, redact_data
    from simeval.engine.agent import load_agent
    from simeval.engine.inventory import take_inventory
    from simeval.engine.scenarios import as_case, generate
    from simeval.models.door import ModelDoor
    from simeval.models.providers import check_choice
    from simeval.models.trial_models import TrialModels

    existing, agent, door = cases_in(storage.evalset(eval_set_id)), await load_agent(folder), ModelDoor()
    learn_secrets(filter(None, [settings.api_key_env]))
    check_choice(settings.choice, credentials=True)
    assert agent.app.root_agent
    session = SessionInput(app_name=storage.app_name, user_id=_USER_ID, state=create_empty_state(agent.app.root_agent))
    async with AsyncExitStack() as resources:
        inventory = await take_inventory(agent)
        resources.push_async_callback(inventory.close)
        resources.push_async_callback(door.providers.close)
        if inventory.problems:
            raise SetupError(" ".join(inventory.problems))
        door.providers.start([settings.choice])
        async for scenarios in generate(inventory, settings, existing, TrialModels(door, eval_set_id)):
            _add(storage, eval_set_id, redact_data([as_case(scenario, session) for scenario in scenarios]))


def _storage(agent: Path, eval_set_id: str, uri: str | None) -> "Storage":
    from simeval.engine.agent import agent_folder, load_dotenv
    from simeval.engine.storage import EVAL_SET_ID, open_storage

    if not ((folder := agent_folder(agent)) and folder.is_dir()):
        raise SetupError(f"There is no folder {agent}. Give the one that holds the agent's agent.py.")
    if not EVAL_SET_ID.fullmatch(eval_set_id) or eval_set_id.endswith((".json", ".yaml", ".yml")):
        raise SetupError(f"{eval_set_id!r} can't be an eval set's id. Use letters, digits, _ and -, not a file's name.")
    load_dotenv(folder.resolve())
    return open_storage(folder, uri)


def _add(storage: "Storage", eval_set_id: str, cases: list[dict[str, Any]]) -> None:
    from simeval.core.files.editing import add_cases
    from simeval.reports.text import printable

    with storage.editing(eval_set_id) as path:
        added = set(add_cases(path, cases))
    for case in cases:
        outcome = "added" if case["eval_id"] in added else "already there"
        added.discard(case["eval_id"])
        print(f"{case['eval_id']}  {outcome}  {printable(case['conversation_scenario']['starting_prompt'], 100)}")
