"""From a conversation that took place to a scripted case that plays it again."""

import os
import shlex
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from simeval.core.config.tools import Environment, Injection, ToolSimulation
from simeval.core.diagnostics import Diagnostics
from simeval.core.errors import SetupError
from simeval.core.files.configs import CONFIG_NAMES, load_config
from simeval.core.files.documents import read_document
from simeval.core.files.editing import add_case, cases_in
from simeval.core.runs import Run, RunHeader
from simeval.core.secrets import redact_data
from simeval.core.transcript import Confirmation, ToolAnswered, ToolCalled, Transcript, UserSaid
from simeval.core.verdict import TrialKey

Data = dict[str, Any]
# Unlike a recording, which holds nothing for a new case, and a seed, which pinned answers don't need.
_LASTING_FLAGS = ("--model", "--enable_features", "--disable_features")


class Saved(NamedTuple):
    name: str
    file: Path
    command: str
    """Runs the new case."""


class _Exchange(NamedTuple):
    args: Data
    result: Any
    source: str


def save_trial(run: Run, key: TrialKey, file: Path | None = None, name: str | None = None) -> Saved:
    """The case keeps its checks and rubrics. What the agent did is expected of it only if the trial passed."""
    entry, spec = run.entries[key.eval_set_id, key.eval_id], run.case_specs[key.eval_set_id, key.eval_id]
    transcript = run.transcript(key)
    if "conversation_scenario" not in spec:
        raise SetupError(f"{key.eval_id} is already a scripted case. Only a scenario's conversation can be saved.")
    if not transcript.turns:
        raise SetupError(f"Nothing was said in {key}, so there is nothing to save.")
    own = Environment.model_validate(spec.get("environment_simulation_config", {}))
    config = run.header.configs[entry.config].path
    environment = _environment_in(config).overridden_by(own)
    case = scripted_case(spec, transcript, environment, as_reference=run.trials[key].status == "passed")
    file = file or Path(entry.file)
    return save_case(case, file, name or free_id(file, f"{key.eval_id}_scripted"), run.header, config)


def scripted_case(spec: Data, transcript: Transcript, environment: Environment, *, as_reference: bool) -> Data:
    """`spec` is the case that was played, and `environment` what answered its tools."""
    case: Data = {"conversation": [_turn(transcript, turn, as_reference) for turn in transcript.turn_numbers]}
    case |= {key: value for key, value in spec.items() if key != "conversation_scenario"}
    if answers := _confirmations(transcript):
        case["confirmations"] = answers
    own = case.get("environment_simulation_config", {})
    tools = {tool["tool_name"]: tool for tool in own.get("tool_simulation_configs", [])}
    for tool, exchanges in _exchanges(transcript).items():
        if simulation := _answering_alike(tool, exchanges, environment.tools.get(tool)):
            tools[tool] = simulation
    if tools:
        case["environment_simulation_config"] = own | {"tool_simulation_configs": [*tools.values()]}
    return case


def save_case(case: Data, file: Path, name: str, played: RunHeader, config: str | None) -> Saved:
    case = redact_data({"eval_id": name} | case | {"eval_id": name})
    artifacts, noise = case.get("artifacts", {}), case.get("voice_config", {}).get("noise") or {}
    for holder, keys in ((artifacts, [*artifacts]), (noise, noise.keys() & {"file"})):  # a run holds them absolute
        holder.update({key: os.path.relpath(holder[key], file.resolve().parent) for key in keys})
    add_case(file, case)
    flags = [part for pair in pairwise(played.flags) if pair[0] in _LASTING_FLAGS for part in pair]
    if config and Path(config).resolve() not in [file.with_name(each).resolve() for each in CONFIG_NAMES]:
        flags += ["--config_file_path", config]
    return Saved(name, file, shlex.join(["simeval", "run", played.agent, f"{file}:{name}", *flags]))


