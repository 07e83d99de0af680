"""Test Google ADK agents with simulated users, simulated tools, checks and rubric judges."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simeval.api import evaluate, evaluate_async
    from simeval.core.errors import SetupError
    from simeval.engine.library import create_callback, create_plugin
    from simeval.reports.evaluation import Evaluation

__all__ = ["Evaluation", "SetupError", "create_callback", "create_plugin", "evaluate", "evaluate_async"]

_HOMES = {"SetupError": "core.errors", "create_callback": "engine.library", "create_plugin": "engine.library"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `--help` and other people's pytest runs don't load ADK."""
    if name not in __all__:
        raise AttributeError(f"module 'simeval' has no attribute {name!r}")
    return getattr(import_module(f"simeval.{_HOMES.get(name, 'api')}"), name)
