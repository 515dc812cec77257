"""Lists, searches and counts, each from index rows: none reads more than it shows."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from onceward.domain.kind import Kind, search_prefix
from onceward.domain.problems import Unreadable
from onceward.domain.work import State, Work
from onceward.ledger import keys, table
from onceward.ledger.encoding import decode
from onceward.ledger.records import AnyWork, Ledger

TALLY_PER_SHARD = 1000
CURSOR_PATTERN = r"^[0-3]\|[0-9]{14}\|[a-z0-9_-]{1,60}$"


@dataclass(frozen=True)
class Page:
    items: list[AnyWork] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """The ids of work that belongs on this page, and whose record can't be read."""
    next: str | None = None


@dataclass(frozen=True)
class Member:
    index: int
    row: int
    state: State
    phase: str
    work_id: str


async def page(ledger: Ledger, scenarios: Sequence[str], state: State | None, cursor: str | None, limit: int) -> Page:
    async def positions(scenario: str, shard: str) -> list[str]:
        base, wanted = keys.listing(scenario), keys.listing(scenario, state)
        found = await ledger.table.keys(shard, max(wanted, base + (cursor or "")), wanted + keys.END, limit=limit + 1)
        return [key.removeprefix(base) for key in found]

    ranges = await asyncio.gather(*(positions(scenario, shard) for scenario in scenarios for shard in keys.SHARDS))
    merged = list(islice(heapq.merge(*ranges), limit + 1))
    found = await _load(ledger, map(keys.work_id_in, merged[:limit]))
    # A record may have moved on since its index row was read.
    works = [work for work in found.items if state in (None, work.state)]
    return Page(works, found.unreadable, merged[-2] if len(merged) > limit else None)


async def search(ledger: Ledger, kinds: Sequence[str], business_key: str, limit: int) -> Page:
    prefixes = [keys.record(f"{kind}-{search_prefix(business_key)}") for kind in kinds]
    found = await asyncio.gather(
        *(ledger.table.keys(shard, key, key + keys.END, limit=limit) for key in prefixes for shard in keys.SHARDS)
    )
    return await _load(ledger, sorted(keys.work_id_in(key) for shard in found for key in shard)[:limit])


async def in_order[T](ledger: Ledger, kind: Kind[T], after: str, per_shard: int) -> tuple[list[Work[T]], str | None]:
    """All readable work of a kind by its id, purged or not: some that come `after` an id, and where to go on from."""
    prefix = keys.record(f"{kind.name}-")

    async def texts(shard: str) -> dict[str, str]:
        rows = ledger.table.scan(shard, max(prefix, keys.record(after)), prefix + keys.END, limit=per_shard)
        return {keys.work_id_in(row["RowKey"]): table.text_of(row) async for row in rows}

    shards = await asyncio.gather(*map(texts, keys.SHARDS))
    last = min((max(shard) for shard in shards if len(shard) == per_shard), default=None)
    works = []
    for work_id, text in (each for shard in shards for each in shard.items() if each[0] <= (last or keys.END)):
        with suppress(Unreadable):
            works.append(decode(kind.record, work_id, text))
    return works, last


async def members(ledger: Ledger, group: str) -> list[Member]:
    """The members of a group that have not succeeded, or not yet."""
    prefix = keys.members(group)
    found = await asyncio.gather(*(ledger.table.keys(shard, prefix, prefix + keys.END) for shard in keys.SHARDS))
    parts = (key.removeprefix(prefix).split("|") for key in heapq.merge(*found))
    return [Member(int(index), int(row), State(state), phase, work_id) for index, row, state, phase, work_id in parts]


async def _load(ledger: Ledger, work_ids: Iterable[str]) -> Page:
    page = Page()

    async def read(work_id: str) -> AnyWork | None:
        try:
            record = await ledger.find(work_id, AnyWork)
        except Unreadable:
            page.unreadable.append(work_id)
            return None
        return record.work if record else None

    page.items.extend(filter(None, await asyncio.gather(*map(read, dict.fromkeys(work_ids)))))
    return page


@dataclass(frozen=True)
class Tally:
    """A scenario's open work."""

    scenario: str
    counts: Counter[State]
    capped: bool
    """There is more than was counted."""
    first: dict[State, str]
    """The work at the head of each state's list."""


async def tally(ledger: Ledger, scenario: str) -> Tally:
    bounds = keys.listing(scenario), keys.listing(scenario, State.DONE)
    found = await asyncio.gather(*(ledger.table.keys(shard, *bounds, limit=TALLY_PER_SHARD) for shard in keys.SHARDS))
    rows = [(list(State)[int(key.split("|")[2])], keys.work_id_in(key)) for key in heapq.merge(*found)]
    capped = any(len(shard) == TALLY_PER_SHARD for shard in found)
    return Tally(scenario, Counter(state for state, _ in rows), capped, dict(reversed(rows)))


async def oldest_waiting(ledger: Ledger, tallies: Sequence[Tally]) -> AnyWork | None:
    """Among each scenario's nearest deadline, which is its oldest approval while its review period stays the same."""
    found = await _load(ledger, [each.first[State.WAITING] for each in tallies if State.WAITING in each.first])
    return min(found.items, key=lambda work: work.entered_at, default=None)
