"""`custom_metrics`: the user's own functions, with the arguments that ADK gives them."""

from functools import partial
from pkgutil import resolve_name

from pydantic import ConfigDict, PrivateAttr

from simeval.core.verdict import Finding, Verdict
from simeval.criteria.adk_bridge import ask_adk, metric_for
from simeval.criteria.base import Criterion, Evidence


class Custom(Criterion):
    model_config = ConfigDict(extra="allow")  # its function may read options of its own

    threshold: float
    _name: str = PrivateAttr("")
    _function: str = PrivateAttr("")

    def bound_to(self, name: str, function: str) -> "Custom":
        self._name, self._function = name, function
        return self

    async def examine(self, evidence: Evidence) -> list[Finding]:
        return (await self.verdict(self._name, evidence)).findings

    async def verdict(self, name: str, evidence: Evidence) -> Verdict:
        evaluate = partial(resolve_name(self._function), metric_for(name, self.model_dump(), self._function))
        return await ask_adk(name, self.threshold, evaluate, evidence)
