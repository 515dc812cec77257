"""Rows in one Azure table."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress

from azure.core import MatchConditions
from azure.core.exceptions import ResourceExistsError, ResourceNotFoundError
lazy from azure.data.tables import TableEntity, UpdateMode
lazy from azure.data.tables.aio import TableClient

from onceward.domain.problems import TooLarge
from onceward.ledger import transactions
from onceward.ledger.transactions import Row, Write

_PIECE = 32_000
# Azure allows a row 1 MiB at two bytes a character. Azurite counts one, and so would take twice this.
MAX_TEXT = 16 * _PIECE
MAX_TRANSACTION = 100
"""Rows."""


def create(row: Row) -> Write:
    return "create", row, {}


def replace(row: Row, etag: str) -> Write:
    return "update", row, {"mode": UpdateMode.REPLACE, "etag": etag, "match_condition": MatchConditions.IfNotModified}


def put(row: Row) -> Write:
    return "upsert", row, {"mode": UpdateMode.REPLACE}


def delete(row: Row) -> Write:
    return "delete", row, {}


def row(partition: str, key: str, text: str = "") -> Row:
    """`text` must be ASCII, so that its length is the one that storage counts against a property's limit."""
    if len(text) > MAX_TEXT:
        raise TooLarge(f"A record holds at most {MAX_TEXT:,} characters of JSON. Keep large content in a document.")
    pieces = {f"Json{start // _PIECE:02}": text[start : start + _PIECE] for start in range(0, len(text), _PIECE)}
    return {"PartitionKey": partition, "RowKey": key, **pieces}


def text_of(entity: TableEntity) -> str:
    return "".join(entity[name] for name in sorted(entity) if name.startswith("Json"))


class Table:
    def __init__(self, client: TableClient) -> None:
        self._client = client
        self._exists = False

    async def _ready(self) -> TableClient:
        if not self._exists:
            with suppress(ResourceExistsError):
                await self._client.create_table()
            self._exists = True
        return self._client

    async def get(self, partition: str, key: str) -> TableEntity | None:
        client = await self._ready()
        try:
            return await client.get_entity(partition, key)
        except ResourceNotFoundError:
            return None

    async def commit(self, *writes: Write) -> str:
        """All or nothing, in one partition. Returns the first row's new ETag."""
        return (await self.commit_for_etags(*writes))[0]

    async def commit_for_etags(self, *writes: Write) -> list[str]:
        """Returns every row's, which is empty for one that was deleted."""
        client = await self._ready()
        if len(writes) > 1:
            return await transactions.submit(client, writes)
        verb, entity, options = writes[0]
        if verb == "create":
            options = {"response_preference": "return-no-content"}
        reply = await getattr(client, f"{verb}_entity")(entity, **options)
        return [reply["etag"] if reply else ""]

    async def scan(
        self, partition: str, after: str, before: str, *, limit: int | None = None, select: Sequence[str] | None = None
    ) -> AsyncGenerator[TableEntity]:
        """Rows with keys strictly between two others, in order."""
        client = await self._ready()
        rows = client.query_entities(
            "PartitionKey eq @partition and RowKey gt @after and RowKey lt @before",
            parameters={"partition": partition, "after": after, "before": before},
            results_per_page=min(limit or 1000, 1000),
            select=list(select) if select else None,
        )
        count = 0
        async for entity in rows:
            yield entity
            if (count := count + 1) == limit:
                return

    async def keys(self, partition: str, after: str, before: str, *, limit: int | None = None) -> list[str]:
        return [
            entity["RowKey"] async for entity in self.scan(partition, after, before, limit=limit, select=["RowKey"])
        ]
