"""Let Ctrl-C and `kill` end work in good order, so that what it finished can be kept."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine
from typing import Any


async def until_signalled(work: Coroutine[Any, Any, None], on_signal: Callable[[], None] = lambda: None) -> int | None:
    """The number of the signal that cancelled the work, if one did."""
    task = asyncio.create_task(work)
    received: list[int] = []

    def interrupt(signal_number: int, _: object) -> None:
        received.append(signal_number)
        on_signal()
        task.get_loop().call_soon_threadsafe(task.cancel)

    # Not the loop's own handlers, which wouldn't run while a tool blocks it.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        await task
    except asyncio.CancelledError:
        if not received:
            raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return received[0] if received else None
