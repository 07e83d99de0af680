"""`live_model_config`: how a Live agent is driven."""

from pydantic import PositiveFloat

from simeval.core.config.base import Settings


class LiveSettings(Settings):
    timeout_seconds: PositiveFloat = 300
