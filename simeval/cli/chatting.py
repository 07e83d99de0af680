"""A chat on the terminal."""

import asyncio
import signal
import sys

from rich.text import Text

from simeval.cli.app import BAD_INPUT, UNDECIDED, print_diagnostics
from simeval.core.errors import SetupError
from simeval.core.transcript import HARNESS_ENDS, NATURAL_ENDS, AgentSaid, Step, UserSaid, compact_json
from simeval.engine.chat import Chat, chatting
from simeval.engine.chat_options import ChatOptions
from simeval.engine.scripting import Saved, ids_in
from simeval.engine.signals import until_signalled
from simeval.reports.failures import labelled, step_lines
from simeval.reports.terminal import header_lines, print_lines
from simeval.reports.text import plain_console, printable

_HELP = "/save [ID] keeps the conversation as a case, /state shows the session's state, and /quit or Ctrl-D ends it."
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}
_SECONDS_BETWEEN_LOOKS = 0.1


async def chat_in_terminal(options: ChatOptions, save_as: str | None) -> int:
    async with chatting(options) as chat:
        setting = chat.setting
        if save_as in ids_in(setting.evalset):
            raise SetupError(f'{setting.evalset} already has a case called "{save_as}". Choose another id.')
        print_diagnostics(setting.plan.warnings)
        terminal = _Terminal(chat)
        signal_number = await until_signalled(terminal.converse(), chat.interrupt)
        if save_as and chat.turns_to_save:
            print_saved(chat.save(save_as))
        elif signal_number != signal.SIGTERM:
            await until_signalled(terminal.offer_to_save(), chat.interrupt)
        if signal_number:
            return 128 + signal_number
        if (reason := chat.transcript.stop_reason) and reason not in NATURAL_ENDS:
            return UNDECIDED if reason in HARNESS_ENDS else 1
        return BAD_INPUT if terminal.refused and not sys.stdin.isatty() else 0


def print_saved(saved: Saved) -> None:
    print(printable(f"Saved {saved.name} in {saved.file}. To run it:"), printable(saved.command), sep="\n  ")


class _Terminal:
    def __init__(self, chat: Chat) -> None:
        self._chat, self._console = chat, plain_console()
        self._steps_shown = 0
        self._reading: asyncio.Task[bytes] | None = None
        self.refused = False
        """A line could not be acted on. Someone at a terminal has seen that, but a script has not."""

    async def converse(self) -> None:
        chat = self._chat
        print_lines(self._console, [*header_lines(chat.setting.header), Text(), Text(_HELP, "dim")])
        while await self._follow_the_agent():
            question = f"Allow {printable(chat.request, 300)}? [y/n] " if chat.request else "\nyou> "
            if (line := await self._read(question)) in (None, "/quit"):
                return
            try:
                self._act(line or "")
            except SetupError as error:
                self._refuse(error)
        ending = Text(f"The conversation has ended: {chat.transcript.stop_reason}", "bold")
        print_lines(self._console, [ending, *labelled("why", chat.transcript.stop_detail)])

    async def offer_to_save(self) -> None:
        while self._chat.unsaved and sys.stdin.isatty():
            if not (name := await self._read("\nSave it as (an id, or nothing to discard it): ")):
                return
            try:
                print_saved(self._chat.save(name))
            except SetupError as error:
                self._refuse(error)

    def _act(self, line: str) -> None:
        chat = self._chat
        command, _, argument = line.partition(" ")
        if command == "/save":
            print_saved(chat.save(argument.strip()))
        elif command == "/state":
            self._console.print(printable(compact_json(chat.transcript.final_state)))
        elif command == "/help":
            self._console.print(_HELP)
        elif command.startswith("/") and command[1:].isalpha():
            raise SetupError(f"There is no command {command}. To say it to the agent, begin with //. {_HELP}")
        elif chat.request:
            if line.lower() not in _YES_OR_NO:
                raise SetupError("Answer y or n.")
            chat.approve(_YES_OR_NO[line.lower()])
        elif line:
            chat.say(line[1:] if line.startswith("//") else line)

    async def _follow_the_agent(self) -> bool:
        """Print its steps as they come. False if the conversation has ended."""
        settled = asyncio.create_task(self._chat.settled())
        live = self._chat.setting.planned.config.live_model_config  # whose steps grow while the agent speaks
        while not settled.done():
            await asyncio.wait([settled], timeout=None if live else _SECONDS_BETWEEN_LOOKS)
            steps = self._chat.transcript.steps[self._steps_shown :]
            self._steps_shown += len(steps)
            if lines := [line for step in steps for line in _lines(step)]:
                print_lines(self._console, lines)
        return self._chat.waiting_for is not None

    async def _read(self, prompt: str) -> str | None:
        """In a thread, so that toolsets' connections stay alive meanwhile. None at the end of the input."""
        self._console.print(Text(prompt, "bold"), end="")
        # A thread can't be cancelled, so a read that Ctrl-C left behind answers the next prompt.
        self._reading = self._reading or asyncio.create_task(asyncio.to_thread(sys.stdin.buffer.readline))
        raw, self._reading = await asyncio.shield(self._reading), None
        line = raw.decode(sys.stdin.encoding, "replace").lstrip("\ufeff").strip()
        if not (raw and sys.stdin.isatty()):
            self._console.print(printable(line, 300))
        return line if raw else None

    def _refuse(self, error: SetupError) -> None:
        self.refused = True
        print(printable(f"error: {error}"), file=sys.stderr)


def _lines(step: Step) -> list[Text]:
    if isinstance(step, AgentSaid) and step.parent is None:  # in full, and with its own line breaks
        first, *rest = step.text.strip().splitlines() or [""]
        margin = Text("     | ", "dim")
        return [Text.assemble(("agent> ", "bold"), printable(first)), *(margin + printable(line) for line in rest)]
    return [] if isinstance(step, UserSaid) else [*step_lines([step])]
