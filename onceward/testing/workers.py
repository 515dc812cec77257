"""Workers that share one process. Each has its own clients and its own clock, and can be killed."""

import asyncio
import inspect
import json
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from onceward.domain.people import Caller
from onceward.domain.problems import Unauthenticated
from onceward.ledger.documents import Documents
from onceward.ledger.records import Ledger
from onceward.runtime.services import Services, current_services
from onceward.testing.clock import skew
from onceward.testing.loop import VirtualLoop
from onceward.testing.storage import MemoryContainer, MemoryTable, Storage
from onceward.testing.wire import Wire
from onceward.web.oidc import issuer


class WorkerDied(Exception):
    pass


def token_for(user: str, roles: list[str], *, human: bool = True) -> str:
    return json.dumps({"person": {"id": user, "name": user}, "roles": roles, "human": human})


class _TrustingIssuer:
    async def caller(self, token: str) -> Caller:
        with suppress(ValueError):
            return Caller.model_validate_json(token)
        raise Unauthenticated("The token is not valid.")


class Worker(Services):
    def __init__(self, loop: VirtualLoop, storage: Storage, wire: Wire, ahead: float) -> None:
        super().__init__()
        self.ahead, self.alive, self._loop = ahead, True, loop
        self.ledger = Ledger(MemoryTable(storage, wire), self.settings.patience)
        self.documents = Documents(MemoryContainer(storage, wire))  # type: ignore[arg-type]
        self.made[issuer] = _TrustingIssuer()
        self.context = loop.root.copy()
        self.context.run(current_services.set, self)
        self.context.run(skew.set, ahead)

    async def run(self, function: Callable[[], Any]) -> Any:
        """The caller may stop waiting, and the function goes on."""

        async def call() -> Any:
            result = function()
            return await result if inspect.isawaitable(result) else result

        job = self._loop.create_task(call(), context=self.context.copy())
        job.add_done_callback(lambda _: job.cancelled() or job.exception())
        await asyncio.wait([job])
        if job.cancelled():
            raise WorkerDied
        return job.result()

    def kill(self) -> None:
        self.alive = False
        for job in tasks_in_order(self._loop):
            if job.get_context().get(current_services) is self:
                job.cancel()

    async def release_clients(self) -> None:
        for client in self.made.values():
            if close := getattr(client, "aclose", None):
                await close()
        if "credential" in vars(self):
            await self.credential.close()
        if "http" in vars(self):
            await self.http.session.close()


def tasks_in_order(loop: asyncio.AbstractEventLoop) -> list[asyncio.Task[Any]]:
    """As they were made, since a set's order would differ from run to run."""
    return sorted(asyncio.all_tasks(loop), key=lambda job: (len(job.get_name()), job.get_name()))


class Workers:
    def __init__(self, make: Callable[[float], Worker], skews: list[float]) -> None:
        self._make = make
        self.living = [make(ahead) for ahead in skews]
        self.all = list(self.living)

    async def run(self, function: Callable[[], Any]) -> Any:
        return await random.choice(self.living).run(function)

    def kill(self, worker: Services | None = None) -> None:
        """That one or all. Each is replaced at once."""
        for place, victim in enumerate(self.living):
            if worker in (None, victim):
                victim.kill()
                self.living[place] = self._make(victim.ahead)
                self.all.append(self.living[place])
