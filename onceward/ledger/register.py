"""Small facts that outlive any one piece of work, such as master data or an index, each under a key of its own."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import batched

from azure.core.exceptions import AzureError

from onceward.domain.base import Json, digest
from onceward.domain.problems import Unavailable
from onceward.ledger import keys, table
from onceward.ledger.records import ATTEMPTS, Ledger, back_off

type Update = Callable[[Json], Json]
"""From what is stored, or `{}`, to what is to be. After a lost reply it is given its own result, and must keep it."""

_AT_ONCE = 100
"""The most rows in a transaction."""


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
            before, etag = await self._read(ledger, key)
            if (after := update(before)) == before:
                return after
            row = self._row(key, after)
            try:
                await ledger.table.commit(table.replace(row, etag) if etag else table.create(row))
            except AzureError:
                await back_off(attempt)
            else:
                return after
        raise Unavailable("Storage is not taking writes. Send the same request again.")

    async def change_each(self, ledger: Ledger, updates: Mapping[str, Update]) -> dict[str, Json]:
        """Like `change`, for keys that are likely to be new: then a hundred take one request."""

        async def some(group: tuple[str, ...]) -> dict[str, Json]:
            fresh = {key: updates[key]({}) for key in group}
            try:
                await ledger.table.commit(*(table.create(self._row(key, value)) for key, value in fresh.items()))
            except AzureError:
                stored = await asyncio.gather(*(self.change(ledger, key, updates[key]) for key in group))
                return dict(zip(group, stored, strict=True))
            return fresh

        groups = await asyncio.gather(*map(some, batched(updates, _AT_ONCE, strict=False)))
        return {key: value for group in groups for key, value in group.items()}

    @property
    def _partition(self) -> str:
        return f"register|{self.name}"

    async def _read(self, ledger: Ledger, key: str) -> tuple[Json, str | None]:
        row = await ledger.table.get(self._partition, _row_key(key))
        return (json.loads(table.text_of(row)), str(row.metadata["etag"])) if row else ({}, None)

    def _row(self, key: str, value: Json) -> table.Row:
        return table.row(self._partition, _row_key(key), json.dumps(value))


def _row_key(key: str) -> str:
    return f"entry|{digest(key)[:32]}"
