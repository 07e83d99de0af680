"""A process that loads the agent and plays the trials that arrive on its standard input, until that closes."""

import asyncio
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import IO, Any

from simeval.core.process import collect_garbage_rarely, collect_only_new_garbage, exit_now, run_to_the_end

collect_garbage_rarely()  # before ADK is imported

# ruff: noqa: E402
from simeval.core.diagnostics import Diagnostics
from simeval.core.errors import SetupError
from simeval.core.secrets import learn_secrets, redact
from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial, TrialKey
from simeval.engine.agent import load_agent
from simeval.engine.cluster.messages import Opening, Outcome
from simeval.engine.inventory import take_inventory
from simeval.engine.logs import logging_to
from simeval.engine.model_checks import model_of
from simeval.engine.performer import Performer
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan, apply_features
from simeval.models.door import ModelDoor
from simeval.models.providers import Providers, check_choice, check_llm
from simeval.models.recording import Exchange, Recording
from simeval.simulators.tools.relations import ALL_TRIALS

_SECONDS_TO_LEAVE = 15


class Player(AsyncExitStack):
    def __init__(self, scratch: Path) -> None:
        super().__init__()
        self._root, self._folder = scratch / "root", scratch / "run"
        self._folder.mkdir()
        (self._folder / "log.txt").touch()
        self._log = self.enter_context((self._folder / "log.txt").open(encoding="utf-8"))
        self.performer: Performer | None = None
        self._recording: Recording | None = None

    async def open(self, opening: Opening) -> None:
        """Relative paths are among the shipped files."""
        options = opening.options
        self.enter_context(logging_to(self._folder / "log.txt", options.log_level))
        sys.path.extend(str(self._root / path) for path in opening.import_paths)
        apply_features(options, Diagnostics())
        agent = await load_agent(self._root / opening.agent)
        inventory = await take_inventory(agent)
        self.push_async_callback(inventory.close)
        if inventory.problems:
            raise SetupError(inventory.problems[0])
        learn_secrets(choice.api_key_env for choice in opening.choices if choice.api_key_env)
        providers = Providers(options.model)
        self.push_async_callback(providers.close)
        if opening.records or opening.replay:
            self._recording = Recording(self._folder / "recording.json", replay=False)
        if self._recording and opening.replay:
            self._recording.path, self._recording.replay = Path(opening.replay), True
        else:
            for each in inventory.llm_agents:
                check_llm(model_of(each), credentials=True)
            for choice in opening.choices:
                check_choice(providers.chosen(choice), credentials=True)
            providers.start(opening.choices)
        door = ModelDoor(providers, opening.limits, self._recording, opening.budget)
        plan = Plan(options, agent, inventory, [], providers, self._recording, [])
        self.performer = await self.enter_async_context(Performer(plan, door).working())
        collect_only_new_garbage()

    async def play(self, recorded: list[Exchange], planned: PlannedCase, key: TrialKey) -> Outcome:
        trial, transcript = await self._knowing(recorded).play(planned, key, self._folder)
        outcome = self._outcome(trial)
        outcome.transcript = transcript
        for name in transcript.files:
            outcome.files[name] = (self._folder / name).read_bytes()
            (self._folder / name).unlink()
        return outcome

    async def judge(self, recorded: list[Exchange], planned: PlannedCase, trial: Trial, said: Transcript) -> Outcome:
        return self._outcome(await self._knowing(recorded).judge(planned, trial, said))

    def _knowing(self, recorded: list[Exchange]) -> Performer:
        for exchange in recorded:
            assert self._recording
            self._recording.add(exchange)
        assert self.performer
        return self.performer

    def _outcome(self, trial: Trial) -> Outcome:
        assert self.performer
        outcome = Outcome(trial, log=self._log.read(), halted=self.performer.halted)
        if (recording := self._recording) and not recording.replay:
            outcome.exchanges = recording.exchanges_of(str(trial.key)) + recording.exchanges_of(ALL_TRIALS)
        return outcome


async def serve(scratch: Path, requests: IO[bytes], replies: IO[bytes]) -> None:
    loop, inbox = asyncio.get_running_loop(), asyncio.Queue[tuple[int, bytes] | None]()

    async def answer(number: int, message: bytes) -> None:
        reply: Any
        try:
            method, *arguments = pickle.loads(message)
            reply = await getattr(player, method)(*arguments)
        except (SetupError, OSError) as error:
            reply = SetupError(redact(str(error)))
        except Exception:
            reply = RuntimeError(redact(traceback.format_exc()))
        pickle.dump((number, pickle.dumps(reply)), replies)
        replies.flush()

    def on_request(request: tuple[int, bytes] | None) -> None:
        if request is None and player.performer:
            player.performer.interrupt()
        loop.call_soon_threadsafe(inbox.put_nowait, request)

    under_way: set[asyncio.Task[None]] = set()
    async with Player(scratch) as player:
        threading.Thread(target=_listen, args=(requests, on_request), daemon=True).start()
        if opening := await inbox.get():
            await answer(*opening)  # in this task, which will also close what it opens
        while opening and (request := await inbox.get()):
            under_way.add(task := asyncio.create_task(answer(*request)))
            task.add_done_callback(under_way.discard)
        for task in under_way:
            task.cancel()


def _listen(requests: IO[bytes], deliver: Callable[[tuple[int, bytes] | None], None]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            deliver(pickle.load(requests))
    deliver(None)
    time.sleep(_SECONDS_TO_LEAVE)
    os._exit(1)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # what the agent reads and prints must stay out of the messages
    os.dup2(2, 1)
    run_to_the_end(serve(Path(sys.argv[1]), requests, replies))
    exit_now(0)


if __name__ == "__main__":
    main()
