"""Evalsets and cases as pytest's nodes. The first case to be set up plays all that were selected with it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from simeval.core.diagnostics import Diagnostics
from simeval.core.errors import SetupError
from simeval.core.files.documents import read_document
from simeval.core.files.evalsets import load_evalset
from simeval.core.runs import Run
from simeval.core.secrets import redact
from simeval.core.verdict import CaseResult
from simeval.pytest_plugin.runs import agent_of, play_once, shown
from simeval.reports.failures import failure_text


class EvalSetFile(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        """Only ids are needed here. A case's mistakes are left to the run, which has the agent's own matchers."""
        diagnostics = Diagnostics()
        document = read_document(shown(self.path), diagnostics)
        if not (ids := load_evalset(document).written_ids if document else ()):
            raise self.CollectError(redact("\n".join(map(str, diagnostics.in_order()))))
        if not (agent := agent_of(self.path, self.config)):
            raise self.CollectError(f"No agent.py is at or above {shown(self.path)}. Give --simeval-agent.")
        for eval_id in ids:
            yield CaseItem.from_parent(self, name=eval_id, agent=agent)


class CaseItem(pytest.Item):
    def __init__(self, *, agent: Path, **node: Any) -> None:
        super().__init__(**node)
        self.agent = agent
        self.add_marker("simeval")
        self._run: Run | None = None
        self._results: list[CaseResult] = []
        self._problem = ""

    def setup(self) -> None:
        """What could not be decided is reported from here, which makes it pytest's ERROR rather than FAILED."""
        if not (self._results or self._problem):
            _play([self, *self._companions()], self.config)
        if self._problem:
            pytest.fail(self._problem, pytrace=False)
        if not any(result.status == "failed" for result in self._results):
            self.runtest()

    def runtest(self) -> None:
        assert self._run is not None and self._results
        if missed := [result for result in self._results if result.status != "passed"]:
            stopped = self._run.ending.stopped_early if self._run.ending else ""
            texts = [*(failure_text(self._run, result) for result in missed), stopped]
            pytest.fail("\n".join(filter(None, texts)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def _companions(self) -> Iterator["CaseItem"]:
        """A case that may be skipped isn't played in advance."""
        for item in self.session.items:
            if isinstance(item, CaseItem) and item is not self and item.agent == self.agent:
                skippable = item.get_closest_marker("skip") or item.get_closest_marker("skipif")
                if not (skippable or item._results or item._problem):
                    yield item


def _play(items: list[CaseItem], config: pytest.Config) -> None:
    order = {item: index for index, item in enumerate(items[0].session.items)}
    items.sort(key=order.__getitem__)  # so that every xdist worker asks for the same run
    files = {path: str(shown(path)) for path in {item.path for item in items}}
    try:
        run = play_once(items[0].agent, [f"{files[item.path]}:{item.name}" for item in items], config)
    except SetupError as error:
        for item in items:
            item._problem = f"Nothing was played: see the error of {items[0].nodeid}."
        items[0]._problem = redact(str(error))
        return
    real_paths = {file: Path(file).resolve() for file in files.values()}
    results = defaultdict(list)
    for entry, result in zip(run.header.cases, run.cases, strict=True):
        results[real_paths[entry.file], entry.variant_of or entry.eval_id].append(result)
    for item in items:
        item._run, item._results = run, results[real_paths[files[item.path]], item.name]
        item.user_properties.append(("simeval_run", str(run.folder)))
