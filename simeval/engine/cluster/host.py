"""A Dask actor that keeps one player process.

The agent gets a process of its own so that its modules don't outlive the run, a blocking tool can't stop the worker's
heartbeat, and the watchdog has a main thread.
"""

import asyncio
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO


class Host:
    def __init__(self, working_folder: str | None, files: dict[str, bytes]) -> None:
        """With no `working_folder`, the player works on the files where they are."""
        scratch = TemporaryDirectory(prefix="simeval-")
        root = Path(scratch.name, "root")
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        (folder := root / (working_folder or "")).mkdir(parents=True, exist_ok=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "simeval.engine.cluster.player", scratch.name],
            cwd=None if working_folder is None else folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the crew to act on
        )
        self._numbers = count()
        self._waiting: dict[int, Future[bytes | None]] = {}
        self._reader = threading.Thread(target=_read, args=(self._process, self._waiting, scratch), daemon=True)
        self._reader.start()
        # Dask drops an actor when its client goes, however that happens.
        self._dismiss = weakref.finalize(self, _dismiss, self._process)

    async def call(self, message: bytes) -> bytes | None:
        """None if the player has died."""
        number = next(self._numbers)
        reply = self._waiting[number] = Future()
        assert self._process.stdin
        try:
            await asyncio.to_thread(_write, self._process.stdin, pickle.dumps((number, message)))
        except (OSError, ValueError):
            return None
        return await asyncio.wrap_future(reply) if self._process.poll() is None else None

    async def close(self) -> None:
        self._dismiss()
        await asyncio.to_thread(self._reader.join)


def _write(pipe: IO[bytes], data: bytes) -> None:
    pipe.write(data)
    pipe.flush()


def _dismiss(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    with suppress(OSError):
        process.stdin.close()


def _read(
    process: subprocess.Popen[bytes], waiting: dict[int, Future[bytes | None]], scratch: TemporaryDirectory[str]
) -> None:
    assert process.stdout
    with scratch, process.stdout:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, reply = pickle.load(process.stdout)
                _settle(waiting.pop(number), reply)
        process.wait()
        for future in [*waiting.values()]:
            _settle(future, None)


def _settle(future: Future[bytes | None], reply: bytes | None) -> None:
    if future.set_running_or_notify_cancel():
        future.set_result(reply)
