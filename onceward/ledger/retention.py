"""Purges the documents of work that finished long ago. Records and keys stay, since they refuse duplicates."""

import asyncio
from collections.abc import Callable, Container, Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from onceward.domain.problems import Unreadable
from onceward.domain.work import State, Work
from onceward.ledger import keys, lists
from onceward.ledger.records import AnyWork, Ledger, Transition, utcnow

if TYPE_CHECKING:
    from onceward.ledger.documents import Documents

PER_SHARD = 250


def stays_purged[T](work: Work[T], change: Transition[T, None] | None) -> bool:
    """True if the work stays purged. Don't upload blobs then: retention never revisits purged work."""
    if work.purged and change:
        work = work.model_copy(deep=True)
        change(work, utcnow())
    return work.purged


async def purge(
    ledger: Ledger,
    documents: Documents,
    scenarios: Sequence[str],
    parents: Container[str],
    finished_before: datetime,
    kept: Callable[[AnyWork], Container[str]] = lambda _: (),
) -> None:
    """Purged work leaves the list of done work, so no pass reads it again.

    `parents` are the kinds whose documents are kept while any of their members is open. `kept` gives those that stay.
    """

    def is_due(work: Work[Any]) -> bool:
        return work.state is State.DONE and work.finished_at is not None and work.finished_at < finished_before

    def mark(work: Work[Any], now: datetime) -> None:
        if is_due(work):
            work.purged = True
            work.note("purged", now)

    async def purge_one(work_id: str) -> bool:
        record = await ledger.open(work_id, AnyWork)
        members = await lists.members(ledger, work_id) if record.work.kind in parents else []
        needed = not is_due(record.work) or any(member.state is not State.DONE for member in members)
        if not needed and await documents.purge(work_id, finished_before, kept(record.work)):
            await record.change(mark)
        return record.work.purged

    async def purge_shard(scenario: str, shard: str) -> None:
        """Work that must stay, or can't be read, doesn't use up the pass's share."""
        done, purged = keys.listing(scenario, State.DONE), 0
        due = ledger.table.scan(shard, done + keys.newest_first(finished_before), done + keys.END, select=["RowKey"])
        async with aclosing(due):
            async for row in due:
                with suppress(Unreadable):
                    purged += await purge_one(keys.work_id_in(row["RowKey"]))
                if purged == PER_SHARD:
                    return

    await asyncio.gather(*(purge_shard(scenario, shard) for scenario in scenarios for shard in keys.SHARDS))
