"""One worker's calls to a provider. The pacer gives steps their turns; this spaces and counts the calls in them."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta

from onceward.domain import pacing
from onceward.domain.effects import NotTaken
from onceward.domain.pacing import Calendar, Pace
from onceward.runtime.services import per_worker

_SLOWEST = 2 * pacing.BURST
"""Calls a minute. A slower pace is left to the pacer, or one step's calls could never all get through."""


@dataclass
class Meter:
    calls: int = 0


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metered() -> Iterator[Meter]:
    with _meter.set(meter := Meter()):
        yield meter


class Limiter:
    def __init__(self, pace: Pace | None, at_once: int = 1000) -> None:
        self._pace = pace and Pace(provider=pace["provider"], per_minute=max(pace["per_minute"], _SLOWEST))
        self._calendar, self._connections = pacing.EMPTY, asyncio.Semaphore(at_once)

    async def has_room(self) -> None:
        """Returns once a call could leave."""
        await asyncio.sleep(self._next_slot()[1])
        async with self._connections:
            return

    @asynccontextmanager
    async def turn(self, within: timedelta) -> AsyncIterator[None]:
        """Goes around each call. Raises `NotTaken` if it could not leave `within` this time."""
        calendar, wait = self._next_slot()
        if wait >= within.total_seconds():
            raise NotTaken("The provider's rate limit leaves no room yet.")
        self._calendar = calendar
        try:
            async with asyncio.timeout(within.total_seconds()):
                await asyncio.sleep(wait)
                await self._connections.acquire()
        except TimeoutError:
            raise NotTaken("No connection came free in time.") from None
        if meter := _meter.get():
            meter.calls += 1
        try:
            yield
        finally:
            self._connections.release()

    def _next_slot(self) -> tuple[Calendar, float]:
        """The calendar with one more call, and the seconds until it."""
        now = time.monotonic()
        calendar, slot = pacing.reserve(self._calendar, self._pace, now) if self._pace else (self._calendar, now)
        return calendar, slot - now


def limiter_for(pace: Pace | None) -> Limiter:
    """This worker's, for that provider."""
    return _limiters().setdefault(pace and pace["provider"], Limiter(pace))


@per_worker
def _limiters() -> dict[str | None, Limiter]:
    return {}
