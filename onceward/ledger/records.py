"""Work records, which change only by compare-and-swap."""

import asyncio
import json
import random
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from azure.core.exceptions import AzureError

from onceward.domain import invariants
from onceward.domain.base import Json
from onceward.domain.problems import NotFound, Unavailable
from onceward.domain.records import Approval, Entry
from onceward.domain.work import Work
from onceward.ledger import keys, table
from onceward.ledger.encoding import decode, encode
from onceward.ledger.log import log_entries
from onceward.ledger.sharing import SharedCommits
from onceward.ledger.table import Table
from onceward.ledger.transactions import Row, Write

type Transition[T, R] = Callable[[Work[T], datetime], R]

ATTEMPTS = 12
PAGES_AT_ONCE = 6
AnyWork = Work[Any]


def utcnow() -> datetime:
    return datetime.now(UTC)


class Ledger:
    def __init__(self, rows: Table, patience: timedelta) -> None:
        self.table = rows
        self.patience = patience
        self.commit = SharedCommits(rows).commit

    async def find[T](self, work_id: str, model: type[Work[T]]) -> Record[T] | None:
        entity = await self.table.get(keys.shard(work_id), keys.record(work_id))
        if entity is None:
            return None
        text = table.text_of(entity)
        return Record(self, decode(model, work_id, text), text, str(entity.metadata["etag"]))

    async def open[T](self, work_id: str, model: type[Work[T]]) -> Record[T]:
        if record := await self.find(work_id, model):
            return record
        raise NotFound(f"There is no work {work_id}.")

    async def create[T](self, work: Work[T]) -> tuple[Record[T], bool]:
        """The record with this id, and whether this call made it."""
        token, news = secrets.token_hex(8), list(work.timeline)
        text, index = self.prepare(work, None, token)
        stored = decode(type(work), work.id, text)  # before the commit: what is stored can always be read back
        for attempt in range(ATTEMPTS):
            try:
                etag = await self.commit(table.create(_row(work, text)), *index)
            except AzureError:
                record = await self.find(work.id, type(work))
                if record is None:
                    await back_off(attempt)
                    continue
                # The SDK resends after a lost reply, so "already exists" may be this very write.
                if token not in record.work.writes:
                    return record, False
            else:
                record = Record(self, stored, text, etag)
            log_entries(work, news)
            return record, True
        raise Unavailable("Storage is not taking writes. Send the same request again.")

    def prepare(self, work: AnyWork, before: AnyWork | None, token: str) -> tuple[str, list[Write]]:
        """Stamps the next version. Returns its text, and the other rows that must commit with it."""
        work.version += 1
        work.writes = [*work.writes[-7:], token]
        old = keys.index(before) if before else set()
        due = min(filter(None, [work.overdue_at(self.patience), *(n.due for n in work.outbox)]), default=None)
        # A reminder that is merely early can stay, which keeps most commits to one row. The sweeper refiles it.
        if due is None or work.filed is None or due < work.filed or keys.index(work) != old:
            work.filed = due
        new, shard = keys.index(work), keys.shard(work.id)
        return encode(work, before), [
            *(table.delete(table.row(shard, key)) for key in sorted(old - new)),
            *(table.put(table.row(shard, key)) for key in sorted(new - old)),
            *(
                table.put(table.row(shard, keys.attachment(work.id, name), json.dumps(content)))
                for name, content in work.attachments.items()
            ),
        ]

    async def attachments(self, work_id: str, kind: str, after: str = "", limit: int | None = None) -> list[Json]:
        prefix = keys.attachment(work_id, f"{kind}|")
        rows = self.table.scan(keys.shard(work_id), prefix + after, prefix + keys.END, limit=limit)
        return [json.loads(table.text_of(entity)) async for entity in rows]

    async def approval(self, work: AnyWork, approval_id: str) -> Approval:
        if found := next((approval for approval in work.approvals if approval.id == approval_id), None):
            return found
        if entity := await self.table.get(keys.shard(work.id), keys.attachment(work.id, f"approval|{approval_id}")):
            return Approval.model_validate_json(table.text_of(entity))
        raise NotFound(f"There is no approval {approval_id}.")

    async def timeline(self, work: AnyWork, after: int, limit: int) -> list[Entry]:
        first = work.timeline[0].seq if work.timeline else 0
        entries: list[Entry] = []
        while after + 1 < first and len(entries) < limit:
            if not (pages := await self.attachments(work.id, "timeline", f"{after:09}", PAGES_AT_ONCE)):
                break
            older = [Entry.model_validate(entry) for page in pages for entry in page["entries"]]
            entries += [entry for entry in older if after < entry.seq < first]
            after = min(older[-1].seq, first - 1)
        return (entries + [entry for entry in work.timeline if entry.seq > after])[:limit]


class Record[T]:
    """The version of a record that was last read or written here."""

    def __init__(self, ledger: Ledger, work: Work[T], text: str, etag: str) -> None:
        self.ledger, self.work, self._text, self._etag = ledger, work, text, etag

    def _decode(self, text: str) -> Work[T]:
        return decode(type(self.work), self.work.id, text)

    async def reload(self) -> None:
        latest = await self.ledger.open(self.work.id, type(self.work))
        self._text, self._etag, self.work = latest._text, latest._etag, latest.work

    async def change[R](self, transition: Transition[T, R]) -> R:
        """Applies a transition to the latest version, and stores the result unless it changed nothing."""
        attempted: dict[str, tuple[Work[T], list[Entry], R]] = {}
        for attempt in range(ATTEMPTS):
            before, work = self.work, self._decode(self._text)
            result = transition(work, utcnow())
            if work == before:
                return result
            invariants.check(before, work)
            token = secrets.token_hex(8)
            attempted[token] = work, [entry for entry in work.timeline if entry.seq > before.seq], result
            text, index = self.ledger.prepare(work, before, token)
            stored = self._decode(text)
            try:
                self._etag = await self.ledger.commit(table.replace(_row(work, text), self._etag), *index)
                self._text, self.work = text, stored
            except AzureError:
                await back_off(attempt)
                await self.reload()
            # An error doesn't mean that the write was lost, and one given up on can still land.
            for landed in attempted.keys() & self.work.writes:
                work, news, result = attempted[landed]
                log_entries(work, news)
                return result
        raise Unavailable("Storage is not taking writes. Send the same request again.")


def _row(work: AnyWork, text: str) -> Row:
    return table.row(keys.shard(work.id), keys.record(work.id), text)


async def back_off(attempt: int) -> None:
    await asyncio.sleep(random.uniform(0, min(0.01 * (2**attempt - 1), 0.5)))
