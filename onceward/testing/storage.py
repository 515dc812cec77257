"""A table and a blob container in memory. tests/ledger/test_storage_contract.py holds them to Azurite's behaviour."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any

from azure.core.exceptions import (
    HttpResponseError,
    ResourceExistsError,
    ResourceModifiedError,
    ResourceNotFoundError,
    ServiceResponseError,
)
from azure.data.tables import TableEntity

from onceward.ledger.table import MAX_TRANSACTION, Table
from onceward.ledger.transactions import Row, Write
from onceward.testing.wire import Call, Channel, Garbled, NoReply, TurnedAway, Wire


class Storage:
    """What is stored, which outlives every worker."""

    def __init__(self, changed: Callable[[Row], object] = lambda _: None) -> None:
        self.rows: dict[tuple[str, str], TableEntity] = {}
        self.blobs: dict[str, tuple[bytes, datetime]] = {}
        self._keys: dict[str, list[str]] = defaultdict(list)
        self._etags, self._changed = count(1), changed

    def between(self, partition: str, after: str, before: str, limit: int | None = None) -> list[TableEntity]:
        keys = self._keys[partition]
        found = keys[bisect_right(keys, after) : bisect_left(keys, before)][:limit]
        return [self.rows[partition, key] for key in found]

    def commit(self, writes: Sequence[Write]) -> list[str]:
        places = [(row["PartitionKey"], row["RowKey"]) for _, row, _ in writes]
        if len({partition for partition, _ in places}) > 1:
            raise ValueError("A transaction is within one partition.")
        if len(set(places)) < len(places) or len(places) > MAX_TRANSACTION:
            raise HttpResponseError(f"A transaction has at most {MAX_TRANSACTION} rows, each once.")
        for place, (verb, _, options) in zip(places, writes, strict=True):
            if refusal := self._refusal(self.rows.get(place), verb, options, alone=len(writes) == 1):
                raise refusal if len(writes) == 1 else HttpResponseError(refusal.message)
        etag = f'W/"{next(self._etags)}"'
        for place, (verb, row, _) in zip(places, writes, strict=True):
            self._write(place, None if verb == "delete" else _entity(row, etag))
        for _, row, _ in writes:
            self._changed(row)
        return ["" if verb == "delete" else etag for verb, _, _ in writes]

    def copy(self) -> Storage:
        backup = Storage()
        backup.restore(self)
        return backup

    def restore(self, backup: Storage) -> None:
        rows = [*self.rows.values(), *backup.rows.values()]
        self.rows, self.blobs = dict(backup.rows), dict(backup.blobs)
        self._keys = defaultdict(list, {partition: list(keys) for partition, keys in backup._keys.items()})
        for row in rows:
            self._changed(row)

    @staticmethod
    def _refusal(stored: TableEntity | None, verb: str, options: Row, *, alone: bool) -> HttpResponseError | None:
        if stored is None:
            return (
                ResourceNotFoundError("No such row.") if verb == "update" or (verb == "delete" and not alone) else None
            )
        if verb == "create":
            return ResourceExistsError("The row exists.")
        is_stale = verb == "update" and stored.metadata["etag"] != options["etag"]
        return ResourceModifiedError("The row has changed.") if is_stale else None

    def _write(self, place: tuple[str, str], entity: TableEntity | None) -> None:
        partition, key = place
        if self.rows.pop(place, None) is not None:
            self._keys[partition].remove(key)
        if entity is not None:
            self.rows[place] = entity
            insort(self._keys[partition], key)


def _entity(row: Row, etag: str) -> TableEntity:
    entity = TableEntity(row)
    entity._metadata = {"etag": etag, "timestamp": None}
    return entity


async def _request[R](wire: Wire, label: str, act: Callable[[], R], *, writes: bool = False) -> R:
    """Like the SDK, it sends again when no answer comes."""

    async def arrive() -> R:
        return act()

    for _ in range(2):
        with suppress(NoReply, Garbled, TurnedAway):
            return await wire.carry(Call(Channel.LEDGER, Channel.LEDGER, label, writes), arrive)
    raise ServiceResponseError("Storage doesn't answer.")


class MemoryTable(Table):
    def __init__(self, storage: Storage, wire: Wire) -> None:
        self._storage, self._request = storage, partial(_request, wire)

    async def get(self, partition: str, key: str) -> TableEntity | None:
        return await self._request("a read", lambda: self._storage.rows.get((partition, key)))

    async def commit_for_etags(self, *writes: Write) -> list[str]:
        return await self._request("a commit", lambda: self._storage.commit(writes), writes=True)

    async def scan(
        self, partition: str, after: str, before: str, *, limit: int | None = None, select: Sequence[str] | None = None
    ) -> AsyncGenerator[TableEntity]:
        for entity in await self._request("a scan", lambda: self._storage.between(partition, after, before, limit)):
            yield TableEntity({name: entity[name] for name in select}) if select else entity


class MemoryContainer:
    """As much of the SDK's `ContainerClient` as `Documents` uses."""

    def __init__(self, storage: Storage, wire: Wire) -> None:
        self._storage, self._request = storage, partial(_request, wire)

    async def create_container(self) -> None:
        """It always exists."""

    async def exists(self) -> bool:
        return True

    async def upload_blob(self, name: str, content: bytes, overwrite: bool) -> None:
        def store() -> None:
            self._storage.blobs[name] = content, datetime.now(UTC)

        await self._request("an upload", store, writes=True)

    async def download_blob(self, name: str, offset: int | None, length: int | None) -> Any:
        content, _ = await self._request("a download", partial(self._blob, name))

        async def readall() -> bytes:
            return content[offset:][:length]

        return SimpleNamespace(readall=readall)

    async def list_blob_names(self, name_starts_with: str) -> AsyncIterator[str]:
        for name in await self._request("a list", lambda: sorted(self._storage.blobs)):
            if name.startswith(name_starts_with):
                yield name

    async def delete_blob(self, name: str, if_unmodified_since: datetime) -> None:
        def delete() -> None:
            if self._blob(name)[1] > if_unmodified_since:
                raise ResourceModifiedError("The blob is newer.")
            del self._storage.blobs[name]

        await self._request("a delete", delete, writes=True)

    def _blob(self, name: str) -> tuple[bytes, datetime]:
        if name not in self._storage.blobs:
            raise ResourceNotFoundError("No such blob.")
        return self._storage.blobs[name]
