"""A user who says what the case's `conversation` says."""

from collections import Counter
from typing import Any

from simeval.core.case import Case
from simeval.core.transcript import Transcript
from simeval.simulators.user import Message


class StatedConfirmations:
    """The answers that a case gives in `confirmations`."""

    def __init__(self, case: Case) -> None:
        self._answers = case.confirmations
        self._asked: Counter[str] = Counter()

    def next_for(self, tool: str) -> bool | None:
        answer = self._answers.get(tool)
        self._asked[tool] += 1
        if isinstance(answer, list):
            return answer[self._asked[tool] - 1] if self._asked[tool] <= len(answer) else None
        return answer


class ScriptedUser:
    def __init__(self, case: Case) -> None:
        self._turns = iter(case.script)
        self._stated = StatedConfirmations(case)

    async def next_message(self, transcript: Transcript) -> Message | None:
        turn = next(self._turns, None)
        # A copy, since ADK and the agent's callbacks may change a message, and repeats share the case.
        return Message(turn.user_content.model_copy(deep=True)) if turn else None

    async def confirm(self, tool: str, args: dict[str, Any], transcript: Transcript) -> bool | None:
        return self._stated.next_for(tool)
