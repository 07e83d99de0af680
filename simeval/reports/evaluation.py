"""A finished run as a test sees it."""

from collections import Counter
from io import StringIO
from pathlib import Path
from typing import Self

from simeval.core.runs import Run
from simeval.core.verdict import CaseResult
from simeval.reports.text import plain_console


class Evaluation(Run):
    """What `evaluate` returns. It is true only if the run passed, so `assert evaluate(...)` can fail."""

    @classmethod
    def at(cls, folder: Path) -> Self:
        opened = cls.open(folder.resolve())  # a test may change its working folder before it reads a transcript
        assert isinstance(opened, cls)
        return opened

    @property
    def passed(self) -> bool:
        """Whether `simeval run` would have exited with 0."""
        return self.exit_code == 0

    def case(self, eval_id: str, eval_set_id: str | None = None) -> CaseResult:
        found = [case for case in self.cases if case.eval_id == eval_id and eval_set_id in (None, case.eval_set_id)]
        if len(found) != 1:
            raise LookupError(f"{len(found)} cases are called {eval_id!r}." + " Give eval_set_id too." * bool(found))
        return found[0]

    def report(self, *, detailed: bool = False) -> str:
        """The failures and the summary, as the command line prints them."""
        from simeval.reports.terminal import print_results

        print_results(plain_console(printed := StringIO()), self, detailed=detailed)
        return printed.getvalue()

    def assert_passed(self) -> Self:
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.passed:
            raise AssertionError(f"{self._tally()}\n{self.report()}")
        return self

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Evaluation {self.id}: {self._tally()}>"

    def _tally(self) -> str:
        counts = Counter("undecided" if case.status == "error" else case.status for case in self.cases)
        return ", ".join(f"{count} {status}" for status, count in counts.most_common())