def ids_in(file: Path) -> set[str]:
    """Raises `SetupError` if the file could take no new case."""
    return {str(case.get("eval_id", case.get("evalId"))) for case in cases_in(file) if isinstance(case, dict)}


def free_id(file: Path, wanted: str) -> str:
    taken = ids_in(file)
    return next(name for number in count(1) if (name := wanted if number == 1 else f"{wanted}_{number}") not in taken)


def _turn(transcript: Transcript, turn: int, as_reference: bool) -> Data:
    said = next(step for step in transcript.steps_in(turn) if isinstance(step, UserSaid))
    scripted: Data = {"user_content": {"role": "user", "parts": [{"text": said.text}]}}
    if as_reference and (calls := transcript.outer_calls(turn)):
        scripted["intermediate_data"] = {"tool_uses": [{"name": call.tool, "args": call.args} for call in calls]}
    if as_reference and (reply := transcript.final_reply(turn)):
        scripted["final_response"] = {"role": "model", "parts": [{"text": reply.text}]}
    return scripted


def _confirmations(transcript: Transcript) -> dict[str, list[bool]]:
    """Without those that the user gave in words, since the script says the words again."""
    answers: dict[str, list[bool]] = {}
    in_words = False
    for step in transcript.steps:
        if not isinstance(step, Confirmation):
            in_words = isinstance(step, UserSaid)
        elif not in_words:
            answers.setdefault(step.tool, []).append(step.approved)
    return answers


def _exchanges(transcript: Transcript) -> dict[str, list[_Exchange]]:
    """By tool, the calls that got as far as the simulator, as `on_calls` counts them."""
    first_answers = {step.call: step for step in reversed(transcript.steps) if isinstance(step, ToolAnswered)}
    by_tool: dict[str, list[_Exchange]] = {}
    for call in transcript.steps:
        answer = first_answers.get(call.number)
        if isinstance(call, ToolCalled) and answer and answer.reached_the_tool:
            by_tool.setdefault(call.tool, []).append(_Exchange(call.args, answer.result, answer.source))
    return by_tool


def _answering_alike(tool: str, exchanges: list[_Exchange], usual: ToolSimulation | None) -> Data | None:
    """The tool's usual entry, with what a model or chance decided written in as injections."""
    injections = usual.injection_configs if usual else []
    certain = [each for each in injections if each.injection_probability == 1]
    left_to_chance = not usual or certain != injections
    pins: list[Data] = []
    for number, exchange in enumerate(exchanges, 1):
        if exchange.source != "real" and (exchange.source != "injected" or left_to_chance):
            pin = _pin(exchange, number, exchanges, injections)
            pins += [] if pin in pins else [pin]
    entry: Data = {"tool_name": tool} | (_written(usual) if usual else {})
    entry["injection_configs"] = [*pins, *map(_written, certain)]
    entry = {key: value for key, value in entry.items() if value and (key, value) != ("fallback", "expected")}
    return entry if len(entry) > 1 else None


def _pin(exchange: _Exchange, number: int, exchanges: list[_Exchange], injections: list[Injection]) -> Data:
    pin: Data = {"match_args": exchange.args} if exchange.args else {}
    matching = (other for other in exchanges if other.args | exchange.args == other.args)
    if any((other.result, other.source) != (exchange.result, exchange.source) for other in matching):
        pin["on_calls"] = [number]
    origin = next(
        (each for each in injections if exchange.source == "injected" and each.answer == exchange.result), None
    )
    effects = _written(origin, {"state_delta", "completes_with", "injected_latency_seconds"}) if origin else {}
    return pin | {"injected_response": exchange.result} | effects


def _written(settings: Injection | ToolSimulation, only: set[str] | None = None) -> Data:
    return settings.model_dump(mode="json", include=only, exclude_unset=True, exclude_none=True)


def _environment_in(config: str | None) -> Environment:
    """A run from another checkout may name a config that isn't here. Its simulated answers are then all pinned."""
    document = config and read_document(Path(config), Diagnostics())
    return load_config(document).config.environment_simulation_config if document else Environment()
