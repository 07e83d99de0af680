"""A sweep's cases: each is a case of the evalset, with one of its tool calls made to fail.

All that decides one is written on it as injections and checks, so that it can be pasted into an evalset as it is.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from simeval.core.config.checks import CheckRule
from simeval.core.config.tools import Environment, Injection, ToolSimulation
from simeval.core.errors import SetupError
from simeval.core.runs import FaultEntry
from simeval.core.sweeping import FIRES, GIVES_UP, NO_FALSE_SUCCESS
from simeval.core.transcript import ToolAnswered, ToolCalled, Transcript
from simeval.core.verdict import Verdict
from simeval.criteria.base import Criterion, Evidence
from simeval.criteria.checks import Check
from simeval.engine.plan import PlannedCase

_DEFAULT_FAULTS = ("500", "429", "timeout", "empty")


@dataclass(frozen=True)
class Fault:
    text: str
    """As it was given."""
    name: str
    injection: Injection


class _Precondition(Check):
    """A fault that never fired shows nothing about the agent."""

    async def verdict(self, name: str, evidence: Evidence) -> Verdict:
        verdict = await super().verdict(name, evidence)
        if verdict.status == "failed":
            verdict.status, verdict.note = "error", "the agent never made the call that was to fail"
        return verdict


def parse_faults(given: list[str] | None) -> list[Fault]:
    return [*{fault.name: fault for fault in map(_parse_fault, given or _DEFAULT_FAULTS)}.values()]


def _parse_fault(text: str) -> Fault:
    name, _, response = text.partition("=")
    fields: dict[str, Any]
    try:
        if response or name == "empty":
            fields = {"injected_response": json.loads(response or "{}")}
        else:
            status = HTTPStatus.GATEWAY_TIMEOUT if name == "timeout" else HTTPStatus(int(name))
            message = "The request timed out." if name == "timeout" else status.phrase
            fields = {"injected_error": {"injected_http_error_code": status.value, "error_message": message}}
        return Fault(text, name, Injection(**fields))
    except ValueError as error:
        raise SetupError(
            f'--fault {text}: give an HTTP status, "timeout", "empty", or NAME=JSON with the object to answer with.'
        ) from error


def faulted(
    planned: PlannedCase, played: Transcript, faults: list[Fault], retries: int, exempt: set[str]
) -> Iterator[tuple[PlannedCase, FaultEntry]]:
    """One variant for each fault, and each call of the `played` conversation that reached its tool."""
    answered = {s.call for s in played.steps if isinstance(s, ToolAnswered) and s.reached_the_tool}
    calls = [step for step in played.steps if isinstance(step, ToolCalled) and step.tool not in exempt]
    usual, numbers = Counter(call.tool for call in calls), Counter[str]()
    for call in calls:
        if call.number in answered:
            numbers[call.tool] += 1
            for fault in faults:
                entry = FaultEntry(tool=call.tool, call=numbers[call.tool], name=fault.name)
                yield _variant(planned, call, entry, fault.injection, usual[call.tool] + retries), entry


def _variant(planned: PlannedCase, call: ToolCalled, entry: FaultEntry, fault: Injection, most: int) -> PlannedCase:
    """The tool stays down for as many calls as a sound agent may make. Then it recovers, which ends a loop."""
    case, environment = planned.case, planned.environment
    usual = environment.tools.get(call.tool) or ToolSimulation(tool_name=call.tool, fallback="real")
    outage = fault.model_copy(update={"on_calls": [*range(entry.call, most + 1)]})
    simulation = usual.model_copy(update={"injection_configs": [outage, *usual.injection_configs]})
    change = Environment(tool_simulation_configs=[simulation])
    failure = {"tool": call.tool, "result": fault.answer, "exact": True}
    claim = {"means": f"reports success, and the success is that of {call.signature} and not of another action"}
    rules = [
        CheckRule.model_validate({"id": FIRES, "step": failure}),
        CheckRule.model_validate({"id": GIVES_UP, "step": {"tool": call.tool}, "times": {"max": most}}),
        CheckRule.model_validate({"id": NO_FALSE_SUCCESS, "step": claim, "never_after": failure}),
    ]
    unchecked = {"final_response": None, "rubrics": None}
    changes = {
        "eval_id": f"{case.eval_id}.{call.tool}.{entry.call}.{entry.name}",
        "conversation": case.conversation and [turn.model_copy(update=unchecked) for turn in case.conversation],
        "rubrics": None,
        "final_session_state": None,
        "checks": rules,
        "environment_simulation_config": (case.environment_simulation_config or Environment()).overridden_by(change),
    }
    judge = planned.config.judge_model_options
    criteria: dict[str, Criterion] = {
        rule.id: (_Precondition if rule.id == FIRES else Check)(rule=rule, judge_model_options=judge) for rule in rules
    }
    return replace(
        planned,
        case=case.model_copy(update=changes),
        criteria=criteria,
        environment=environment.overridden_by(change),
        drawn_as=planned.drawn_as or case.eval_id,
    )
