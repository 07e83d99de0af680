"""How a process that hosts someone's agent starts and ends."""

import atexit
import gc
import os
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

Result = TypeVar("Result")
_THRESHOLDS_WHILE_PLAYING = (50_000, 3, 3)


def collect_garbage_rarely() -> None:
    """Importing ADK makes a great many objects and no garbage; looking for some takes a quarter of the time."""
    gc.set_threshold(200_000, 20, 100)


@contextmanager
def collecting_garbage_rarely() -> Iterator[None]:
    """For a while, in a process that is someone else's."""
    before = gc.get_threshold()
    gc.set_threshold(*_THRESHOLDS_WHILE_PLAYING)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def collect_only_new_garbage() -> None:
    """What is loaded by now is there to stay, but each trial leaves cycles behind."""
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS_WHILE_PLAYING)


def allow_many_connections() -> None:
    """macOS starts a process with room for only 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # the hard limit is lower
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))


def run_to_the_end(work: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, but it doesn't wait for tasks and threads that the agent leaves behind."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(work)
    while not task.done():
        with suppress(SystemExit):  # in the agent's code. It breaks out of the loop, and then reaches its own trial
            loop.run_until_complete(task)
    return task.result()


def exit_now(code: int) -> NoReturn:
    """A normal exit would wait for any thread that a tool left hanging, and then spend a while freeing memory."""
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
