"""Tasks that move together: each waits for the others before a request, so that they can share it."""

import asyncio
from collections.abc import Coroutine, Iterable
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

LONGEST_WAIT = timedelta(seconds=3)


class _Party:
    def __init__(self, size: int) -> None:
        self._expected, self._waiting, self._all_here = size, 0, asyncio.Event()

    async def assemble(self, within: timedelta) -> None:
        all_here = self._all_here
        self._waiting += 1
        self._go_if_complete()
        try:
            await asyncio.wait_for(all_here.wait(), within.total_seconds())
        except TimeoutError:
            if not all_here.is_set():
                self._expected = self._waiting  # so that one slow member holds the others up only once
                self._go_if_complete()

    def leave(self) -> None:
        self._expected -= 1
        self._go_if_complete()

    def _go_if_complete(self) -> None:
        if self._waiting >= self._expected:
            self._all_here.set()
            self._waiting, self._all_here = 0, asyncio.Event()


_current: ContextVar[_Party | None] = ContextVar("party", default=None)


async def together[R](jobs: Iterable[Coroutine[Any, Any, R]]) -> list[R]:
    """Like `asyncio.gather`. Their commits share transactions, and their calls through `Groups` share requests."""
    members = list(jobs)
    with _current.set(party := _Party(len(members))):
        tasks = [asyncio.create_task(job) for job in members]
    for task in tasks:
        task.add_done_callback(lambda _: party.leave())
    return await asyncio.gather(*tasks)


def has_company() -> bool:
    return _current.get() is not None


async def wait_for_the_others(within: timedelta) -> None:
    """They all go on in the same turn of the event loop."""
    if party := _current.get():
        await party.assemble(min(within, LONGEST_WAIT))
