"""Small facts that outlive any one piece of work, such as master data or an index, each under a key of its own."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched

from azure.core.exceptions import AzureError

from onceward.domain.base import Json, digest
from onceward.domain.problems import Unavailable
from onceward.ledger import keys, table
from onceward.ledger.records import ATTEMPTS, Ledger, back_off

type Update = Callable[[Json], Json]
"""From what is stored, or `{}`, to what is to be. After a lost reply it is given its own result, and must keep it."""
type _Read = tuple[Json, str | None]
"""What is stored, and its ETag."""


@dataclass(frozen=True)
class Register:
    name: str

    async def get(self, ledger: Ledger, key: str) -> Json:
        return (await self._read(ledger, key))[0]

    async def all(self, ledger: Ledger) -> list[Json]:
        return [json.loads(table.text_of(row)) async for row in ledger.table.scan(self._partition, "", keys.END)]

    async def change(self, ledger: Ledger, key: str, update: Update) -> Json:
        """By compare-and-swap. Gives what is stored."""
        for attempt in range(ATTEMPTS):
            try:
                return (await self._store(ledger, {key: update}, [await self._read(ledger, key)]))[key]
            except AzureError:
                await back_off(attempt)
        raise Unavailable("Storage is not taking writes. Send the same request again.")

    async def change_each(self, ledger: Ledger, updates: Mapping[str, Update]) -> dict[str, Json]:
        """Like `change`, for keys that are likely to be new: then a hundred take one request."""
        groups = map(dict, batched(updates.items(), table.MAX_TRANSACTION, strict=False))
        return {**stored for stored in await asyncio.gather(*(self._change_some(ledger, each) for each in groups))}

    async def _change_some(self, ledger: Ledger, updates: Mapping[str, Update]) -> dict[str, Json]:
        """As if all were new; or else together, as they are read; or else one by one."""
        with suppress(AzureError):
            return await self._store(ledger, updates, [({}, None)] * len(updates))
        with suppress(AzureError):
            return await self._store(
                ledger, updates, await asyncio.gather(*(self._read(ledger, key) for key in updates))
            )
        stored = await asyncio.gather(*(self.change(ledger, *each) for each in updates.items()))
        return dict(zip(updates, stored, strict=True))

    async def _store(self, ledger: Ledger, updates: Mapping[str, Update], read: Sequence[_Read]) -> dict[str, Json]:
        stored, writes = {}, []
        for (key, update), (before, etag) in zip(updates.items(), read, strict=True):
            stored[key] = update(before)
            if stored[key] != before:
                row = table.row(self._partition, _row_key(key), json.dumps(stored[key]))
                writes.append(table.replace(row, etag) if etag else table.create(row))
        if writes:
            await ledger.table.commit(*writes)
        return stored

    @property
    def _partition(self) -> str:
        return f"register|{self.name}"

    async def _read(self, ledger: Ledger, key: str) -> _Read:
        row = await ledger.table.get(self._partition, _row_key(key))
        return (json.loads(table.text_of(row)), str(row.metadata["etag"])) if row else ({}, None)


def _row_key(key: str) -> str:
    return f"entry|{digest(key)[:32]}"
