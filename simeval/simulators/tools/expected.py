"""`fallback: expected`: answer from the tool responses that a case's own conversation holds."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.adk.evaluation.eval_case import get_all_tool_calls, get_all_tool_responses

from simeval.core.case import Case


@dataclass
class _Recorded:
    turn: int
    tool: str | None
    args: dict[str, Any]
    response: dict[str, Any]
    used: bool = False


class ExpectedAnswers:
    def __init__(self, case: Case, current_turn: Callable[[], int] = lambda: 1) -> None:
        self._current_turn = current_turn
        self._recorded: list[_Recorded] = []
        for number, turn in enumerate(case.script, 1):
            responses = get_all_tool_responses(turn.intermediate_data)
            for call in get_all_tool_calls(turn.intermediate_data):
                fits = (r for r in responses if r.name == call.name and (r.id == call.id or not (r.id and call.id)))
                if response := next(fits, None):
                    responses.remove(response)
                    self._recorded.append(_Recorded(number, call.name, call.args or {}, response.response or {}))

    @property
    def tools(self) -> set[str | None]:
        return {each.tool for each in self._recorded}

    def take(self, tool: str, args: dict[str, Any]) -> dict[str, Any] | None:
        """The response to the same call in this turn, else in the nearest one. Repeated calls get them in order."""
        turn = self._current_turn()
        same = [each for each in self._recorded if each.tool == tool and each.args == args]
        if not same:
            return None
        nearest = min(same, key=lambda each: abs(each.turn - turn)).turn
        in_turn = [each for each in same if each.turn == nearest]
        chosen = next((each for each in in_turn if not each.used), in_turn[-1])
        chosen.used = True
        return copy.deepcopy(chosen.response)
