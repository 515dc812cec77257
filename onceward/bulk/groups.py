"""Makes a call that takes many items look like one that takes a single item."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from onceward.bulk.party import LONGEST_WAIT, wait_for_the_others
from onceward.domain.effects import Refused, Unknown

type _Members[I, O] = list[tuple[I, asyncio.Future[O]]]


@dataclass
class _Group[I, O]:
    members: _Members[I, O] = field(default_factory=list)
    weight: int = 0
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
    """How long an item may wait for company, and then for room."""
    weight: Callable[[I], int] = lambda _: 0
    heaviest: int = 0
    """What the items of a call may weigh together."""
    _open: _Group[I, O] | None = field(default=None, init=False)

    async def __call__(self, item: I) -> O:
        await wait_for_the_others(self.patience)
        answer: asyncio.Future[O] = asyncio.get_running_loop().create_future()
        group = self._group_with_room_for(self.weight(item))
        group.members.append((item, answer))
        either: list[asyncio.Future[Any]] = [answer, group.call]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            # The item's lease has ended, and recovery counts on nothing leaving for it after that.
            self._close(group)
            group.call.cancel()
            raise
        if not answer.done():
            raise Unknown("The call was given up, since another item in it had run out of time.")
        return answer.result()

    def _group_with_room_for(self, weight: int) -> _Group[I, O]:
        group = self._open
        if group is None or len(group.members) >= self.most or group.weight + weight > self.heaviest:
            group = self._open = _Group()
            group.call = asyncio.create_task(self._leave(group))
        group.weight += weight
        return group

    def _close(self, group: _Group[I, O]) -> None:
        if self._open is group:
            self._open = None

    async def _leave(self, group: _Group[I, O]) -> None:
        if self.has_room:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.has_room(), self.patience.total_seconds())
        self._close(group)
        await self._send(group.members)

    async def _send(self, members: _Members[I, O]) -> None:
        try:
            answered = list(zip(members, await self.call([item for item, _ in members]), strict=True))
        except Exception as error:
            if isinstance(error, Refused) and (half := len(members) // 2):
                await asyncio.gather(self._send(members[:half]), self._send(members[half:]))
                return
            for _, answer in members:
                answer.set_exception(error)
        else:
            for (_, answer), result in answered:
                answer.set_result(result)
