"""What every part of a config shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from google.genai.types import GenerateContentConfig
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from simeval.core.diagnostics import Mistake

DEFAULT_MODEL = "gemini-2.5-flash"


def without_comments(data: Any, *, keep_nulls: bool = False) -> Any:
    """Drop comment keys, and nulls, which tools write for what was left unset."""
    if not isinstance(data, dict):
        return data
    written = {key: value for key, value in data.items() if not key.startswith(("_", "$schema"))}
    return written if keep_nulls else {key: value for key, value in written.items() if value is not None}


class Settings(BaseModel):
    """A strict section of a config, in snake_case or camelCase."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,  # most runs use few of these, and building them all slows start-up
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_comments(cls, data: Any) -> Any:
        return without_comments(data)


def existing_file(path: Path, info: ValidationInfo) -> Path:
    """A path in a file is relative to that file."""
    found = (info.context or {}).get("folder", Path()) / path
    if not found.is_file():
        raise Mistake(f"There is no file {found}.", "Give its path from the folder that this file is in.")
    return Path(found).resolve()


def refuse_repeats(names: Iterable[str], what: str, key: str) -> None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            raise Mistake(f'The {what} "{name}" is listed twice.', "Merge the two, or rename one.", index, key)
        seen.add(name)


ExistingFile = Annotated[Path, AfterValidator(existing_file)]
Fraction = Annotated[float, Field(ge=0, le=1)]
# Never stored with a run, since its http_options can hold credentials.
Generation = Annotated[GenerateContentConfig | None, WithJsonSchema({"type": "object"}), Field(exclude=True)]


@dataclass(frozen=True)
class ModelChoice:
    """The model that plays one of the harness's roles."""

    name: str
    generation: GenerateContentConfig | None = None
    base_url: str | None = None
    api_key_env: str | None = None

    @property
    def endpoint(self) -> "Endpoint":
        return self.name, self.base_url, self.api_key_env


Endpoint = tuple[str, str | None, str | None]
"""What one client serves."""


class EndpointSettings(Settings):
    """A role that may be played by a model on an OpenAI-compatible server."""

    base_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    api_key_env: str | None = None

    @model_validator(mode="after")
    def _key_needs_a_server(self) -> "EndpointSettings":
        if self.api_key_env and not self.base_url:
            raise Mistake("This names the key of a server that isn't given.", 'Add "base_url".', "api_key_env")
        return self


class CodeReference(Settings):
    name: str
    """A function, as `module.function`."""
