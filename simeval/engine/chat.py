"""A trial in which a person takes the user's part."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from google.genai.types import UserContent

from simeval.core.errors import SetupError
from simeval.core.transcript import NATURAL_ENDS, Transcript, signature
from simeval.core.verdict import TrialKey
from simeval.engine.adk_hooks import current_trial
from simeval.engine.chat_options import ChatOptions
from simeval.engine.chat_plan import ChatPlan, prepare_chat
from simeval.engine.performer import Performer
from simeval.engine.running import open_door
from simeval.engine.scripting import Saved, free_id, save_case, scripted_case
from simeval.engine.stage import Stage
from simeval.simulators.user import Message

Awaited = Literal["agent", "message", "confirmation"]
_LONGEST_MESSAGE = 100_000


class Chat:
    """To the conversation loop it is a `User`. The terminal and the viewer answer for it."""

    def __init__(self, setting: ChatPlan, performer: Performer) -> None:
        self.setting, self._performer = setting, performer
        self.transcript = Transcript()
        self.waiting_for: Awaited | None = "agent"
        """None once the conversation has ended."""
        self.request = ""
        """The call that waits for a confirmation."""
        self._whole_turns = Transcript()
        self._turns_saved = 0
        self._answers: asyncio.Queue[Any] = asyncio.Queue()
        self._settled = asyncio.Event()

    async def next_message(self, transcript: Transcript) -> Message:
        await _stage().keep_final_state()
        self.transcript, self._whole_turns = transcript, transcript.model_copy(deep=True)
        return Message(UserContent(await self._ask("message")))

    async def confirm(self, tool: str, args: dict[str, Any], transcript: Transcript) -> bool:
        self.request = signature(tool, args)
        return bool(await self._ask("confirmation"))

    def say(self, text: str) -> None:
        if len(text) > _LONGEST_MESSAGE or not text.strip():
            raise SetupError(f"A message needs some words, and at most {_LONGEST_MESSAGE:,} characters.")
        self._give("message", text)

    def approve(self, approved: bool) -> None:
        self._give("confirmation", approved)

    def interrupt(self) -> None:
        """Break into a tool that blocks. Safe from a signal handler."""
        self._performer.interrupt()

    async def settled(self) -> None:
        """Wait until it is the person's turn, or the conversation has ended."""
        await self._settled.wait()

    @property
    def turns_to_save(self) -> int:
        return len(self._to_save.turns)

    @property
    def unsaved(self) -> bool:
        return self.turns_to_save > self._turns_saved

    def save(self, name: str | None = None, file: Path | None = None) -> Saved:
        """What the agent did becomes what is expected of it."""
        setting, transcript = self.setting, self._to_save
        if not transcript.turns:
            raise SetupError("There is nothing to save until the agent has answered.")
        case = scripted_case(setting.spec, transcript, setting.planned.environment, as_reference=True)
        if transcript.stop_reason in (None, *NATURAL_ENDS) and (state := _changed_state(case, transcript)):
            case["final_session_state"] = state
        file = file or setting.evalset
        saved = save_case(case, file, name or free_id(file, "chat"), setting.header, setting.config)
        self._turns_saved = len(transcript.turns)
        return saved

    async def play(self, folder: Path) -> None:
        planned = self.setting.planned
        planned.person = self
        try:
            _, self.transcript = await self._performer.play(planned, TrialKey(*planned.key, 0), folder)
        finally:
            self.waiting_for, self.request = None, ""
            self._settled.set()

    @property
    def _to_save(self) -> Transcript:
        """A turn that broke the agent is worth keeping, but not one that is still under way."""
        return self.transcript if self.transcript.stop_reason else self._whole_turns

    async def _ask(self, what: Awaited) -> Any:
        self.waiting_for = what
        self._settled.set()
        with _stage().clock.paused():
            return await self._answers.get()

    def _give(self, what: Awaited, answer: str | bool) -> None:
        if self.waiting_for != what:
            raise SetupError(f"The conversation is not waiting for a {what}.")
        self.waiting_for, self.request = "agent", ""
        self._settled.clear()
        self._answers.put_nowait(answer)


@asynccontextmanager
async def chatting(options: ChatOptions) -> AsyncIterator[Chat]:
    """A chat that waits for its first message. It ends on the way out."""
    async with (
        prepare_chat(options) as setting,
        open_door(setting.plan) as door,
        Performer(setting.plan, door).working() as performer,
    ):
        chat = Chat(setting, performer)
        with TemporaryDirectory(prefix="simeval-") as folder:  # for a Live agent's sound
            playing = asyncio.create_task(chat.play(Path(folder)))
            try:
                await chat.settled()
                yield chat
            finally:
                chat.interrupt()
                playing.cancel()
                await asyncio.wait([playing])
        if not playing.cancelled():
            playing.result()


def _stage() -> Stage:
    stage = current_trial.get()
    assert isinstance(stage, Stage)
    return stage


def _changed_state(case: dict[str, Any], transcript: Transcript) -> dict[str, Any]:
    """Keys that start with an underscore are ADK's own book-keeping."""
    before = case.get("session_input", {}).get("state", {})
    after = transcript.final_state.items()
    return {key: value for key, value in after if not key.startswith("_") and before.get(key) != value}
