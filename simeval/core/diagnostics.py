"""Mistakes in users' files and flags: where each is, what is wrong, and the fix."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Literal

from simeval.core.errors import SetupError

KeyPath = tuple[str | int, ...]
Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    file: str
    line: int | None
    path: str
    problem: str
    fix: str

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def message(self) -> str:
        return f"{self.path}: {self.problem}" if self.path else self.problem

    def __str__(self) -> str:
        return f"{self.location}  {self.severity}  {self.message} {self.fix}".rstrip()


class InvalidInput(SetupError):
    """Every problem with a run's files and agent, reported together."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics


@dataclass
class Diagnostics:
    """Collects problems. A mistake in a config is met once for each case, and kept once."""

    _found: dict[Diagnostic, None] = field(default_factory=dict)
    errors_seen: int = 0

    def add(self, diagnostic: Diagnostic) -> None:
        self._found[diagnostic] = None
        self.errors_seen += diagnostic.severity == "error"

    def about(self, file: object) -> "Place":
        """The place for a problem with a whole file, a folder or a flag."""
        return Place(self, str(file))

    def in_order(self) -> list[Diagnostic]:
        return sorted(self._found, key=lambda found: (found.file, found.line or 0))

    def raise_errors(self) -> None:
        if self.errors_seen:
            raise InvalidInput(self.in_order())


@dataclass(frozen=True)
class Place:
    """A value in a file. Its line is looked up only when there is something to say about it."""

    diagnostics: Diagnostics
    file: str
    line_of: Callable[[KeyPath], int | None] = lambda _: None
    path: KeyPath = ()

    def at(self, *keys: str | int) -> "Place":
        return Place(self.diagnostics, self.file, self.line_of, (*self.path, *keys))

    def on_line(self, line: int) -> "Place":
        return replace(self, line_of=lambda _: line)

    def error(self, problem: str, fix: str = "") -> None:
        self._report("error", problem, fix)

    def warn(self, problem: str, fix: str = "") -> None:
        self._report("warning", problem, fix)

    def _report(self, severity: Severity, problem: str, fix: str) -> None:
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path).removeprefix(".")
        self.diagnostics.add(Diagnostic(severity, self.file, self.line_of(self.path), dotted, problem, fix))


class Mistake(ValueError):
    """Raised by a validator to give its own words and fix, and the key at which to point."""

    def __init__(self, problem: str, fix: str, *keys: str | int) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem, self.fix, self.keys = problem, fix, keys


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {candidate.lower(): candidate for candidate in known}
    return next((by_folded[match] for match in get_close_matches(name.lower(), by_folded, 1, cutoff)), None)


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for a name that isn't among the known ones."""
    choices = sorted(known)
    if match := nearest(name, choices):
        return f'Did you mean "{match}"?'
    if not choices:
        return "Remove it."
    return f"Use one of: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else '.'}"
