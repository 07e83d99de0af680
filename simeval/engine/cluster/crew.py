"""Hands each trial to the least busy worker, and to another if that one is lost."""

import asyncio
import logging
import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import dask
from distributed import Client, LocalCluster

from simeval.core.config.base import ModelChoice
from simeval.core.errors import SetupError
from simeval.core.transcript import Transcript
from simeval.core.verdict import Trial, TrialKey
from simeval.engine.cluster.host import Host
from simeval.engine.cluster.messages import Opening, Outcome, pack
from simeval.engine.cluster.shipping import Shipment, from_root, is_installed, ship
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan
from simeval.engine.scheduler import CrewLost
from simeval.models import local
from simeval.models.door import ModelDoor
from simeval.simulators.tools.relations import ALL_TRIALS

_SECONDS_TO_CONNECT = 20
_NO_WEB_PAGES: dict[str, Any] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
logger = logging.getLogger(__name__)


@dataclass
class _Worker:
    address: str
    host: Any
    busy_with: int = 0
    halted: str = ""
    lost: asyncio.Event = field(default_factory=asyncio.Event)

    async def call(self, message: bytes) -> Any:
        """Raises ConnectionError if the worker or its player is gone."""
        self.busy_with += 1
        calling, watching = asyncio.ensure_future(self._send(message)), asyncio.ensure_future(self.lost.wait())
        try:
            await asyncio.wait([calling, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.busy_with -= 1
            watching.cancel()
        if not calling.done() or calling.result() is None:
            self.lost.set()
            raise ConnectionError(f"The worker at {self.address} was lost.")
        if isinstance(reply := pickle.loads(calling.result()), Exception):
            raise reply
        return reply

    async def _send(self, message: bytes) -> Any:
        with suppress(OSError, RuntimeError, KeyError):  # how Dask says that an actor is gone
            return await self.host.call(message)


class Workers:
    def __init__(self, plan: Plan, workers: list[_Worker]) -> None:
        self._recording, self._workers = plan.recording, workers
        self._remote = bool(plan.options.cluster)
        self.processes = len(workers)

    @property
    def halted(self) -> str:
        if any(not (worker.halted or worker.lost.is_set()) for worker in self._workers):
            return ""
        return next(filter(None, (each.halted for each in self._workers)), "Every worker was lost. --resume goes on.")

    def interrupt(self) -> None:
        """Nothing blocks this process, and the players stop when they are dismissed."""

    async def play(self, planned: PlannedCase, key: TrialKey, folder: Path) -> tuple[Trial, Transcript]:
        outcome = await self._request("play", key, planned, key)
        for name, content in outcome.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        assert outcome.transcript
        return outcome.trial, outcome.transcript

    async def judge(self, planned: PlannedCase, trial: Trial, transcript: Transcript) -> Trial:
        return (await self._request("judge", trial.key, planned, trial, transcript)).trial

    async def _request(self, method: str, key: TrialKey, *arguments: object) -> Outcome:
        recording = self._recording
        recorded = recording.exchanges_of(str(key)) + recording.exchanges_of(ALL_TRIALS) if recording else []
        message = pack((method, recorded, *arguments), leaves_this_machine=self._remote)
        while left := [worker for worker in self._workers if not worker.lost.is_set()]:
            worker = min(left, key=lambda each: (bool(each.halted), each.busy_with))
            try:
                outcome: Outcome = await worker.call(message)
            except ConnectionError as error:
                logger.warning("%s %s goes to another.", error, key)
                continue
            worker.halted = outcome.halted
            for exchange in outcome.exchanges:
                assert recording
                recording.add(exchange)
            if outcome.log:
                logger.error("From the worker at %s:\n%s", worker.address, outcome.log.rstrip())
            return outcome
        raise CrewLost


@asynccontextmanager
async def open_workers(plan: Plan, door: ModelDoor, choices: list[ModelChoice]) -> AsyncIterator[Workers]:
    options, folder = plan.options, plan.agent.folder
    if not folder:
        raise SetupError("Workers load the agent themselves. Give its folder rather than the agent object.")
    shipment = ship(folder) if options.cluster else None
    opening = _opening(plan, folder, choices)
    pack([opening, *plan.all_rules], leaves_this_machine=bool(shipment))  # refuses before anything is sent
    async with AsyncExitStack() as stack:
        client = await _connect(plan, door, stack)
        addresses = sorted(await client.nthreads())[: min(options.workers or sys.maxsize, door.most_shares)]
        opening.limits, opening.budget = door.share(len(addresses))
        message = pack(("open", opening), leaves_this_machine=bool(shipment))
        starting = [asyncio.create_task(_start(client, each, shipment, message, stack)) for each in addresses]
        await asyncio.wait(starting)
        yield Workers(plan, await asyncio.gather(*starting))


def _opening(plan: Plan, folder: Path, choices: list[ModelChoice]) -> Opening:
    options = plan.options
    runs_locally = any(local.is_local(plan.providers.chosen(each).name) for each in choices)
    if runs_locally and not (options.cluster or options.replay):
        raise SetupError("A local model already uses every core, and each worker would load its own. Drop --workers.")
    name = from_root if options.cluster else str
    return Opening(
        replace(options, agent=None, config=None, record=None, replay=None, evalsets=(), model=plan.providers.override),
        agent=name(folder),
        import_paths=[name(Path(entry).resolve()) for entry in sys.path if not is_installed(entry)],
        choices=choices,
        limits={},
        budget=None,
        records=bool(options.record),
        replay=str(options.replay) if options.replay else None,
    )


async def _connect(plan: Plan, door: ModelDoor, stack: AsyncExitStack) -> Any:
    if address := plan.options.cluster:
        try:
            client = await stack.enter_async_context(Client(address, asynchronous=True, timeout=_SECONDS_TO_CONNECT))
            await client.wait_for_workers(plan.options.workers or 1, timeout=_SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise SetupError(
                f"Can't use the cluster at {address}: {error}. Check the address and its workers."
            ) from error
        return client
    stack.enter_context(dask.config.set(_NO_WEB_PAGES | {"distributed.worker.profile.enabled": False}))
    cluster = LocalCluster(
        n_workers=min(plan.options.workers or 1, door.most_shares),
        threads_per_worker=1,
        processes=False,  # the work is in the players
        host="127.0.0.1",
        protocol="tls",
        security=True,  # or any user of this machine could run code through it
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        dashboard=False,
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        asynchronous=True,
    )
    await stack.enter_async_context(cluster)
    return await stack.enter_async_context(Client(cluster, asynchronous=True, direct_to_workers=True))


async def _start(
    client: Any, address: str, shipment: Shipment | None, opening: bytes, stack: AsyncExitStack
) -> _Worker:
    where = (shipment.working_folder, shipment.files) if shipment else (None, {})
    try:
        worker = _Worker(address, await client.submit(Host, *where, actor=True, workers=[address], pure=False))
        stack.push_async_callback(_close, worker)
        await worker.call(opening)
    except (SetupError, ConnectionError, ImportError) as error:
        withheld = shipment and ", ".join(map(str, shipment.withheld))
        note = f" These were not sent, since they seem to hold keys: {withheld}" if withheld else ""
        raise SetupError(f"The worker at {address} can't start the run: {error}{note}") from error
    return worker


async def _close(worker: _Worker) -> None:
    if not worker.lost.is_set():
        with suppress(OSError, RuntimeError, KeyError):
            await asyncio.wait_for(worker.host.close(), _SECONDS_TO_CONNECT)
