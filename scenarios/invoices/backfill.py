"""Files the invoices that 0.2.0 stored under their marks, once, so that new ones are screened against them too."""

import asyncio
from datetime import timedelta
from functools import partial

from onceward.lowlevel import Json, Register, lists, per_worker, services, utcnow
from scenarios.invoices import screening
from scenarios.invoices.flow import invoices
from scenarios.invoices.likeness import Likeness

AT_A_TIME = timedelta(seconds=20)
PER_SHARD = 100
_UPGRADES, _NAME, _DONE = Register("upgrades"), "invoice marks", "~"


class _Backfill:
    def __init__(self) -> None:
        self._is_done, self._one_at_a_time = False, asyncio.Lock()

    async def catch_up(self) -> bool:
        until = utcnow() + AT_A_TIME
        async with self._one_at_a_time:
            while not self._is_done and utcnow() < until:
                self._is_done = await _file_some() == _DONE
        return self._is_done


_backfill = per_worker(_Backfill)


async def has_caught_up() -> bool:
    """Works at it for a while. Nothing may be screened until this is True."""
    return await _backfill().catch_up()


async def _file_some() -> str:
    ledger = services().ledger
    if (after := (await _UPGRADES.get(ledger, _NAME)).get("after", "")) == _DONE:
        return _DONE
    works, last = await lists.in_order(ledger, invoices, after, PER_SHARD)
    await screening.file([(work.id, Likeness(work.data.invoice)) for work in works if not work.data.screening])
    return str((await _UPGRADES.change(ledger, _NAME, partial(_moved_on, to=last or _DONE)))["after"])


def _moved_on(stored: Json, *, to: str) -> Json:
    return {"after": max(stored.get("after", ""), to)}
