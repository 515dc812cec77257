"""One piece of work at a time for something outside. Its holder's record says whether a lock counts."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from azure.core.exceptions import HttpResponseError

from onceward.domain import attention
from onceward.domain.base import digest
from onceward.domain.problems import Unreadable
from onceward.domain.records import Doubt
from onceward.domain.work import Work, next_backoff
from onceward.ledger import keys, table
from onceward.ledger.context import StepContext

BLOCKED = "waiting_for_lock"


async def acquire_lock[T](
    ctx: StepContext[T], name: str, holds: Callable[[Work[T]], bool], patience: timedelta
) -> bool:
    """If the lock is taken the work rests. A person is told after `patience`, or at once if its holder has stopped.

    `holds(work)` must be true in the ledger before this is called, and for as long as the lock is needed.
    """
    ledger, work = ctx.record.ledger, ctx.work
    wait = partial(_wait, least=ctx.first_retry)
    place = keys.shard(name), f"lock|{digest(name)[:32]}"
    entity = await ledger.table.get(*place)
    if entity is not None and (holder := json.loads(table.text_of(entity))["holder"]) != work.id:
        held = stopped = True
        with suppress(Unreadable):
            other = await ledger.find(holder, type(work))
            held, stopped = bool(other and holds(other.work)), bool(other and other.work.attention)
        if held:
            await ctx.change(partial(wait, holder=holder, patience=timedelta(0) if stopped else patience))
            return False
    # Written even if it is ours already: a rival may have judged it free while this work was back in review.
    row = table.row(*place, json.dumps({"format": 1, "holder": work.id, "version": work.version}))
    try:
        await ledger.table.commit(table.replace(row, str(entity.metadata["etag"])) if entity else table.create(row))
    except HttpResponseError:
        await ctx.change(partial(wait, holder="Other work", patience=patience))
        return False
    await ctx.change(lambda work, now: attention.clear(work, now, BLOCKED))
    return True


def _wait(work: Work[Any], now: datetime, *, holder: str, patience: timedelta, least: timedelta) -> None:
    work.resume_at(next_backoff(work.entered_at, now, least, timedelta(minutes=1)))
    if now >= work.budget_end(work.entered_at, patience) and work.attention is None:
        known = f"{holder} holds what this needs, and has stopped or is slow to finish."
        check = "Deal with that work first, and this goes on by itself; or abandon this."
        attention.open(work, now, Doubt.INTERVENTION, BLOCKED, known=known, check=check, resolutions=[])
