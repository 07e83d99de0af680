"""An eval config: ADK's keys and ours, all strict."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from simeval.core.config.base import CodeReference, Settings, without_comments
from simeval.core.config.checks import CheckRules
from simeval.core.config.models import JudgeOptions, ModelLimits
from simeval.core.config.repeats import Repeats
from simeval.core.config.tools import Environment
from simeval.core.config.user import UserSettings
from simeval.core.config.voice import LiveSettings, SpeechChoice, VoiceSettings

DEFAULT_CRITERIA = {"tool_trajectory_avg_score": 1.0, "response_match_score": 0.8}
_Named = BeforeValidator(without_comments)


class CustomMetric(Settings):
    code_config: CodeReference
    metric_info: dict[str, Any] | None = None
    description: str = ""


class Config(Settings):
    criteria: dict[str, Any] = {}
    """Each criterion checks its own options."""
    checks: CheckRules = []
    custom_metrics: Annotated[dict[str, CustomMetric], _Named] = {}
    judge_model_options: JudgeOptions = Field(default_factory=JudgeOptions)
    """The judge of `means` checks, and of criteria that don't choose their own."""
    user_simulator_config: UserSettings = Field(default_factory=UserSettings)
    environment_simulation_config: Environment = Field(default_factory=Environment)
    live_model_config: LiveSettings | None = None
    voice_config: VoiceSettings = Field(default_factory=VoiceSettings)
    multi_run_config: Repeats = Field(default_factory=Repeats)
    parallelism: PositiveInt | None = None
    trial_timeout_seconds: PositiveFloat = 900
    models: Annotated[dict[str, ModelLimits], _Named] = {}
    """By model name, or `*` for all."""
    budget: PositiveFloat | None = None

    @property
    def speaks(self) -> bool:
        return self.user_simulator_config.speaks and not self.voice_config.typed

    @property
    def paced(self) -> bool:
        return self.speaks and bool(self.live_model_config and self.live_model_config.paced)

    @property
    def speaker(self) -> SpeechChoice:
        return self.user_simulator_config.speaker(self.voice_config.voices)

    def with_voice(self, voice: VoiceSettings | None) -> "Config":
        """As it applies to a case that has this `voice_config`."""
        return self.model_copy(update={"voice_config": self.voice_config.overridden_by(voice)}) if voice else self
