"""`models` and the judge's options: limits, prices and sampling."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from simeval.core.config.base import DEFAULT_MODEL, EndpointSettings, Generation, ModelChoice, Settings


class Price(Settings):
    """Per million tokens. Thinking counts as output."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class ModelLimits(Settings):
    timeout_seconds: PositiveFloat = 120
    max_attempts: PositiveInt = 10
    max_concurrency: PositiveInt = 512
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    price: Price | None = None
    record: bool = True
    """False for a model that is only code: it then really runs during a replay."""


class JudgeOptions(EndpointSettings):
    judge_model: str = DEFAULT_MODEL
    judge_model_config: Generation = None
    num_samples: PositiveInt = 5
    parallelism_limit: PositiveInt | None = None

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice(self.judge_model, self.judge_model_config, self.base_url, self.api_key_env)
