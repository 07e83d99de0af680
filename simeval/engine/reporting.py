"""Turn a set-up error into a diagnostic, so that checking goes on and all problems are reported together."""

from collections.abc import Iterator
from contextlib import contextmanager

from simeval.core.diagnostics import Place
from simeval.core.errors import SetupError


@contextmanager
def reported_at(place: Place) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        problem, _, fix = str(error).partition(". ")
        place.error(f"{problem}." if fix else problem, fix)
