"""Makes a call that takes many items look like one that takes a single item."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from math import inf
from typing import Any

from onceward.bulk.party import LONGEST_WAIT, wait_for_the_others
from onceward.domain.effects import NotTaken, Refused, Unknown

type _Members[I, O] = list[tuple[I, asyncio.Future[O]]]

deadline: ContextVar[float] = ContextVar("deadline", default=inf)
"""When the call that this task is making will be given up, by the monotonic clock."""
_TO_SPARE = 4
"""Times `patience`: what a call may need to get its turn and its reply."""


@dataclass
class _Group[I, O]:
    members: _Members[I, O] = field(default_factory=list)
    weight: int = 0
    deadline: float = inf
    has_left: bool = False
    call: asyncio.Task[None] = field(init=False)


@dataclass
class Groups[I, O]:
    """An item goes as soon as there is room for a call, with all others that have come by then."""

    call: Callable[[list[I]], Awaitable[Sequence[O]]]
    """Gives an answer for each item, in order. If it raises `Refused`, each half of the items is tried by itself."""
    most: int
    """Items in a call."""
    has_room: Callable[[], Awaitable[object]] | None = None
    """Returns once a call could leave."""
    patience: timedelta = LONGEST_WAIT
    """How long an item may wait for company, and then for room. An eighth of its timeout suits."""
    weight: Callable[[I], int] = lambda _: 0
    heaviest: int = 0
    """What the items of a call may weigh together."""

    def __post_init__(self) -> None:
        self._open: _Group[I, O] | None = None
        self._size = self.most

    async def __call__(self, item: I) -> O:
        if not self._has_time(deadline.get()):  # it would cut the others' call short
            (only,) = await self.call([item])
            return only
        await wait_for_the_others(self.patience)
        answer: asyncio.Future[O] = asyncio.get_running_loop().create_future()
        group = self._join(item, answer)
        either: list[asyncio.Future[Any]] = [answer, group.call]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            # The item's lease has ended, and recovery counts on nothing leaving for it after that.
            self._close(group)
            group.call.cancel()
            raise
        if not answer.done():
            raise (Unknown if group.has_left else NotTaken)("Another item in its call ran out of time.")
        return answer.result()

    def _has_time(self, until: float, beside: float = 0) -> bool:
        return time.monotonic() + beside + _TO_SPARE * self.patience.total_seconds() < until

    def _join(self, item: I, answer: asyncio.Future[O]) -> _Group[I, O]:
        group, weight = self._open, self.weight(item)
        if group is None or len(group.members) >= self._size or group.weight + weight > self.heaviest:
            group = self._open = _Group()
            group.call = asyncio.create_task(self._leave(group))
        group.members.append((item, answer))
        group.weight, group.deadline = group.weight + weight, min(group.deadline, deadline.get())
        return group

    def _close(self, group: _Group[I, O]) -> None:
        if self._open is group:
            self._open = None

    async def _leave(self, group: _Group[I, O]) -> None:
        if self.has_room:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.has_room(), self.patience.total_seconds())
        self._close(group)
        group.has_left = True
        await self._send(group.members, group.deadline)

    async def _send(self, members: _Members[I, O], until: float) -> None:
        began, half = time.monotonic(), len(members) // 2
        try:
            answered = list(zip(members, await self.call([item for item, _ in members]), strict=True))
        except Exception as error:
            if not (isinstance(error, Refused) and half):
                _fail(members, error)
            elif self._has_time(until, beside=time.monotonic() - began):
                await asyncio.gather(self._send(members[:half], until), self._send(members[half:], until))
            else:
                self._size = half  # so that they aren't all together again when they come back
                _fail(
                    members, NotTaken("Its call was refused for some item in it, and there was no time to see which.")
                )
        else:
            self._size = min(self.most, self._size + len(members))
            for (_, answer), result in answered:
                answer.set_result(result)


def _fail[I, O](members: _Members[I, O], error: Exception) -> None:
    for _, answer in members:
        answer.set_exception(error)
