"""Timer triggers in virtual time. A month holds half a million sweeps, so those with nothing to do are left out."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime

from cronsim import CronSim

from onceward.ledger import keys
from onceward.ledger.log import log_failure
from onceward.testing.functions import Timer
from onceward.testing.loop import VirtualLoop
from onceward.testing.storage import Storage

SWEEPER = "onceward_sweep"
_LONGEST_GAP = 300


def _tick_after(schedule: str, moment: float) -> float:
    return next(CronSim(schedule, datetime.fromtimestamp(moment, UTC))).timestamp()


class Timers:
    def __init__(
        self,
        loop: VirtualLoop,
        timers: Mapping[str, Timer],
        storage: Storage,
        run: Callable[[Timer], Awaitable[object]],
    ) -> None:
        self._loop, self._storage, self._run = loop, storage, run
        self._sweeper = timers.get(SWEEPER)
        self._last_ticks = {timer: time.time() for name, timer in timers.items() if name != SWEEPER}
        self._alarm: asyncio.Handle | None = None
        self._alarm_for: float | None = None
        self._is_sweeping, self._gap = False, 0.0

    def catch_up(self) -> None:
        """Runs each of the other timers once if its time has come, however often it has."""
        for timer, last in self._last_ticks.items():
            if _tick_after(timer.schedule, last) <= time.time():
                self._last_ticks[timer] = time.time()
                self._loop.create_task(self._fire(timer), context=self._loop.root.copy())

    def reminders_changed(self) -> None:
        self._gap = 0
        self._loop.root.copy().run(self._arm)

    def _first_due(self) -> float | None:
        found = (
            self._storage.between(shard, keys.reminders(), keys.reminders() + keys.END, 1) for shard in keys.SHARDS
        )
        return min((int(rows[0]["RowKey"].split("|")[1]) / 1000 for rows in found if rows), default=None)

    def _arm(self) -> None:
        if self._is_sweeping or not self._sweeper or (due := self._first_due()) == self._alarm_for:
            return
        if self._alarm:
            self._alarm.cancel()
        self._alarm_for = due
        if due is not None:
            now = time.time()
            tick = _tick_after(self._sweeper.schedule, max(due, now + self._gap))
            self._alarm = self._loop.call_later(tick - now, lambda: self._loop.create_task(self._sweep()))

    async def _sweep(self) -> None:
        """While passes change nothing, as when storage is down, they come further and further apart."""
        assert self._sweeper
        self._is_sweeping, self._alarm_for, self._gap = True, None, min(2 * self._gap + 1, _LONGEST_GAP)
        await self._fire(self._sweeper)
        self._is_sweeping = False
        self._arm()

    async def _fire(self, timer: Timer) -> None:
        try:
            await self._run(timer)
        except Exception as error:
            log_failure("timer", error)
