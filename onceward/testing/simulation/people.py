"""People in a simulation: they keep an agenda, repeat a request that got no answer, and wait in virtual time."""

import asyncio
import heapq
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import httpx

from onceward.domain.base import Json
from onceward.local.client import Client, Refusal
from onceward.local.drill.story import Actor
from onceward.testing.simulation.faulty_wire import FaultyWire
from onceward.testing.simulation.observer import Observer
from onceward.testing.simulation.schedule import DAY
from onceward.testing.stack import VirtualStack
from onceward.web.views import Summary

HORIZON = 3650 * DAY
MAX_CALLS = 20_000
_LONGEST_PAUSE_AFTER_AN_ERROR = 600


class CutShort(Exception):
    """The story can't go on as written: its work was cancelled, or ran out of time."""


class StartOver(Exception):
    """The ledger has been restored, so people send everything again."""


class NeverSettles(Exception):
    pass


class Agenda:
    def __init__(self, stack: VirtualStack, observer: Observer, wire: FaultyWire) -> None:
        self._stack, self._wire = stack, wire
        self._errands: list[tuple[float, int, Callable[[], object]]] = []
        self._order, self._news = count(), asyncio.Event()
        observer.listeners.append(lambda *_: self._news.set())

    @property
    def is_empty(self) -> bool:
        return not self._errands

    def add(self, seconds: float, errand: Callable[[], object]) -> None:
        """An errand that gets no answer is run again. One that is refused is dropped."""
        heapq.heappush(self._errands, (time.monotonic() + seconds, next(self._order), errand))
        self._news.set()

    def until[T](self, attempt: Callable[[], T | None]) -> T:
        pause = 0.2
        while True:
            try:
                if result := attempt():
                    return result
            except (httpx.TransportError, Refusal) as error:
                if not is_transient(error):
                    raise
                pause = min(pause, _LONGEST_PAUSE_AFTER_AN_ERROR)
            pause = 0.2 if self._wait(pause) else 2 * pause

    def _wait(self, seconds: float) -> bool:
        """Whether there was news."""
        if self._stack.loop.elapsed > HORIZON or self._wire.calls > MAX_CALLS:
            raise NeverSettles
        if self._errands:
            seconds = min(seconds, self._errands[0][0] - time.monotonic())
        self._stack.run(self._news_or(seconds))
        had_news = self._news.is_set()
        self._news.clear()
        while self._errands and self._errands[0][0] <= time.monotonic():
            self._run(heapq.heappop(self._errands)[2])
        return had_news

    async def _news_or(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), seconds)

    def _run(self, errand: Callable[[], object]) -> None:
        try:
            errand()
        except (httpx.TransportError, Refusal) as error:
            if is_transient(error):
                self.add(_LONGEST_PAUSE_AFTER_AN_ERROR / 2, errand)


def is_transient(error: Exception) -> bool:
    return not isinstance(error, Refusal) or error.status >= 500


@dataclass(kw_only=True)
class SimulatedActor(Actor):
    """It leaves the attention queue to the operator, and waits on."""

    agenda: Agenda = field(repr=False)
    observer: Observer = field(repr=False)
    was_cancelled: bool = False
    is_repeating: bool = False

    @property
    def is_cut_short(self) -> bool:
        return self.was_cancelled or self.observer.has_lapsed

    def until[T](self, attempt: Callable[[], T | None]) -> T:
        def unless_cut_short() -> T | None:
            if self.is_cut_short:
                raise CutShort
            return attempt()

        return self.agenda.until(unless_cut_short)

    def wait(self, work_id: str, *wanted: str) -> Json:
        def reached() -> Json | None:
            work = self.observer.works.get(work_id)
            is_there = work and not work.attention and {work.state, work.phase} & {"done", *wanted}
            return Summary.of(work).model_dump(mode="json") if work and is_there else None

        return self.until(reached)

    def decide(self, work_id: str, decision: str = "approve", *, by: Client | None = None) -> None:
        """A correction may void the approval that was read, and then its successor is decided."""
        earlier = self.decided_at
        while self.wait(work_id, "waiting")["state"] == "waiting":
            try:
                super().decide(work_id, decision, by=by)
                break
            except Refusal as refusal:
                if refusal.status not in (404, 409):
                    raise
                time.sleep(1)
        if self.is_repeating:
            self.decided_at = min(earlier, self.decided_at)
