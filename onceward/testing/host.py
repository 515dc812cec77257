"""A Functions host in virtual time: storage, a task hub, workers and timers, for one indexed app."""

from collections.abc import Callable
from functools import partial
from typing import Any

from onceward.ledger import keys
from onceward.ledger.transactions import Row
from onceward.testing.functions import Functions
from onceward.testing.hub import Hub, HubClient
from onceward.testing.loop import VirtualLoop
from onceward.testing.storage import Storage
from onceward.testing.timers import Timers
from onceward.testing.wire import Call, Channel, Wire
from onceward.testing.workers import Worker, Workers

ACTIVITIES = "activities"
"""While this place is down every activity fails, as after a bad deploy."""


class Host:
    def __init__(self, loop: VirtualLoop, functions: Functions, wire: Wire, skews: list[float]) -> None:
        self._functions, self._wire = functions, wire
        self.watchers: list[Callable[[Row], object]] = []
        """Each is told of every row that is written or deleted."""
        self.storage = Storage(self._changed)
        self.workers = Workers(partial(Worker, loop, self.storage, wire), skews)
        self.hub = Hub(loop, functions.orchestrators, functions.entities, self._run_activity)
        self.client: Any = HubClient(self.hub, wire)
        self.timers = Timers(loop, functions.timers, self.storage, lambda timer: self.invoke(timer.run))

    async def invoke(self, function: Callable[[Any], Any]) -> Any:
        """On one of the workers, with the Durable client."""
        return await self.workers.run(partial(function, self.client))

    async def _run_activity(self, name: str, given: Any) -> Any:
        run = partial(self.workers.run, partial(self._functions.activities[name], given))
        return await self._wire.carry(Call(Channel.ENGINE, ACTIVITIES, f"the activity {name}", writes=True), run)

    def _changed(self, row: Row) -> None:
        if row["RowKey"].startswith(keys.reminders()):
            self.timers.reminders_changed()
        for watcher in self.watchers:
            watcher(row)
