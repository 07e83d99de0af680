"""`environment_simulation_config`: what answers the agent's tools."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from google.adk.tools.tool_args_matcher import ToolArgsMatcher
from pydantic import Field, PositiveInt, ValidationInfo, WithJsonSchema, field_validator, model_validator

from simeval.core.config.base import (
    DEFAULT_MODEL,
    EndpointSettings,
    Fraction,
    Generation,
    ModelChoice,
    Settings,
    existing_file,
    refuse_repeats,
)
from simeval.core.diagnostics import Mistake
from simeval.core.files.documents import read_text
from simeval.core.files.syntax import BadSyntax

ArgsMatcher = Annotated[ToolArgsMatcher | None, WithJsonSchema({"type": "object"})]
MockStrategy = Literal["MOCK_STRATEGY_UNSPECIFIED", "MOCK_STRATEGY_TOOL_SPEC", "MOCK_STRATEGY_TRACING"]
_STRATEGY_NUMBERS = {0: "MOCK_STRATEGY_UNSPECIFIED", 1: "MOCK_STRATEGY_TOOL_SPEC", 2: "MOCK_STRATEGY_TRACING"}
_FILE_NAME = re.compile(r"\S+\.(jsonl?|ya?ml|txt|csv|md)")


class InjectedError(Settings):
    injected_http_error_code: int
    error_message: str


class Injection(Settings):
    match_args: dict[str, Any] | None = None
    args_matcher: ArgsMatcher = None
    on_calls: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    injection_probability: Fraction = 1.0
    random_seed: int | None = None
    injected_latency_seconds: float = Field(default=0, ge=0, le=120)
    injected_error: InjectedError | None = None
    injected_response: dict[str, Any] | None = None
    state_delta: dict[str, Any] | None = None
    completes_with: dict[str, Any] | None = None
    """The final result of a long-running call, sent once the agent has finished its turn."""

    @property
    def answer(self) -> dict[str, Any]:
        if error := self.injected_error:
            return {"error_code": error.injected_http_error_code, "error_message": error.error_message}
        return self.injected_response or {}

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if (self.injected_error is None) == (self.injected_response is None):
            raise Mistake(
                "An injection gives one answer.", 'Set exactly one of "injected_error" and "injected_response".'
            )
        if self.args_matcher and not self.match_args:
            raise Mistake("There is nothing for this to compare.", 'Add "match_args".', "args_matcher")
        return self


class ToolSimulation(Settings):
    tool_name: str
    injection_configs: list[Injection] = []
    mock_strategy_type: MockStrategy = "MOCK_STRATEGY_UNSPECIFIED"
    fallback: Literal["real", "expected"] | None = None

    @property
    def mocked(self) -> bool:
        return self.mock_strategy_type != "MOCK_STRATEGY_UNSPECIFIED"

    @property
    def injects_every_call(self) -> bool:
        return any(
            not (each.match_args or each.on_calls) and each.injection_probability == 1
            for each in self.injection_configs
        )

    @property
    def may_run(self) -> bool:
        return self.fallback == "real" and not (self.mocked or self.injects_every_call)

    @field_validator("mock_strategy_type", mode="before")
    @classmethod
    def _by_number(cls, strategy: Any) -> Any:
        return _STRATEGY_NUMBERS.get(strategy, strategy) if isinstance(strategy, int) else strategy

    @model_validator(mode="after")
    def _answers_something(self) -> Self:
        if not (self.injection_configs or self.mocked or self.fallback):
            fix = 'Add "injection_configs", "mock_strategy_type" or "fallback".'
            raise Mistake(f"Nothing would answer a call to {self.tool_name}.", fix)
        return self


class Environment(EndpointSettings):
    tool_simulation_configs: list[ToolSimulation] = []
    hermetic: bool = False
    simulation_model: str = DEFAULT_MODEL
    simulation_model_configuration: Generation = None
    environment_data: Annotated[str | None, WithJsonSchema({})] = None
    tracing: Annotated[str | None, WithJsonSchema({})] = None

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice(self.simulation_model, self.simulation_model_configuration, self.base_url, self.api_key_env)

    @property
    def tools(self) -> dict[str, ToolSimulation]:
        return {tool.tool_name: tool for tool in self.tool_simulation_configs}

    def overridden_by(self, other: "Environment | None") -> "Environment":
        """With a case's own settings on top: its entry for a tool replaces ours."""
        if other is None:
            return self
        changes = {name: getattr(other, name) for name in other.model_fields_set}
        return self.model_copy(update=changes | {"tool_simulation_configs": [*(self.tools | other.tools).values()]})

    @field_validator("tool_simulation_configs")
    @classmethod
    def _each_tool_once(cls, tools: list[ToolSimulation]) -> list[ToolSimulation]:
        refuse_repeats((tool.tool_name for tool in tools), "tool", "tool_name")
        return tools

    @field_validator("environment_data", "tracing", mode="before")
    @classmethod
    def _as_text(cls, data: Any, info: ValidationInfo) -> str:
        if isinstance(data, str) and _FILE_NAME.fullmatch(data):
            data = {"file": data}
        if isinstance(data, dict) and list(data) == ["file"]:
            try:
                return read_text(existing_file(Path(str(data["file"])), info))
            except BadSyntax as error:
                raise Mistake(f"{data['file']}: {error.problem}", error.fix) from error
        return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
