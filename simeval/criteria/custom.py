"""`custom_metrics`: the user's own functions, with the arguments that ADK gives them."""

import asyncio
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from google.adk.evaluation.eval_metrics import MetricInfo
from pydantic import ConfigDict, PrivateAttr

from simeval.core.config import Config
from simeval.core.diagnostics import Place
from simeval.core.errors import Undecided
from simeval.core.files.validation import validate
from simeval.core.verdict import Finding, Verdict
from simeval.criteria.adk_bridge import ask_adk, metric_for
from simeval.criteria.base import Criterion, Evidence


class Custom(Criterion):
    model_config = ConfigDict(extra="allow")  # its function may read options of its own

    threshold: float
    _name: str = PrivateAttr("")
    _function: str = PrivateAttr("")
    _seconds: float | None = PrivateAttr(None)

    def join(self, name: str, config: Config) -> None:
        self._name, self._function = name, config.custom_metrics[name].code_config.name
        self._seconds = config.trial_timeout_seconds

    def check_setup(self, config: Config, place: Place) -> None:
        written = config.custom_metrics[self._name].metric_info
        where = replace(place, path=("custom_metrics", self._name, "metric_info"))
        if not (written and (info := validate(MetricInfo, written, where))):
            return
        if (span := info.metric_value_info.interval) and not span.min_value <= self.threshold <= span.max_value:
            fix = f"Use a threshold from {span.min_value:g} to {span.max_value:g}."
            place.at("threshold").error("This is outside the range that the metric's metric_info gives.", fix)

    async def examine(self, evidence: Evidence) -> list[Finding]:
        return (await self.verdict(self._name, evidence)).findings

    async def verdict(self, name: str, evidence: Evidence) -> Verdict:
        evaluate = partial(resolve_name(self._function), metric_for(name, self.model_dump(), self._function))
        try:
            return await asyncio.wait_for(ask_adk(name, self.threshold, evaluate, evidence), self._seconds)
        except TimeoutError as error:
            raise Undecided("criterion", f"{name} took longer than trial_timeout_seconds") from error
