"""ADK's logs, warnings and tracebacks go to the run folder, and to the terminal only when asked for."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simeval.core.secrets import redact

_LOGGERS = ("simeval", "google_adk", "google_genai", "asyncio", "opentelemetry", "py.warnings")


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


@contextmanager
def logging_to(file: Path | None, level: str | None) -> Iterator[None]:
    handlers: list[logging.Handler] = [logging.NullHandler()]
    handlers += [logging.FileHandler(file, encoding="utf-8", errors="backslashreplace", delay=True)] if file else []
    handlers += [logging.StreamHandler()] if level else []
    for handler in handlers:
        handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    loggers = [logging.getLogger(name) for name in _LOGGERS]
    before = [(logger.handlers, logger.level, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [*handlers], False
        logger.setLevel((level or "warning").upper())
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: logging.getLogger("py.warnings").warning("%s", message)
            warnings.filterwarnings("ignore", r".*\[EXPERIMENTAL\]")
            yield
    finally:
        for logger, (old_handlers, old_level, propagate) in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = old_handlers, propagate
            logger.setLevel(old_level)
        for handler in handlers:
            handler.close()
