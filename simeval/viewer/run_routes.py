"""Stored runs for the page: their data, their sound, their reviews, and their conversations saved as cases."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from simeval.core.errors import SetupError
from simeval.core.reviews import add_review, parse_review, read_reviews
from simeval.core.runs import Run, read_ending, read_header, stored_runs
from simeval.core.verdict import TrialKey
from simeval.reports.page.audio import audio_path
from simeval.reports.page.data import RunData
from simeval.viewer.exchange import SaveRequest, as_json

Version = tuple[tuple[int, int], ...]


class _SaveTrial(SaveRequest):
    trial: TrialKey


class RunRoutes:
    def __init__(self, named: Run | None) -> None:
        """`named` is served too, wherever its folder is."""
        self._named = {named.id: named.folder} if named else {}
        self.routes = [
            Route("/runs", self._list),
            Route("/runs/{run}/index", lambda request: as_json(RunData(self._run(request)).index())),
            Route("/runs/{run}/cases/{chunk:int}", self._chunk),
            Route("/runs/{run}/audio", self._audio),
            Route("/runs/{run}/reviews", self._review, methods=["POST"]),
            Route("/runs/{run}/scripts", self._save, methods=["POST"]),
        ]

    def _list(self, request: Request) -> Response:
        folders = sorted(self._folders().items(), reverse=True)
        return as_json([{"id": name} | _overview(folder, _version(folder)) for name, folder in folders])

    def _chunk(self, request: Request) -> Response:
        return as_json(RunData(self._run(request)).chunk(request.path_params["chunk"]))

    def _audio(self, request: Request) -> Response:
        if not (path := audio_path(self._folder(request), request.query_params.get("file", ""))):
            raise HTTPException(404, "The run's folder holds no such recording.")
        return FileResponse(path, media_type="audio/wav")

    async def _review(self, request: Request) -> Response:
        review = parse_review(await request.body())
        run = await run_in_threadpool(self._run, request)
        add_review(run, review)
        return as_json(read_reviews(run))

    async def _save(self, request: Request) -> Response:
        from simeval.engine.scripting import save_trial  # it imports ADK, which browsing doesn't need

        asked = _SaveTrial.model_validate_json(await request.body())
        run = await run_in_threadpool(self._run, request)
        if asked.trial not in run.trials:
            raise HTTPException(404, "The run has no such trial.")
        return as_json(save_trial(run, asked.trial, asked.evalset(), asked.name)._asdict())

    def _folders(self) -> dict[str, Path]:
        return {folder.name: folder for folder in stored_runs()} | self._named

    def _folder(self, request: Request) -> Path:
        """Looked up among the runs, so that no name in a request becomes a path."""
        if not (folder := self._folders().get(request.path_params["run"])):
            raise HTTPException(404, "There is no such run here.")
        return folder

    def _run(self, request: Request) -> Run:
        folder = self._folder(request)
        return _opened(folder, _version(folder))


def _version(folder: Path) -> Version:
    """Changes as a run goes on."""
    files = (folder / name for name in ("trials.jsonl", "results.json"))
    return tuple((stat.st_mtime_ns, stat.st_size) for file in files if file.exists() and (stat := file.stat()))


@lru_cache(maxsize=2)
def _opened(folder: Path, version: Version) -> Run:
    return Run.open(folder)


@lru_cache(maxsize=10_000)
def _overview(folder: Path, version: Version) -> dict[str, Any]:
    try:
        header, ending = read_header(folder), read_ending(folder)
    except (SetupError, OSError, ValueError) as error:  # one damaged run mustn't hide the others
        return {"problem": str(error).splitlines()[0]}
    outcome = {"seconds": ending.seconds, "counts": Counter(case.status for case in ending.cases)} if ending else {}
    return {"agent": header.agent, "started": header.started} | outcome
