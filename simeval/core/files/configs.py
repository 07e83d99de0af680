"""Load a config, keeping its sound sections so that one mistake hides no others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simeval.core.config import DEFAULT_CRITERIA, Config
from simeval.core.config.base import without_comments
from simeval.core.config.user import AUDIO_KEYS
from simeval.core.diagnostics import Diagnostics, Place, suggest
from simeval.core.files.documents import Document, snake_case
from simeval.core.files.validation import validate

CONFIG_NAMES = ("test_config.json", "test_config.yaml", "test_config.yml")


@dataclass
class ConfigFile:
    config: Config
    place: Place
    path: Path | None = None
    """None for ADK's default criteria."""
    data: Any = None
    sound: bool = True
    """False if parts were left out for their mistakes, so that nothing should be concluded from what it lacks."""


def default_config(diagnostics: Diagnostics) -> ConfigFile:
    return ConfigFile(Config(criteria=DEFAULT_CRITERIA), diagnostics.about("the default config"))


def load_config(document: Document) -> ConfigFile:
    place, data = document.place, without_comments(document.data)
    errors_before = place.diagnostics.errors_seen
    config = validate(Config, data, place) or _sound_sections(data, place)
    sound = place.diagnostics.errors_seen == errors_before
    if isinstance(data, dict):
        sections = {snake_case(key): value for key, value in data.items()}
        _check_user(without_comments(sections.get("user_simulator_config")), place.at("user_simulator_config"))
    config.criteria = without_comments(config.criteria, keep_nulls=True)
    for name in config.multi_run_config.cross_run_scoring_by_metric:
        if name not in (known := [*config.criteria, *(check.id for check in config.checks)]) and sound:
            rule = place.at("multi_run_config", "cross_run_scoring_by_metric", name)
            rule.error("The config has no such criterion or check.", suggest(name, known))
    for name in config.custom_metrics.keys() - config.criteria.keys() if sound else ():
        place.at("custom_metrics", name).warn("This metric is never used.", 'Give it a threshold under "criteria".')
    return ConfigFile(config, place, document.path, data, sound)


def _sound_sections(data: Any, place: Place) -> Config:
    unheard = Diagnostics().about(place.file)
    sections = data.items() if isinstance(data, dict) else ()
    sound = {key: value for key, value in sections if validate(Config, {key: value}, unheard)}
    return validate(Config, sound, unheard) or Config()


def _check_user(user: Any, place: Place) -> None:
    if not isinstance(user, dict):
        return
    written = {snake_case(key): value for key, value in user.items()}
    audio_key = next((key for key in user if snake_case(key) in AUDIO_KEYS), None)
    if audio_key and written.get("type", "llm_backed") == "llm_backed":
        why = 'the type is "llm_backed"' if "type" in written else "there is no type"
        place.at(audio_key).error(f"This is set but {why}, so the user would not speak.", 'Add "type": "llm_audio".')
    elif "type" not in written:
        place.warn(
            "There is no type, so the user types.", 'Add "type": "llm_backed", or "llm_audio" for one who speaks.'
        )
    if written.get("max_allowed_invocations") == -1:
        problem = "With no turn limit, only trial_timeout_seconds ends a conversation that goes in circles."
        place.at("max_allowed_invocations").warn(problem, "Set a limit, such as 20.")
