"""Notices when code blocks the event loop: gives the lost time back to the other trials, and ends a trial that hangs.

A thread watches the loop's heartbeat and signals the main thread when it stops. A signal handler runs in the context of
whatever it interrupts, so it can tell which trial and tool are to blame, and it can raise inside a blocking call.
"""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from simeval.engine.adk_hooks import current_trial
from simeval.engine.conversation import time_out
from simeval.engine.recorder import enclosing_call
from simeval.engine.stage import Stage

_BEAT_SECONDS = 0.05


class Watchdog:
    def __init__(self) -> None:
        self.stages: set[Stage] = set()
        self.run_is_ending = False
        self._last_beat = self._accounted_until = monotonic()
        self._last_suspect: object = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "pthread_kill"):
            yield  # only the main thread takes signals, and only on POSIX
            return
        done = threading.Event()
        previous = signal.signal(signal.SIGURG, lambda *_: self._on_stall())
        thread = threading.Thread(target=self._watch, args=[done, threading.get_ident()], daemon=True)
        self._beat(done)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            signal.signal(signal.SIGURG, previous)

    def _beat(self, done: threading.Event) -> None:
        self._last_beat, self._last_suspect = monotonic(), None
        if not done.is_set():
            asyncio.get_running_loop().call_later(_BEAT_SECONDS, self._beat, done)

    def _watch(self, done: threading.Event, main_thread: int) -> None:
        while not done.wait(_BEAT_SECONDS):
            if monotonic() - self._last_beat > 2 * _BEAT_SECONDS:
                signal.pthread_kill(main_thread, signal.SIGURG)

    def _on_stall(self) -> None:
        now = monotonic()
        lost = now - max(self._last_beat, self._accounted_until)
        self._accounted_until = now
        culprit = current_trial.get()
        for stage in self.stages - {culprit}:
            stage.clock.excuse(lost)
        if not isinstance(culprit, Stage):
            return
        # A busy loop is late too, but only blocking code is found in the same task twice running.
        suspect = asyncio.current_task(culprit.stopped.get_loop())
        blocking, self._last_suspect = suspect is not None and suspect is self._last_suspect, suspect
        call = enclosing_call.get()
        tool = call[1] if call else None
        if tool and len(self.stages) > 1:
            culprit.blocked_by[tool] = culprit.blocked_by.get(tool, 0) + lost
        if blocking and culprit.clock.now() >= culprit.planned.config.trial_timeout_seconds:
            time_out(culprit, f", blocked in {tool}" if tool else "")
        if blocking and (self.run_is_ending or culprit.transcript.stop_reason):
            raise asyncio.CancelledError
